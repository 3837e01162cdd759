"""Results, incidents and notices as InfluxDB points. Tags and time identify a point, so a repeat overwrites it."""

from influxdb_client.client.write.point import Point

from judder.messages.results import Episode, Incident, Notice, Result

_Fields = dict[str, str | float | None]  # a field that is None is left out


def result_line(result: Result) -> str:
    """Return a result in line protocol."""
    fields: _Fields = {
        "score": result.score,
        "novelty": result.novelty,
        "verdict": result.verdict,
        "alarm": result.alarm,
        "model": result.model,
        # These are written even if empty, since an absent field would not overwrite an earlier one.
        "reason": result.reason or "",
        "incident": result.incident or "",
        "level": result.level or "",
        "notice": result.notice or "",
        "shaft_hz": result.shaft_hz,
        "zone": result.zone,
        "lost_samples": result.lost_samples,
        "glitches": result.glitches,
        "end_ns": result.end_ns,
    }
    fields |= _by_axis("rms_ms2", result.axes, result.rms_ms2)
    fields |= _by_axis("peak_ms2", result.axes, result.peak_ms2)
    fields |= _by_axis("crest", result.axes, result.crest)
    fields |= _by_axis("velocity_mm_s", result.axes, result.velocity_mm_s or [])
    fields |= {f"octave_{top_hz}": rms_ms2 for top_hz, rms_ms2 in result.octaves_ms2.items()}
    fields |= {f"condition_{name}": value for name, value in result.conditions.items()}
    if result.impact:
        fields["impact_ms2"] = result.impact.peak_ms2
        fields["impact_ns"] = result.start_ns + round(result.impact.after_s * 1e9)
    return _line("results", result, fields)


def incident_line(incident: Incident) -> str:
    """Return an incident in line protocol."""
    fields = _episode_fields(incident) | {
        "level": incident.level,
        "peak_score": incident.peak_score,
        "latest_score": incident.latest_score,
        "latest_reason": incident.latest_reason,
    }
    if incident.diagnosis:
        fields["diagnosis"] = incident.diagnosis.label
        fields["confidence"] = incident.diagnosis.confidence
    return _line("incidents", incident, fields)


def notice_line(notice: Notice) -> str:
    """Return a notice in line protocol."""
    return _line("notices", notice, _episode_fields(notice) | {"peak_novelty": notice.peak_novelty})


def _by_axis(name: str, axes: str, values: list[float]) -> _Fields:
    return {f"{name}_{axis}": value for axis, value in zip(axes, values, strict=False)}


def _episode_fields(episode: Episode) -> _Fields:
    return {
        "id": episode.id,
        "state": episode.state,
        "opened_ns": episode.opened_ns,
        "end_ns": episode.end_ns,
        "reason": episode.reason,
        "model": episode.model,
    }


def _line(measurement: str, message: Result | Episode, fields: _Fields) -> str:
    is_kept_apart = message.replay and not message.overwrite
    point = Point(f"replayed_{measurement}" if is_kept_apart else measurement)
    point.tag("sensor", message.sensor)
    point.time(message.start_ns)
    point.field("late", message.late)
    for name, value in fields.items():
        point.field(name, value)
    return str(point.to_line_protocol())
