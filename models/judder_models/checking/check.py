"""One verdict for one recording."""

from collections.abc import Iterator
from typing import Literal, get_args

import msgspec
import numpy as np

from judder.machines.parts import Parts
from judder.messages.conditions import CLIPS, RPM
from judder.messages.findings import Action, Finding
from judder.messages.frames import Frame
from judder.messages.results import JUDGED
from judder.recordings import Recording
from judder.units import MINUTE_S
from judder.windowing.lane import RawWindow
from judder_models.checking import aircraft
from judder_models.checking.motors import motor_findings
from judder_models.checking.shafts import Snapshots
from judder_models.checking.windows import WindowRecord
from judder_models.kinematics.examination import FEWEST_TURNS, RESTING_RMS_MS2, Examination
from judder_models.kinematics.watch import attach_machine
from judder_models.measures.flights import FlightRecord, is_flight
from judder_models.scoring.scorer import Model, score_frames

Verdict = Literal["stop", "inspect", "unknown", "ok"]  # the most urgent first
_SHORTEST_FLIGHT_S = 5.0  # less is a hop, or a twitch of the land detector
_LEAST_JUDGED_SHARE = 0.5  # of the running windows, that a baseline must cover for its word to count


class Check(msgspec.Struct, kw_only=True):
    """What `judder check` prints for one recording."""

    source: str
    machine: str | None  # its name in the machines file
    verdict: Verdict
    findings: list[Finding]  # the most urgent first
    judged: list[str]  # what the verdict rests on
    not_judged: list[str]  # what it could not rest on, and why
    rpm: float | None  # the shaft's mean speed, refined from the spectrum
    flight_s: float | None
    v: int = 1


def check(recording: Recording, parts: Parts, model: Model | None = None) -> Check:
    """Read a recording once, and judge it by all that applies. Raises an `InputError` if it cannot be read."""
    checker = _Checker(recording, parts, model)
    checker.read()
    return checker.conclude()


