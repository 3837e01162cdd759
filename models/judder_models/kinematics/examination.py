"""Examines one snapshot of a machine's vibration."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.machines.parts import Parts
from judder.messages.findings import Finding
from judder_models.kinematics import bearings, gears, shaft
from judder_models.kinematics.spectra import envelopes, order_spectrum
from judder_models.kinematics.speed import given_turning, refined

FEWEST_TURNS = 12  # of the shaft; in fewer, a bearing's lines cannot be told from the shaft's own
RESTING_RMS_MS2 = 0.15  # a MEMS accelerometer's own noise stays under it


class Examination(NamedTuple):
    """What a snapshot shows."""

    shaft_hz: float  # the mean, refined by the spectrum where that confirms it
    findings: list[Finding]
    is_speed_sure: bool  # the spectrum has confirmed it
    covers_bearings: bool  # false if the sample rate is too low to show them


def examine(samples: Floats, *, axes: str, rate_hz: float, rpm: float | Array, parts: Parts) -> Examination | None:
    """Name the faults in `(axes, n)` unbroken, finite samples in m/s². Return None if nothing can be said.

    `rpm` is the nameplate's speed or a tachometer's, as one number or as `(n,)` of them. The samples must span
    `FEWEST_TURNS`, and show that the machine runs.
    """
    duration_s = samples.shape[1] / rate_hz
    given = given_turning(rpm, rate_hz)
    if given.mean_hz * duration_s < FEWEST_TURNS or np.min(rpm) <= 0:
        return None
    is_faint = bool(samples.std(axis=1).max() < RESTING_RMS_MS2)
    confirmed = refined(given, samples, rate_hz, may_be_hum=is_faint)
    if is_faint and not confirmed:
        return None
    turning = confirmed or given
    shaft_hz = turning.mean_hz

    bearing_orders = bearings.top_order(parts.bearings)
    all_envelopes = [
        envelope
        for axis, signal in zip(axes, samples, strict=True)
        for envelope in envelopes(signal, axis, rate_hz, turning, top_order=bearing_orders)
    ]
    findings = bearings.find_bearing_faults(
        all_envelopes,
        parts.bearings,
        shaft_hz=shaft_hz,
        is_speed_sure=confirmed is not None,
        other_orders=[stage.teeth / stage.mating_teeth for stage in parts.gears],
    )

    top_order = max(shaft.ORDERS + 1, gears.top_order(parts.gears))
    spectra = {
        axis: order_spectrum(signal, duration_s, turning, top_order=top_order)
        for axis, signal in zip(axes, samples, strict=True)
    }
    others = [gears.find_gear_fault(spectra, stage, shaft_hz=shaft_hz) for stage in parts.gears]
    others.append(shaft.find_shaft_fault(spectra, parts, shaft_hz=shaft_hz))
    findings += filter(None, others)
    if parts.place:
        for finding in findings:
            finding.text = f"at {parts.place}, {finding.text}"
    return Examination(shaft_hz, findings, is_speed_sure=confirmed is not None, covers_bearings=bool(all_envelopes))
