"""Findings from what an autopilot measured itself. It does so at its sensor's full rate, however slowly it logs."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from judder.arrays import Array
from judder.messages.conditions import ARDUPILOT_VIBRATION, CLIPS, PROPELLER_IMBALANCE, PX4_VIBRATION
from judder.messages.findings import Finding
from judder_models.measures.flights import FlightRecord


class _Metric(NamedTuple):
    name: str  # for the user
    inspect_ms2: float
    stop_ms2: float


# The limits of PX4's Flight Review, and of ArduPilot's page "Measuring Vibration".
METRICS = {
    PX4_VIBRATION: _Metric("PX4's vibration metric", 4.905, 9.81),
    ARDUPILOT_VIBRATION: _Metric("ArduPilot's VIBE", 30.0, 60.0),
}
_LASTING_S = 10.0  # longer than a punch of the throttle or a fast descent
_INSPECT_RATIO = 2.0  # to the baseline; wind and payload change less than that
_STOP_RATIO = 3.0  # about 10 dB
_MANY_CLIPS = 100  # ArduPilot's documentation takes fewer to be harmless, as from a firm landing
_STEADY_CLIPPING_SHARE = 0.25  # of the flight; clipping that goes on misleads the estimate of height
_MOST_IMBALANCE = 30.0  # the default of PX4's FD_IMB_PROP_THR
_ADVICE = "check the propellers, the motors and the autopilot's mounting"


def vibration_findings(flight: FlightRecord, usual: Mapping[str, float], *, step_s: float) -> Iterator[Finding]:
    """Judge the autopilot's measures in flight, by its maker's limits and the baseline. Windows are `step_s` apart."""
    for condition, metric in METRICS.items():
        values_ms2 = flight.in_flight(condition)
        if not len(values_ms2):
            continue
        median_ms2 = float(np.median(values_ms2))
        yield from _level_findings(metric, median_ms2, max(median_ms2, _lasting(values_ms2, step_s)))
        if usual.get(condition) and (ratio := median_ms2 / usual[condition]) >= _INSPECT_RATIO:
            yield Finding(
                fault="rise",
                verdict="stop" if ratio >= _STOP_RATIO else "inspect",
                text=f"{metric.name} is {median_ms2:.1f} m/s² in flight, {ratio:.1f} times its baseline; {_ADVICE}",
                level_ms2=round(median_ms2, 2),
                ratio=round(ratio, 2),
            )

    imbalances = flight.in_flight(PROPELLER_IMBALANCE)
    if len(imbalances) and (imbalance := _lasting(imbalances, step_s)) >= _MOST_IMBALANCE:
        text = (
            f"PX4's imbalanced-propeller metric holds {imbalance:.0f}, over {_MOST_IMBALANCE:g}; check the propellers"
        )
        yield Finding(fault="imbalance", verdict="inspect", text=text)


def clipping_findings(flight: FlightRecord, clipped_samples: int) -> Iterator[Finding]:
    """Judge the number of samples that were beyond the accelerometer's range, in all of the log."""
    if not clipped_samples:
        return
    is_rising = np.diff(flight.in_flight(CLIPS)) > 0
    seen = f"{clipped_samples} samples were clipped"
    finding = Finding(fault="clipping", verdict="ok", text=f"{seen}, which is few", clipped_samples=clipped_samples)
    if clipped_samples >= _MANY_CLIPS:
        is_steady = is_rising.any() and is_rising.mean() >= _STEADY_CLIPPING_SHARE
        finding.verdict = "stop" if is_steady else "inspect"
        finding.text = f"{seen}{', in much of the flight' if is_steady else ''}; {_ADVICE}"
    yield finding


def _level_findings(metric: _Metric, median_ms2: float, lasting_ms2: float) -> Iterator[Finding]:
    if lasting_ms2 >= metric.stop_ms2:
        text = f"{metric.name} holds {lasting_ms2:.1f} m/s², over its upper limit of {metric.stop_ms2:.2g}; {_ADVICE}"
        yield Finding(fault="vibration_level", verdict="stop", text=text, level_ms2=round(lasting_ms2, 2))
    elif median_ms2 >= metric.inspect_ms2:
        text = (
            f"{metric.name} is {median_ms2:.1f} m/s² in flight, over its limit of {metric.inspect_ms2:.2g}; {_ADVICE}"
        )
        yield Finding(fault="vibration_level", verdict="inspect", text=text, level_ms2=round(median_ms2, 2))


def _lasting(values: Array, step_s: float) -> float:
    """Return the highest median of `(windows,)` values over `_LASTING_S`."""
    windows = min(len(values), max(1, round(_LASTING_S / step_s)))
    return float(np.median(sliding_window_view(values, windows), axis=1).max())
