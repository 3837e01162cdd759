"""Writes the report: one HTML file that needs nothing else."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from judder.arrays import Floats
from judder.cycles import features as cycles
from judder.dsp import row_frequencies
from judder_models.scoring.scorer import Model
from judder_models.scoring.summary import Word
from judder_services.reports import plots
from judder_services.reports.plots import Picture
from judder_services.reports.report_data import ReportData
from judder_services.reports.templating import templates_of

MOST_PICTURED = 12  # recordings; each takes a second or so to draw, and some hundred kilobytes


def write_report(recordings: Sequence[ReportData], problems: Sequence[str], path: Path) -> None:
    """List the recordings, the most urgent first, and picture the first few. `problems` are of unreadable files."""
    ranked = sorted(recordings, key=_urgency)
    pictured = [(recording, list(_pictures(recording))) for recording in ranked[:MOST_PICTURED]]
    template = templates_of("judder_services.reports").get_template("report.html")
    page = template.render(recordings=ranked, pictured=pictured, problems=problems)
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


def _urgency(recording: ReportData) -> tuple[int, float]:
    word_rank = get_args(Word).index(recording.conclude().word)
    worst = recording.summary.worst
    worst_score = worst.score if worst else None
    return word_rank, -(worst_score or 0)


def _pictures(recording: ReportData) -> Iterator[Picture]:
    if recording.summary.verdicts:
        yield Picture("Score over time", _trend(recording))
    yield Picture("Waveform and throttle", plots.waveform(recording.waveform.buckets()))
    if recording.model and recording.worst_windows:
        worst = recording.worst_windows[-1]
        when = f"at {recording.seconds(worst.window.start_ns):.1f} s"
        if bands := recording.model.bands(worst):
            yield Picture(f"Spectrum against the baseline, {when}", plots.spectrum(bands))
        image_name = recording.model.network.image_name.capitalize()
        yield Picture(f"{image_name} and its reconstruction, {when}", _reconstruction(recording, recording.model))
    with_throttle = [result for result in recording.judged.items if "throttle" in result.conditions]
    if with_throttle:
        yield Picture("RMS and shaft frequency against throttle", plots.against_throttle(with_throttle))


def _trend(recording: ReportData) -> bytes:
    buckets = recording.scores.buckets()
    scores, novelties = buckets.highs
    incidents_s = [
        (recording.seconds(incident.start_ns), recording.seconds(incident.span.end_ns))
        for incident in recording.summary.incidents.values()
    ]
    return plots.trend(buckets.times_s, scores, novelties, incidents_s, time_label="seconds")


def _reconstruction(recording: ReportData, model: Model) -> bytes:
    """The windows before the worst go through the network too, since they are its context."""
    windows = recording.worst_windows
    history: list[Floats] = []  # one for all, which each window extends
    seen, rebuilt, _ = model.network.reconstruct(windows, [history] * len(windows))
    rate_hz = model.profile.rate_hz
    return plots.reconstruction(
        np.asarray(seen[-1] + model.network.mean_image),
        np.asarray(rebuilt[-1] + model.network.mean_image),
        rows_hz=cycles.row_frequencies(rate_hz) if model.profile.cycle else row_frequencies(rate_hz=rate_hz),
        duration_s=windows[-1].window.duration_s,
        axis_names=model.profile.axes,
        regions=recording.worst_regions,
    )
