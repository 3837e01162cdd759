"""Writes the report: one HTML file that needs nothing else."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from judder.arrays import Floats
from judder.dsp import row_frequencies
from judder_models.detection.summary import Word
from judder_models.networks.inference import reconstruct
from judder_models.reporting import plots
from judder_models.reporting.story import Story

MOST_PICTURED = 12
templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
templates.filters["png"] = lambda data: f"data:image/png;base64,{base64.b64encode(data).decode()}"


def by_urgency(stories: Sequence[Story]) -> list[Story]:
    def urgency(story: Story) -> tuple[int, float]:
        worst = story.summary.worst
        return get_args(Word).index(story.summary.conclude()[0]), -((worst and worst.score) or 0)

    return sorted(stories, key=urgency)


def write_report(stories: Sequence[Story], problems: Sequence[str], path: Path) -> None:
    ranked = by_urgency(stories)
    pictured = [(story, list(_pictures(story))) for story in ranked[:MOST_PICTURED]]
    page = templates.get_template("report.html").render(stories=ranked, pictured=pictured, problems=problems)
    path.write_text(page, "utf-8", "backslashreplace")


def _pictures(story: Story) -> Iterator[tuple[str, bytes]]:
    if story.summary.verdicts:
        times_s, _, (score, novelty) = story.scores.points()
        spans = [(story.seconds(i.start_ns), story.seconds(i.span.end_ns)) for i in story.summary.incidents.values()]
        yield "Score over time", plots.trend(times_s, score, novelty, spans, "seconds")
    yield "Waveform and throttle", plots.waveform(*story.waveform.points())
    if story.model and story.worst:
        item, profile = story.worst[-1], story.model.profile
        at = f"at {story.seconds(item.window.start_ns):.1f} s"
        yield f"Spectrum against the baseline, {at}", plots.spectrum(story.model.bands(item))
        history: list[Floats] = []
        images = reconstruct(story.model.network, story.worst, [history] * len(story.worst))
        seen, rebuilt = (np.asarray(image[-1] + story.model.network.mean_image) for image in images)
        hz, seconds = row_frequencies(rate_hz=profile.rate_hz), profile.window_samples / profile.rate_hz
        yield f"Scalogram and its reconstruction, {at}", plots.reconstruction(seen, rebuilt, hz, seconds, profile.axes)
    if throttled := [result for result in story.running if "throttle" in result.conditions]:
        yield "RMS and shaft frequency against throttle", plots.against_throttle(throttled)
