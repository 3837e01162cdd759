from contextlib import suppress

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judder.errors import InputError
from judder.messages.frames import decode_frame, encode_frame
from tests.support import flight
from tests.support.poison import POISON, wire


def test_counts_are_scaled_and_axes_are_interleaved():
    frame = decode_frame(wire(dtype="i2", scale=0.5, axes="zx", samples=np.array([1, 2, 3, -4], "<i2").tobytes()))
    assert (frame.axes, frame.samples.tolist()) == ("zx", [[0.5, 1.5], [1, -2]])


def test_a_frame_survives_the_wire():
    sent = flight(20)
    received = decode_frame(encode_frame(sent))
    assert (received.sensor, received.start_ns, received.rate_hz) == (sent.sensor, sent.start_ns, 800)
    np.testing.assert_array_equal(received.samples, sent.samples)
    np.testing.assert_array_equal(received.conditions["throttle"], sent.conditions["throttle"])


@pytest.mark.parametrize(("data", "cause"), POISON, ids=range(len(POISON)))
def test_a_bad_frame_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        decode_frame(data)


anything = st.none() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=4) | st.binary(max_size=24)


@given(
    st.sampled_from([*msgspec.msgpack.decode(wire()), "conditions"]), anything | st.dictionaries(st.text(), anything)
)
def test_no_field_can_raise_anything_else(field, value):
    with suppress(InputError):
        assert decode_frame(wire(**{field: value})).samples.dtype == np.float32