class _Checker:
    def __init__(self, recording: Recording, parts: Parts, model: Model | None) -> None:
        self._recording = recording
        # A number with no unit is no velocity.
        self._parts = parts if recording.unit else parts._replace(zones_mm_s=None)
        self._model = model
        self._is_said_to_rotate = bool(parts.rpm or parts.bearings or parts.zones_mm_s)
        self._has_zones = bool(parts.zones_mm_s or (model and model.zones_mm_s))
        self._lacks_zone = False  # although there are zones
        self._has_speed = bool(parts.rpm)
        self._is_at_zero_rpm = False  # in the latest window, by its own condition
        self._windows = WindowRecord()
        self._snapshots = Snapshots()
        self._flight = FlightRecord()
        self._step_s = 0.0  # from one window to the next
        self._clips: tuple[float, float] | None = None  # the counter's first and latest value
        self._findings: list[Finding] = []
        self._judged: list[str] = []
        self._not_judged: list[str] = []

    def read(self) -> None:
        for scored in score_frames(self._frames(), lambda _: self._model, self._describe):
            self._windows.add(scored)

    def conclude(self) -> Check:
        origin_ns = self._recording.origin_ns
        is_aircraft = self._parts.is_aircraft
        flight_s = self._flight_s() if is_aircraft else None
        has_stayed_down = flight_s is not None and flight_s < _SHORTEST_FLIGHT_S
        if not self._windows.summary.verdicts:
            self._not_judged.append("anything, since no unbroken stretch fills a window, of about a second")
        elif has_stayed_down:
            self._not_judged.append("anything, since the log holds no flight")
        else:
            judge = self._judge_aircraft if is_aircraft else self._judge_machine
            judge()
            self._judge_by_baseline()
        self._findings += self._windows.impact_findings(origin_ns, is_aircraft=is_aircraft)
        self._findings += self._windows.sensor_findings(origin_ns, is_aircraft=is_aircraft)

        examination = self._snapshots.latest
        return Check(
            source=self._recording.name,
            machine=self._parts.machine,
            verdict=self._verdict(),
            findings=sorted(self._findings, key=lambda finding: get_args(Action).index(finding.verdict)),
            judged=self._judged,
            not_judged=self._not_judged,
            rpm=round(examination.shaft_hz * MINUTE_S, 1) if examination else None,
            flight_s=flight_s,
        )

    def _frames(self) -> Iterator[Frame]:
        for frame in self._recording:
            if not self._is_said_to_rotate and is_flight(frame.conditions):
                self._parts = self._parts._replace(is_aircraft=True)
            if CLIPS in frame.conditions:
                counts = np.nan_to_num(np.atleast_1d(frame.conditions[CLIPS]))
                self._clips = (self._clips[0] if self._clips else float(counts[0]), float(counts[-1]))
            self._windows.summary.add_frame(frame)
            yield frame

    def _describe(self, raw: RawWindow) -> None:
        if RPM in raw.window.conditions:
            self._has_speed = True
            self._is_at_zero_rpm = raw.window.given_shaft_hz is None
        self._snapshots.add(raw, self._parts)
        attach_machine(raw, self._parts)
        if self._parts.is_aircraft:
            self._flight.add(raw.window.conditions)
            self._step_s = raw.window.duration_s / 2

    def _flight_s(self) -> float | None:
        is_airborne = self._flight.airborne()
        return None if is_airborne is None else round(float(is_airborne.sum()) * self._step_s, 1)

    def _judge_machine(self) -> None:
        self._findings += self._snapshots.finish()
        examination = self._snapshots.latest
        if not examination and self._windows.highest_rms_ms2 < RESTING_RMS_MS2 and self._recording.unit:
            self._not_judged.append("the machine, which is at rest, or too quiet to tell without its speed (--rpm)")
            return
        if examination:
            self._note_examination(examination)
        else:
            self._not_judged.append(f"bearings, gears and the shaft, {self._why_unexamined()}")
        if self._recording.unit:
            self._judge_velocity()
        else:
            self._lacks_zone = self._has_zones
            self._findings = [finding for finding in self._findings if finding.velocity_mm_s is None]
            self._not_judged.append("velocity, imbalance, misalignment and looseness, which need the unit (--unit)")

    def _note_examination(self, examination: Examination) -> None:
        speed = f"{examination.shaft_hz * MINUTE_S:.0f} rpm"
        if examination.is_speed_sure:
            self._judged.append(f"the shaft's orders at {speed}")
        else:
            self._not_judged.append(f"the shaft's orders, since the spectrum shows none at {speed}")
        if examination.covers_bearings:
            self._judged.append("bearings")
        else:
            self._not_judged.append(f"bearings, which need a higher rate than {self._recording.rate_hz:.0f} Hz")

    def _why_unexamined(self) -> str:
        if not self._has_speed:
            return "which need the speed (--rpm)"
        if self._is_at_zero_rpm:
            return "since the file's own rpm is 0; if it runs, leave that out with --columns"
        return f"which need {FEWEST_TURNS} turns of running in one unbroken stretch, from a sound sensor"

    def _judge_velocity(self) -> None:
        self._findings += self._windows.velocity_findings(has_zones=self._has_zones)
        roughest = self._windows.roughest
        if roughest and roughest.zone:
            self._judged.append(f"velocity, in zone {roughest.zone}")
        elif self._has_zones:
            self._lacks_zone = True
            self._not_judged.append("velocity, which needs a sound sensor, few knocks, and a band that holds the shaft")
        else:
            self._not_judged.append("velocity, which needs its zones (--zones)")

    def _judge_aircraft(self) -> None:
        usual = self._model.usual_flight if self._model else {}
        medians = self._flight.medians()
        self._findings += aircraft.vibration_findings(self._flight, usual, step_s=self._step_s)
        if self._clips:
            first, latest = self._clips
            self._findings += aircraft.clipping_findings(self._flight, max(0, round(latest - first)))
        self._findings += motor_findings(medians, usual)

        metrics = aircraft.METRICS.keys() & medians.keys()
        self._judged += (f"{aircraft.METRICS[name].name}, at {medians[name]:.1f} m/s²" for name in sorted(metrics))
        if not metrics:
            self._not_judged.append("the autopilot's own measure of vibration, which the log lacks for its flight")
        motors = medians.keys() - metrics
        if motors & usual.keys():
            self._judged.append("the motors")
        elif motors:
            self._not_judged.append("the motors, which need a baseline that has them (--model)")

    def _judge_by_baseline(self) -> None:
        if not self._model:
            return
        self._findings += self._windows.baseline_findings(self._recording.origin_ns)
        verdicts = self._windows.summary.verdicts
        judged_windows = sum(verdicts[verdict] for verdict in JUDGED)
        if judged_windows > _LEAST_JUDGED_SHARE * (verdicts.total() - verdicts["idle"]):
            self._judged.append("the baseline")
        else:
            self._not_judged.append(f"the baseline: {self._windows.summary.conclude().reason}")

    def _verdict(self) -> Verdict:
        """What is wrong stands even if little could be judged. A sensor's trouble alone says nothing of the machine."""
        actions = {finding.verdict for finding in self._findings if self._judged or finding.fault != "sensor"}
        if "stop" in actions:
            return "stop"
        if "inspect" in actions:
            return "inspect"
        return "ok" if self._judged and not self._lacks_zone and not self._is_tachometer_dead() else "unknown"

    def _is_tachometer_dead(self) -> bool:
        """It said 0 whenever the machine could have been examined, and yet the machine shakes."""
        return self._is_at_zero_rpm and not self._parts.is_aircraft and self._snapshots.latest is None
