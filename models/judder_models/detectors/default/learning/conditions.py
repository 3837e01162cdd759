"""Learns which operating condition a baseline goes by, and at which of its values."""

from collections.abc import Sequence

import numpy as np

from judder.arrays import Array
from judder.messages.conditions import DRIVES
from judder.messages.features import Features
from judder.units import MINUTE_S
from judder_models.detectors.default.conditions import COARSEST_BIN_RATIO, FOUND_SPEED, NO_CONDITION, Conditions
from judder_models.detectors.default.learning.shaft_speeds import speeds_at_throttles_hz, steady_speeds_hz
from judder_models.detectors.default.shaft import SmoothedSpectrum

_GIVEN_SHARE = 0.8  # of the windows must carry a condition for the baseline to go by it; the rest are not learnt from
_SETPOINT_WIDTH_SHARE = 0.07  # of the highest value; trades the windows at each setpoint against how much they differ
_LEAST_SETPOINT_WINDOWS = 8  # the fewest that limits are learnt from
_COVERED_QUANTILES = (0.01, 0.99)  # of speeds that were read off the spectrum, a few of which are wrong


def learn_conditions(healthy: Sequence[Features]) -> Conditions:
    """Go by `rpm`, or else by throttle, or else by a shaft that the spectra show, or else by nothing."""
    bin_hz = float(np.median([item.finest_spectrum.bin_hz for item in healthy if item.finest_spectrum]))
    spectra = [_spectrum_if_fine(item, bin_hz) for item in healthy]
    for drive in DRIVES:
        values = np.array([item.window.conditions.get(drive, 0.0) for item in healthy])
        if np.mean(values > 0) > _GIVEN_SHARE:
            return _given_conditions(drive, values, spectra, bin_hz)

    speeds_hz = steady_speeds_hz([spectrum for spectrum in spectra if spectrum])
    if len(speeds_hz):
        return _found_conditions(speeds_hz, bin_hz)
    return Conditions(
        kind=NO_CONDITION, setpoints=np.zeros(1), lowest=0.0, highest=0.0, speeds_hz=np.zeros(1), bin_hz=bin_hz
    )


def _spectrum_if_fine(item: Features, usual_bin_hz: float) -> SmoothedSpectrum | None:
    spectrum = item.finest_spectrum
    if spectrum and spectrum.bin_hz <= COARSEST_BIN_RATIO * usual_bin_hz:
        return SmoothedSpectrum.of(spectrum)
    return None


def _given_conditions(
    drive: str, values: Array, spectra: Sequence[SmoothedSpectrum | None], bin_hz: float
) -> Conditions:
    """Learn from each window's `rpm` or throttle, and its spectrum."""
    running_values = values[values > 0]
    setpoints = _choose_setpoints(running_values)
    if drive == "rpm":
        speeds_hz = setpoints / MINUTE_S
    else:
        spectra_by_setpoint: list[list[SmoothedSpectrum]] = [[] for _ in setpoints]
        for spectrum, value in zip(spectra, values, strict=True):
            if spectrum:
                spectra_by_setpoint[np.abs(setpoints - value).argmin()].append(spectrum)
        found_hz = speeds_at_throttles_hz(spectra_by_setpoint, setpoints)
        speeds_hz = np.zeros(len(setpoints)) if found_hz is None else found_hz
    return Conditions(
        kind=drive,
        setpoints=setpoints,
        lowest=float(running_values.min()),
        highest=float(values.max()),
        speeds_hz=speeds_hz,
        bin_hz=bin_hz,
    )


def _found_conditions(speeds_hz: Array, bin_hz: float) -> Conditions:
    """Learn from the shaft speeds that the windows' spectra show."""
    setpoints = _choose_setpoints(speeds_hz)
    low_hz, high_hz = np.quantile(speeds_hz, _COVERED_QUANTILES)
    return Conditions(
        kind=FOUND_SPEED,
        setpoints=setpoints,
        lowest=float(min(low_hz, setpoints[0])),
        highest=float(max(high_hz, setpoints[-1])),
        speeds_hz=setpoints,
        bin_hz=bin_hz,
    )


def _choose_setpoints(values: Array) -> Array:
    """Return the median of each cluster of values that is narrow and large enough, or else the median of them all."""
    ordered = np.sort(values)
    width = _SETPOINT_WIDTH_SHARE * values.max()
    setpoints = []
    start = 0
    while start < len(ordered):
        stop = int(np.searchsorted(ordered, ordered[start] + width, side="right"))
        if stop - start >= _LEAST_SETPOINT_WINDOWS:
            setpoints.append(np.median(ordered[start:stop]))
            start = stop
        else:
            start += 1
    return np.array(setpoints or [np.median(ordered)])
