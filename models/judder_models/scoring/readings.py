"""Gathers windows into readings, in memory that does not grow with them."""

import math
from typing import Any

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.velocity import velocity_band, velocity_rms
from judder.messages.features import Features, Spectrum
from judder.messages.readings import Figure, Lines, Reading
from judder.messages.results import JUDGED, Impact, Result
from judder_models.measures.indicators import table_at
from judder_models.measures.zones import Zones, zone_of

LONGEST_S = 60
_PAUSE_S = 0.5  # a longer one ends a burst
_MEASURED = (*JUDGED, "unfamiliar", "no_model")
_FAINTEST = 1e-20  # a power of -200 dB, for an axis that holds nothing


class _Mean(msgspec.Struct):
    total: float = 0.0
    count: int = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += value
            self.count += 1

    @property
    def value(self) -> float | None:
        return _rounded(self.total / self.count) if self.count else None


class _MeanSpectrum(msgspec.Struct):
    """Welch's mean of the finest spectra that have come."""

    bin_hz: float = math.inf
    powers: Floats | None = None
    count: int = 0

    def add(self, spectrum: Spectrum | None) -> None:
        if spectrum is None:
            return
        if self.powers is not None and (spectrum.bin_hz, spectrum.amplitudes.shape) == (self.bin_hz, self.powers.shape):
            self.powers += np.square(spectrum.amplitudes)
            self.count += 1
        elif spectrum.bin_hz < self.bin_hz:
            self.bin_hz = spectrum.bin_hz
            self.powers = np.square(spectrum.amplitudes)
            self.count = 1

    def mean(self) -> Spectrum | None:
        return None if self.powers is None else Spectrum(self.bin_hz, np.sqrt(self.powers / self.count))

    def lines(self) -> Lines | None:
        if self.powers is None:
            return None
        levels_db = 10 * np.log10(self.powers.astype(float) / self.count + _FAINTEST)
        return Lines(round(self.bin_hz, 6), levels_db.round(1).tolist())


class OpenReading(msgspec.Struct):
    """A reading that may still grow. `draft` has the fields that need no mean."""

    draft: Reading
    rate_hz: float  # of its indicators
    zones: Zones | None
    is_sent: bool = False  # as it stands
    score: _Mean = msgspec.field(default_factory=_Mean)
    novelty: _Mean = msgspec.field(default_factory=_Mean)
    shaft_hz: _Mean = msgspec.field(default_factory=_Mean)
    conditions: dict[str, _Mean] = {}
    powers: Array | None = None  # (indicators, axes): the sum of those that were measured
    counts: Array | None = None  # and how many those were
    spectrum: _MeanSpectrum = msgspec.field(default_factory=_MeanSpectrum)
    fine_spectrum: _MeanSpectrum = msgspec.field(default_factory=_MeanSpectrum)
    envelope_spectrum: _MeanSpectrum = msgspec.field(default_factory=_MeanSpectrum)

    @classmethod
    def starting_with(cls, result: Result, rate_hz: float, zones: Zones | None) -> "OpenReading":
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
        return cls(draft, rate_hz, zones)

    def takes(self, result: Result) -> bool:
        """Say whether this window belongs to the reading."""
        draft = self.draft
        in_time = draft.start_ns <= result.start_ns <= draft.end_ns + _PAUSE_S * 1e9
        has_room = result.end_ns - draft.start_ns <= LONGEST_S * 1e9
        return in_time and has_room and (result.model, result.axes) == (draft.model, draft.axes)

    def add(self, item: Features, result: Result, powers: Array | None) -> None:
        """`powers` is the window's `(indicators, axes)`, or None if an impact or the sensor spoilt its spectra."""
        draft = self.draft
        self.is_sent = False
        draft.end_ns = max(draft.end_ns, result.end_ns)
        draft.windows[result.verdict] = draft.windows.get(result.verdict, 0) + 1
        if (impact := result.impact) and not (draft.impact and draft.impact.peak_ms2 >= impact.peak_ms2):
            after_s = round(impact.after_s + (result.start_ns - draft.start_ns) / 1e9, 4)
            draft.impact = Impact(after_s, impact.peak_ms2, impact.axis)
        if result.verdict not in _MEASURED:
            return
        self.score.add(result.score)
        self.novelty.add(result.novelty)
        self.shaft_hz.add(result.shaft_hz)
        for name, value in result.conditions.items():
            self.conditions.setdefault(name, _Mean()).add(value)
        if powers is not None:
            self._add_figures(item, powers)

    def _add_figures(self, item: Features, powers: Array) -> None:
        if self.powers is None or self.counts is None or self.powers.shape != powers.shape:
            self.powers = np.zeros(powers.shape, np.float32)
            self.counts = np.zeros(powers.shape, np.uint16)
        measured = powers > 0
        np.add(self.powers, powers, out=self.powers, where=measured)
        self.counts += measured
        self.spectrum.add(item.spectrum)
        if item.long_view:
            self.fine_spectrum.add(item.long_view.spectrum)
            self.envelope_spectrum.add(item.long_view.envelope)

    def send(self) -> Reading | None:
        """Return the reading as it stands, unless it has been sent like that."""
        if self.is_sent:
            return None
        self.is_sent = True
        return msgspec.structs.replace(
            self.draft,
            windows=dict(self.draft.windows),
            score=self.score.value,
            novelty=self.novelty.value,
            shaft_hz=self.shaft_hz.value,
            conditions={name: mean.value for name, mean in self.conditions.items()},
            indicators=self._indicators(),
            spectrum=self.spectrum.lines(),
            fine_spectrum=self.fine_spectrum.lines(),
            envelope_spectrum=self.envelope_spectrum.lines(),
            **self._velocity_fields(),
        )

    def _indicators(self) -> dict[str, Figure]:
        table = table_at(self.rate_hz)
        if self.powers is None or self.counts is None or len(self.powers) != len(table.indicators):
            return {}
        means = np.where(self.counts, self.powers / np.maximum(self.counts, 1), np.nan).astype(float)
        figures = {}
        for indicator, row_db in zip(table.indicators, table.decibels(means).tolist(), strict=True):
            *by_axis, total = (
                None if math.isnan(db) else _rounded(10 ** (db / indicator.db_per_decade)) for db in row_db
            )
            if any(by_axis):
                figures[indicator.name] = Figure(indicator.unit, total, by_axis)
        return figures

    def _velocity_fields(self) -> dict[str, Any]:
        spectrum = self.fine_spectrum.mean() or self.spectrum.mean()
        shaft_hz = self.shaft_hz.value
        if not spectrum or not (band_hz := velocity_band(spectrum.bin_hz, spectrum.top_hz, shaft_hz)):
            return {}
        velocities = [_rounded(value) for value in velocity_rms(spectrum.amplitudes, spectrum.bin_hz, band_hz).tolist()]
        zone = zone_of(max(velocities), band_hz, shaft_hz, self.zones, spectrum)
        return {"velocity_mm_s": velocities, "velocity_band_hz": band_hz, "zone": zone}


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
