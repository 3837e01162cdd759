"""Writes the report: one HTML file that needs nothing else."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from jinja2 import PackageLoader

from judder.arrays import Floats
from judder.cycles import features as cycles
from judder.dsp import row_frequencies
from judder_models.scoring.summary import Word
from judder_services.reports import plots
from judder_services.reports.story import Story
from judder_services.reports.templating import environment

MOST_PICTURED = 12


def by_urgency(stories: Sequence[Story]) -> list[Story]:
    def urgency(story: Story) -> tuple[int, float]:
        worst = story.summary.worst
        return get_args(Word).index(story.conclude()[0]), -((worst and worst.score) or 0)

    return sorted(stories, key=urgency)


def write_report(stories: Sequence[Story], problems: Sequence[str], path: Path) -> None:
    ranked = by_urgency(stories)
    pictured = [(story, list(_pictures(story))) for story in ranked[:MOST_PICTURED]]
    template = environment(PackageLoader(__package__)).get_template("report.html")
    page = template.render(stories=ranked, pictured=pictured, problems=problems)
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
        if bands := story.model.bands(item):
            yield f"Spectrum against the baseline, {at}", plots.spectrum(bands)
        history: list[Floats] = []
        *images, _ = story.model.network.reconstruct(story.worst, [history] * len(story.worst))
        seen, rebuilt = (np.asarray(image[-1] + story.model.network.mean_image) for image in images)
        hz = cycles.row_frequencies(profile.rate_hz) if profile.cycle else row_frequencies(rate_hz=profile.rate_hz)
        seconds, title = (item.window.end_ns - item.window.start_ns) / 1e9, story.model.network.image.capitalize()
        picture = plots.reconstruction(seen, rebuilt, hz, seconds, profile.axes, story.regions)
        yield f"{title} and its reconstruction, {at}", picture
    if throttled := [result for result in story.running if "throttle" in result.conditions]:
        yield "RMS and shaft frequency against throttle", plots.against_throttle(throttled)
