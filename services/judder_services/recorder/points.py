"""Results and incidents as InfluxDB points. Tags and time identify a point, so a repeat overwrites it."""

from typing import Any

from influxdb_client.client.write.point import Point

from judder.messages.results import Incident, Result


def result_line(result: Result) -> str:
    fields: dict[str, Any] = {
        name: getattr(result, name) for name in ("score", "novelty", "verdict", "alarm", "model", "reason", "incident")
    }
    fields |= {name: fields[name] or "" for name in ("reason", "incident")}  # an absent field would not overwrite
    fields |= {"shaft_hz": result.shaft_hz, "zone": result.zone}
    for name in "rms_ms2", "peak_ms2", "crest", "velocity_mm_s":
        fields |= {
            f"{name}_{axis}": value for axis, value in zip(result.axes, getattr(result, name) or (), strict=False)
        }
    fields |= {f"octave_{top_hz}": rms for top_hz, rms in result.octaves_ms2.items()}
    fields |= {f"condition_{name}": value for name, value in result.conditions.items()}
    return _line("results", result, fields | {"lost_samples": result.lost_samples, "end_ns": result.end_ns})


def incident_line(incident: Incident) -> str:
    names = "id", "state", "opened_ns", "end_ns", "peak_score", "reason", "model"
    fields = {name: getattr(incident, name) for name in names}
    if incident.diagnosis:
        fields |= {"diagnosis": incident.diagnosis.label, "confidence": incident.diagnosis.confidence}
    return _line("incidents", incident, fields)


def _line(measurement: str, message: Result | Incident, fields: dict[str, Any]) -> str:
    point = Point(f"replayed_{measurement}" if message.replay and not message.overwrite else measurement)
    point.tag("sensor", message.sensor).time(message.start_ns)
    for name, value in fields.items():
        point.field(name, value)
    return str(point.to_line_protocol())
