import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from judder.even_sample import EvenSample


def sample_of(count, **options):
    sample = EvenSample(**options)
    for number in range(count):
        sample.offer(lambda number=number: number)
    return sample.items


@given(count=st.integers(1, 2000), limit=st.integers(2, 50))
def test_the_sample_is_bounded_evenly_spaced_and_reaches_both_ends(count, limit):
    items = sample_of(count, limit=limit)
    assert min(count, limit // 2) <= len(items) <= limit
    stride = items[1] if len(items) > 1 else count
    assert items == list(range(0, count, stride))


def test_the_limit_is_on_the_sum_of_sizes():
    assert np.diff(sample_of(100, limit=50, size_of=lambda _: 10)).tolist() == [32, 32, 32]


def test_an_item_that_is_not_kept_is_never_made():
    made = []
    sample = EvenSample(limit=4)
    for number in range(1000):
        sample.offer(lambda number=number: made.append(number))
    assert len(made) < 30
