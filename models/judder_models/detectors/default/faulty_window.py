"""The figures of a window that is a fault, and the questions that an explanation asks of them."""

from dataclasses import dataclass

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.velocity import Band, lowest_vibration_hz
from judder.dsp.vibration import motion_cutoff_hz
from judder.messages.results import Evidence
from judder_models.measures.indicator_table import ALL_AXES, IndicatorTable
from judder_models.measures.indicators import OVERALL, VELOCITY, Indicator
from judder_models.measures.measurements import Measurements


@dataclass(frozen=True, kw_only=True)
class FaultyWindow:
    """A window whose score is over 1."""

    measurements: Measurements
    table: IndicatorTable
    rises_db: Floats  # (indicators, channels): over the usual level, with no corrections; NaN where there is none
    scores: Floats  # (indicators, channels), with the limit at 1
    live: Array  # (axes,)
    shaft_hz: float | None
    baseline_knows_shaft: bool  # it may, even if this window does not show the shaft

    @property
    def bands(self) -> list[Indicator]:
        """The indicators of the fixed bands, lowest first."""
        return [indicator for indicator in self.table.indicators if indicator.band_hz]

    @property
    def orders(self) -> list[Indicator]:
        """The indicators of the shaft's single orders, from 1x up."""
        return [indicator for indicator in self.table.indicators if indicator.order]

    @property
    def worst(self) -> Indicator:
        """The indicator that gives the window its score."""
        return self.table.indicators[int(self.scores.max(axis=1).argmax())]

    def is_over(self, indicator: Indicator) -> bool:
        """Say whether the indicator is over its limit on any channel."""
        return bool(self.scores[self.table.row(indicator)].max() > 1)

    def rise_db(self, indicator: Indicator) -> float:
        """Return the rise of all axes together or, if one is dead, the highest of the others.

        It is minus infinity if it is not known.
        """
        rises_db = self.rises_db[self.table.row(indicator)]
        counted_db = rises_db[ALL_AXES:] if self.live.all() else rises_db[:ALL_AXES][self.live]
        return float(np.fmax.reduce(counted_db, initial=-np.inf))

    def is_measured(self, indicator: Indicator) -> bool:
        """Say whether both this window and the baseline have a figure for the indicator."""
        return self.rise_db(indicator) > -np.inf

    def most_risen(self, candidates: list[Indicator]) -> Indicator:
        """Return the candidate that rose most, or the overall level if none was measured."""
        return max(filter(self.is_measured, candidates), key=self.rise_db, default=OVERALL)

    def evidence_from(self, level: Indicator, words: str) -> Evidence:
        """Describe an indicator that is the level in some band, on the live axis on which it rose most.

        The evidence is headed with `words`, and has no cause yet.
        """
        axis_rises_db = np.nan_to_num(self.rises_db[self.table.row(level), :ALL_AXES], nan=0.0)
        live_rises_db = np.where(self.live, axis_rises_db, -np.inf)
        axis = int(live_rises_db.argmax())
        low_hz, high_hz = self._band_hz(level)
        return Evidence(
            indicator=words,
            axis=self.measurements.axes[axis],
            band_hz=(round(low_hz, 1), round(high_hz, 1)),
            order=level.order,
            rise_db=round(float(live_rises_db[axis]), 1),
            cause=None,
        )

    def _band_hz(self, level: Indicator) -> Band:
        """Return the frequencies between which the indicator was measured in this window."""
        measurements = self.measurements
        item = measurements.features
        top_hz = measurements.top_hz
        if level.order and measurements.shaft_hz:
            low_hz, high_hz = measurements.order_bands_hz[level.order - 1].tolist()
            return low_hz, high_hz
        if level is VELOCITY and item.velocity_band_hz:
            return item.velocity_band_hz
        if level.band_hz:
            return level.low_hz, min(level.high_hz, top_hz)
        return motion_cutoff_hz(lowest_vibration_hz(item.window.given_shaft_hz), 2 * top_hz), top_hz
