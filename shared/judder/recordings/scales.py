"""From the numbers in a file to m/s², where the file has their sign or their unit wrong."""

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.columns.names import AXES, Column
from judder.recordings.columns.roles import lacks_gravity
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table
from judder.recordings.units import ACCELERATION_UNITS_MS2, canonical_unit, is_other_quantity
from judder.units import GRAVITY_MS2

_COUNT_BITS = (8, 10, 12, 13, 14, 16, 20, 24, 32)  # of the words in which accelerometers give their counts
_REGISTER_BITS = 16  # from here on, counts near the top are negative ones even if they never cross zero
_NEAR_TOP_SHARE = 3 / 4  # of a word's range
_REST_SHARE = 1 / 16  # of a word's range, either side of zero: where an axis lies that feels little of gravity
_LEAST_SMOOTHING_RATIO = 2  # by which the steps of an axis must shrink when its sign is put right
_WHOLE_ROWS = 256  # of a block, that show whether its values are whole numbers
_GRAVITY_TOLERANCE = 0.1  # a cheap sensor's errors of offset and gain; the wrong unit is off by a factor of 9.8
_GRAVITY_ROWS = 1 << 14  # over which gravity is measured


class AxisScale:
    """Converts the axes of one reading of a table, block after block."""

    def __init__(self, axes: list[Column], table: Table, options: ReadOptions) -> None:
        units = _units(axes, options.unit, table.unit or table.stated_unit)
        if other_unit := next(filter(is_other_quantity, units), None):
            raise InputError(f"the axes are in {other_unit}, which is no acceleration; if that is wrong, give --unit")
        self.has_known_units = all(unit in ACCELERATION_UNITS_MS2 for unit in units)
        self._factors = [ACCELERATION_UNITS_MS2.get(unit, 1.0) * options.scale for unit in units]
        self._notes = table.notes
        self._may_be_unsigned = table.unit is None
        self._count_bits: int | None = None

        is_vouched_for = bool(table.unit or options.unit or options.scale != 1)
        feels_gravity = len(axes) == len(AXES) and not any(lacks_gravity(axis.words) for axis in axes)
        # The unit that the headings state, until it has been checked against gravity.
        self._doubted_unit = units[0] if feels_gravity and not is_vouched_for and len(set(units)) == 1 else None

    def to_ms2(self, axes: list[Array]) -> list[Array]:
        """Map the next `(n,)` floats of each axis to m/s², as far as their unit is known."""
        if self._may_be_unsigned and self._count_bits is None:
            self._check_sign(axes)
        if self._count_bits:
            axes = [_signed(values, self._count_bits) for values in axes]
        if self._doubted_unit:
            self._check_gravity(axes)
            self._doubted_unit = None
        return [values if factor == 1 else values * factor for values, factor in zip(axes, self._factors, strict=True)]

    def _check_sign(self, axes: list[Array]) -> None:
        """Counts of zero or more mean the same either way, so this may be settled by a later block than the first."""
        if any(np.fmin.reduce(values) < 0 or (values[:_WHOLE_ROWS] % 1 > 0).any() for values in axes):
            self._may_be_unsigned = False
            return
        highest = np.fmax.reduce([np.fmax.reduce(values) for values in axes])
        bits = next((bits for bits in _COUNT_BITS if _NEAR_TOP_SHARE * 2**bits <= highest < 2**bits), None)
        if bits and _are_unsigned(np.nan_to_num(axes), bits):
            self._count_bits = bits
            self._notes.append(f"the counts were logged as unsigned {bits}-bit numbers, and are given their sign back")

    def _check_gravity(self, axes: list[Array]) -> None:
        first_rows = np.array([values[:_GRAVITY_ROWS] for values in axes])
        finite_rows = first_rows[:, np.isfinite(first_rows).all(axis=0)]
        if not finite_rows.size:
            return
        gravity = float(np.linalg.norm(np.median(finite_rows, axis=1)))
        true_unit = {"m/s2": "g", "g": "m/s2"}.get(self._doubted_unit or "")
        if true_unit and abs(gravity * ACCELERATION_UNITS_MS2[true_unit] / GRAVITY_MS2 - 1) < _GRAVITY_TOLERANCE:
            self._factors = [ACCELERATION_UNITS_MS2[true_unit]] * len(axes)
            self._notes.append(
                f"the axes are labelled {self._doubted_unit}, but gravity reads {gravity:.3g}, so they are read as "
                f"{true_unit}; --unit {self._doubted_unit} keeps the label"
            )


def _units(axes: list[Column], given: str | None, default: str | None) -> list[str]:
    """Return each axis' unit, or an empty text. If the axes state one known unit, it holds for those with none."""
    units = [canonical_unit(given or axis.unit or default or "") for axis in axes]
    known_units = {unit for unit in units if unit in ACCELERATION_UNITS_MS2}
    if len(known_units) != 1:
        return units
    (only_unit,) = known_units
    return [unit or only_unit for unit in units]


def _signed(counts: Array, bits: int) -> Array:
    return np.where(counts >= 2 ** (bits - 1), counts - 2**bits, counts)


def _are_unsigned(counts: Array, bits: int) -> bool:
    """Say whether `(axes, n)` counts are two's complement. A converter's, which centre on half the range, are not."""
    signed = _signed(counts, bits)
    steps = np.square(np.diff(counts)).sum(axis=1)
    signed_steps = np.square(np.diff(signed)).sum(axis=1)
    if signed_steps.sum() > steps.sum():
        return False
    if (steps > _LEAST_SMOOTHING_RATIO * signed_steps).any():
        return True
    # No axis crosses zero. A sensor at rest then has one near it, and a converter has none near the end of its range.
    return bits >= _REGISTER_BITS and bool((np.abs(np.median(signed, axis=1)) < _REST_SHARE * 2**bits).any())
