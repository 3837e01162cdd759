"""The physical quantities that rise when a machine gets worse, in dB, for each axis and then for all together."""

from enum import IntEnum

import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.messages.features import Level


class Indicator(IntEnum):
    FIRST_ORDER = 0
    HIGHER_ORDERS = 1  # 2x to 4x
    OVERALL = 2
    VELOCITY = 3
    FLOOR = 4
    KURTOSIS = 5
    ENVELOPE = 6


# The least rise that counts as a fault, however tight the baseline. 3 dB doubles the energy; 4 and 8 dB are the
# narrowest and the widest step between the zones of ISO 20816. Harmonics swing with any resonance that they pass.
LEAST_RISE_DB = np.array([3.0, 8.0, 4.0, 4.0, 4.0, 3.0, 6.0])
TOTALS_BESIDE_ORDERS_DB = 8.0  # overall level and velocity stand in for shaft orders, where those cannot be seen
ONE_AXIS_EXTRA_DB = 6.0  # energy moves between axes with any change of mounting
UNMEASURED_DB = -200.0
_COUNT = len(Indicator)
_LINE_BINS, _ROOMY_BIN = 4, 12  # a lower line has the next order at its side
_KNOCK_RATIO = 2.0


@kernel
def line_power(line: Floats, at: float) -> float:
    """The power by which bin `at` stands out from its sides: a hump that wanders past is no shaft order."""
    k = int(at)
    power = (line[max(1, k - 1) : k + 3] ** 2).sum()
    if k >= _ROOMY_BIN:
        power -= (line[k - 6 : k - 2] ** 2).sum() + (line[k + 4 : k + 8] ** 2).sum()
    return max(float(power), 0.0)


@kernel
def _harmonics_power(line: Floats, shaft_bin: float, floor: float) -> float:
    """The geometric mean of orders 2 to 4, since any one of them may sit on a resonance."""
    product, count = 1.0, 0
    for order in (2, 3, 4):
        if order * shaft_bin + 3 < len(line):
            product, count = product * (line_power(line, order * shaft_bin) + floor), count + 1
    return float(product ** (1 / count)) if count else 0.0


@kernel
def _floor_power(line: Floats) -> float:
    """The level of the quieter half of the spectrum's sixteenths. Averaging square roots keeps lines out of it."""
    levels = np.empty(16)
    for part in range(16):
        piece, total = line[1 + part * (len(line) - 1) // 16 : 1 + (part + 1) * (len(line) - 1) // 16], np.float32(0)
        for k in range(len(piece)):
            total += np.sqrt(piece[k])
        levels[part] = total / len(piece)
    levels.sort()
    return float(levels[:8].mean()) ** 4


@kernel
def indicators(spectrum: Floats, levels: Floats, envelope: Floats, shaft_bin: float) -> Floats:
    """Return `(indicators, axes + 1)`. `shaft_bin` is 0 where the speed is unknown."""
    axes = len(spectrum)
    powers = np.zeros((_COUNT, axes + 1))
    knocked = False
    for axis in range(axes):
        level, power = levels[axis], powers[:, axis]
        floor = power[Indicator.FLOOR.value] = _floor_power(spectrum[axis])
        if 0 < shaft_bin < spectrum.shape[1] - 3:  # a line cannot be known to be fainter than the floor under it
            power[Indicator.FIRST_ORDER.value] = line_power(spectrum[axis], shaft_bin) + _LINE_BINS * floor
            power[Indicator.HIGHER_ORDERS.value] = _harmonics_power(spectrum[axis], shaft_bin, _LINE_BINS * floor)
        power[Indicator.OVERALL.value] = level[Level.MEDIAN_RMS.value] ** 2
        power[Indicator.VELOCITY.value] = level[Level.VELOCITY_RMS.value] ** 2
        power[Indicator.KURTOSIS.value] = max(level[Level.KURTOSIS.value], 3.0) / axes
        power[Indicator.ENVELOPE.value] = envelope[axis, 1] ** 2
        powers[:, axes] += power
        knocked |= level[Level.LOUDEST_RMS.value] > _KNOCK_RATIO * level[Level.MEDIAN_RMS.value]
    if knocked:  # one knock fills the whole spectrum, and says nothing of the machine's state
        powers[Indicator.VELOCITY.value] = powers[Indicator.FLOOR.value] = powers[Indicator.ENVELOPE.value] = 0
        powers[Indicator.HIGHER_ORDERS.value] = 0
    values: Floats = np.maximum(10 * np.log10(powers + 1e-30), UNMEASURED_DB).astype(np.float32)
    return values
