"""The pictures on the page of a sensor or an incident."""

from collections.abc import Sequence

import numpy as np

from judder.messages.results import Incident
from judder.moments import format_moment
from judder_services.console.fleet_view import TrendPoint
from judder_services.reports import plots
from judder_services.reports.plots import Picture


def detail_pictures(
    points: Sequence[TrendPoint], incident: Incident | None, incidents: Sequence[Incident]
) -> list[Picture]:
    """Draw the trend, with all of the sensor's `incidents` shaded, and the spectrum of the one that the page is on."""
    pictures = []
    if points:
        zero_ns = incident.start_ns if incident else points[-1].start_ns
        pictures.append(Picture("Trend", _trend(points, incidents, zero_ns)))
    if incident and incident.bands:
        pictures.append(Picture("Spectrum against the baseline, as it opened", plots.spectrum(incident.bands)))
    return pictures


def _trend(points: Sequence[TrendPoint], incidents: Sequence[Incident], zero_ns: int) -> bytes:
    def seconds(unix_ns: int) -> float:
        return (unix_ns - zero_ns) / 1e9

    times_s = np.array([seconds(point.start_ns) for point in points])
    scores = np.array([point.score for point in points], float)
    novelties = np.array([point.novelty for point in points], float)
    first_ns = points[0].start_ns
    incidents_s = [
        (seconds(max(incident.start_ns, first_ns)), seconds(incident.span.end_ns))
        for incident in incidents
        if incident.span.end_ns > first_ns
    ]
    return plots.trend(times_s, scores, novelties, incidents_s, time_label=f"seconds from {format_moment(zero_ns)}")
