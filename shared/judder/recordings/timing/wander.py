"""Finds losses that the stamps are too poor to place.

With every loss counted, a row's offset stays within the logger's jitter, however long the log is. A loss that is not
counted moves it for good, so many of them make it wander like a random walk, and smear every line of the spectrum. The
two are told apart by how the offset's second differences grow with their span, as in the Allan variance.
"""

import numpy as np

from judder.arrays import Array

NOTED_HIDDEN_SHARE = 0.01  # of the samples; a line at a fifth of the rate is then about 1% wide
MOST_HIDDEN_SHARE = 0.06  # it is then 8% wide, and leaves the band in which a rotor's order is measured
EVEN_ADVICE = "to read the rows as even, give --rate and leave the time column out, as in --columns _,x,y,z"
_MEAN_ROWS = 32  # over which the offset is averaged, which takes most of the jitter out
_LONG_SPAN_MEANS = 8  # a clock's own wander is still slight over this many, and a logger that was late has caught up
_FEWEST_DIFFERENCES = 8  # at the long span; fewer could differ by chance
_LEAST_GROWTH_RATIO = 3  # from the shortest span to the long one; jitter gives 1, and a random walk 15
_OUTLYING_SHARE = 0.2  # of the differences are left out, so that a single dropout is not taken for constant loss
_KEPT_POWER_SHARE = 0.44  # of a normal variable's, in what is left


def hidden_loss_share(stretches: list[Array], *, batch_rows: int) -> float:
    """Estimate the share of samples that were lost unseen. It is 0 if the stretches are too short to show any.

    Each stretch holds the offsets, in periods, between two pauses, with the known losses taken out.
    """
    mean_rows = max(_MEAN_ROWS, batch_rows)
    means = [_means(offsets, mean_rows) for offsets in stretches]
    longest = max(map(len, means))
    span = min(_LONG_SPAN_MEANS, (longest - _FEWEST_DIFFERENCES) // 2)
    if span < 2:
        return 0.0
    near_power = _second_difference_power(means, 1)
    far_power = _second_difference_power(means, span)
    if far_power < min(_LEAST_GROWTH_RATIO, span) * near_power:
        return 0.0
    # A walk whose steps have the variance p gives second differences over n rows the variance 2np.
    return (far_power - near_power) / (2 * (span - 1) * mean_rows)


def _means(values: Array, rows: int) -> Array:
    whole_rows = len(values) // rows * rows
    return np.asarray(values[:whole_rows].reshape(-1, rows).mean(axis=1))


def _second_difference_power(means: list[Array], span: int) -> float:
    differences = [
        values[2 * span :] - 2 * values[span:-span] + values[: -2 * span] for values in means if len(values) > 2 * span
    ]
    powers = np.sort(np.square(np.concatenate(differences)))
    kept = powers[: round((1 - _OUTLYING_SHARE) * len(powers))]
    return float(kept.mean()) / _KEPT_POWER_SHARE
