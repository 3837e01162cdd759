"""Gathers windows into readings, in memory that does not grow with them."""

import math

import msgspec
import numpy as np

from judder.arrays import Array
from judder.dsp.velocity import velocity_band, velocity_rms
from judder.messages.conditions import LOW_PASS
from judder.messages.features import Features
from judder.messages.readings import Figure, Reading
from judder.messages.results import JUDGED, Impact, Result
from judder.units import MINUTE_NS, NS_PER_S
from judder_models.measures.indicator_table import table_at
from judder_models.measures.indicators import Indicator
from judder_models.measures.zones import Zones, zone_of
from judder_models.scoring.means import Mean, MeanSpectrum, rounded

_LONGEST_NS = MINUTE_NS  # trades the detail of a trend against the size of the history
_LONGEST_PAUSE_S = 0.5  # a longer one ends a burst
_MEASURED_VERDICTS = (*JUDGED, "unfamiliar", "no_model")  # in which a sound sensor may have seen the machine run


class OpenReading(msgspec.Struct):
    """A reading that may still grow. It is part of the scorer's stored state."""

    draft: Reading  # has the fields that need no mean
    rate_hz: float  # decides which indicators there are
    zones: Zones | None
    is_sent: bool = False  # as it stands
    score: Mean = msgspec.field(default_factory=Mean)
    novelty: Mean = msgspec.field(default_factory=Mean)
    shaft_hz: Mean = msgspec.field(default_factory=Mean)
    conditions: dict[str, Mean] = {}
    powers: Array | None = None  # (indicators, axes): the sum over the windows that measured each
    counts: Array | None = None  # (indicators, axes): how many windows those were
    spectrum: MeanSpectrum = msgspec.field(default_factory=MeanSpectrum)
    fine_spectrum: MeanSpectrum = msgspec.field(default_factory=MeanSpectrum)
    envelope_spectrum: MeanSpectrum = msgspec.field(default_factory=MeanSpectrum)

    @classmethod
    def starting_at(cls, result: Result, *, rate_hz: float, zones_mm_s: Zones | None) -> "OpenReading":
        """Return an empty reading that starts where this window does. The window has yet to be added."""
        draft = Reading(
            sensor=result.sensor,
            start_ns=result.start_ns,
            end_ns=result.end_ns,
            model=result.model,
            axes=result.axes,
            windows={},
            late=result.late,
            replay=result.replay,
            overwrite=result.overwrite,
        )
        return cls(draft, rate_hz, zones_mm_s)

    def accepts(self, result: Result) -> bool:
        """Say whether this window continues the reading, with the same bundle and axes, and still fits into it."""
        draft = self.draft
        continues = draft.start_ns <= result.start_ns <= draft.end_ns + _LONGEST_PAUSE_S * NS_PER_S
        fits = result.end_ns - draft.start_ns <= _LONGEST_NS
        return continues and fits and result.model == draft.model and result.axes == draft.axes

    def add(self, item: Features, result: Result, powers: Array | None) -> None:
        """Add a window. `powers` is its `(indicators, axes)`, or None if an impact or the sensor spoilt its spectra."""
        draft = self.draft
        self.is_sent = False
        draft.end_ns = max(draft.end_ns, result.end_ns)
        draft.windows[result.verdict] = draft.windows.get(result.verdict, 0) + 1
        if result.impact:
            self._add_impact(result.impact, result.start_ns)
        if result.verdict not in _MEASURED_VERDICTS:
            return
        self.score.add(result.score)
        self.novelty.add(result.novelty)
        self.shaft_hz.add(result.shaft_hz)
        for name, value in result.conditions.items():
            self.conditions.setdefault(name, Mean()).add(value)
        if powers is not None:
            self._add_powers(powers)
            self._add_spectra(item)

    def take_unsent(self) -> Reading | None:
        """Return the reading as it stands, and count it as sent. Return None if it has been sent like that."""
        if self.is_sent:
            return None
        self.is_sent = True
        reading = msgspec.structs.replace(
            self.draft,
            windows=dict(self.draft.windows),
            score=self.score.value,
            novelty=self.novelty.value,
            shaft_hz=self.shaft_hz.value,
            conditions={name: mean.value for name, mean in self.conditions.items()},
            indicators=self._indicator_figures(),
            spectrum=self.spectrum.as_lines(),
            fine_spectrum=self.fine_spectrum.as_lines(),
            envelope_spectrum=self.envelope_spectrum.as_lines(),
        )
        self._fill_in_velocity(reading)
        return reading

    def _add_impact(self, impact: Impact, window_start_ns: int) -> None:
        """Keep the hardest impact, with its time counted from the reading's start."""
        draft = self.draft
        if draft.impact and draft.impact.peak_ms2 >= impact.peak_ms2:
            return
        after_s = impact.after_s + (window_start_ns - draft.start_ns) / NS_PER_S
        draft.impact = Impact(round(after_s, 4), impact.peak_ms2, impact.axis)

    def _add_powers(self, powers: Array) -> None:
        # The shapes differ if another release, with other indicators, began the reading.
        if self.powers is None or self.counts is None or self.powers.shape != powers.shape:
            self.powers = np.zeros(powers.shape, np.float32)
            self.counts = np.zeros(powers.shape, np.uint16)
        is_measured = powers > 0
        np.add(self.powers, powers, out=self.powers, where=is_measured)
        self.counts += is_measured

    def _add_spectra(self, item: Features) -> None:
        self.spectrum.add(item.spectrum)
        if item.long_view:
            self.fine_spectrum.add(item.long_view.spectrum)
            self.envelope_spectrum.add(item.long_view.envelope)

    def _indicator_figures(self) -> dict[str, Figure]:
        """Return the RMS, in its own unit, of each indicator that was measured on any axis."""
        table = table_at(self.rate_hz)
        if self.powers is None or self.counts is None or len(self.powers) != len(table.indicators):
            return {}
        mean_powers = np.where(self.counts, self.powers / np.maximum(self.counts, 1), np.nan).astype(float)
        figures = {}
        for indicator, channels_db in zip(table.indicators, table.decibels(mean_powers).tolist(), strict=True):
            *by_axis, total = [_in_own_unit(indicator, level_db) for level_db in channels_db]
            if any(by_axis):
                figures[indicator.name] = Figure(indicator.unit, total, by_axis)
        return figures

    def _fill_in_velocity(self, reading: Reading) -> None:
        """Give a reading its velocity and zone from the finest mean spectrum, if that reaches the standard's band."""
        spectrum = self.fine_spectrum.as_spectrum() or self.spectrum.as_spectrum()
        if not spectrum:
            return
        low_pass_hz = reading.conditions.get(LOW_PASS)
        band_hz = velocity_band(spectrum.bin_hz, spectrum.top_hz, reading.shaft_hz, low_pass_hz=low_pass_hz)
        if not band_hz:
            return
        velocities_mm_s = velocity_rms(spectrum.amplitudes, spectrum.bin_hz, band_hz).tolist()
        reading.velocity_mm_s = [rounded(velocity_mm_s) for velocity_mm_s in velocities_mm_s]
        reading.velocity_band_hz = band_hz
        reading.zone = zone_of(
            max(reading.velocity_mm_s), self.zones, band_hz=band_hz, shaft_hz=reading.shaft_hz, spectrum=spectrum
        )


def _in_own_unit(indicator: Indicator, level_db: float) -> float | None:
    return None if math.isnan(level_db) else rounded(10 ** (level_db / indicator.db_per_decade))
