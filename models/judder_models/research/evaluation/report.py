"""The files that `judder evaluate --out` writes: the figures, and two pictures."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from judder_models.research.evaluation.figures import Outcome

_RESOLUTION_DPI = 110  # makes the pictures 600 to 800 pixels wide
_ROC_SIZE_IN = (5.5, 5)  # about square, as both axes run from 0 to 1
_HISTOGRAM_WIDTH_IN = 7  # wide and low, so that several detectors fit one above the other
_HISTOGRAM_HEIGHT_IN = 1.6  # for each detector
_AXIS_LABEL_HEIGHT_IN = 0.6  # once, under the last histogram
_BIN_EDGES = 50  # more would show finer detail, with noisier counts
_MIN_SHOWN_SCORE = 0.1  # lower scores are drawn here, since a logarithmic axis has no 0
_ALWAYS_SHOWN_SCORES = (0.5, 2)  # so that the limit at 1 is never at the edge of the picture


def save_report(outcomes: Sequence[Outcome], folder: Path) -> None:
    """Write figures.json, roc.png and scores.png. The folder is made if need be, and older files are replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    figures = [outcome.figures() for outcome in outcomes]
    (folder / "figures.json").write_bytes(msgspec.json.format(msgspec.json.encode(figures)))
    _roc_curves(outcomes).savefig(folder / "roc.png", dpi=_RESOLUTION_DPI)
    _score_histograms(outcomes).savefig(folder / "scores.png", dpi=_RESOLUTION_DPI)


def _roc_curves(outcomes: Sequence[Outcome]) -> Figure:
    """Draw each detector's ROC curve, with a dot where its own verdicts lie."""
    picture = Figure(figsize=_ROC_SIZE_IN, layout="constrained")
    axes = picture.subplots()
    for outcome in outcomes:
        faulty = np.array(outcome.faulty)
        flagged = np.array(outcome.flagged)
        if faulty.all() or not faulty.any():
            continue
        false_positive_rates, true_positive_rates, _ = roc_curve(faulty, outcome.scores, drop_intermediate=False)
        (line,) = axes.plot(false_positive_rates, true_positive_rates, label=_title_of(outcome))
        axes.plot(flagged[~faulty].mean(), flagged[faulty].mean(), "o", color=line.get_color())
        axes.legend(loc="lower right")
    axes.set(xlabel="share of healthy windows flagged", ylabel="share of faulty windows flagged")
    return picture


def _score_histograms(outcomes: Sequence[Outcome]) -> Figure:
    height_in = _AXIS_LABEL_HEIGHT_IN + _HISTOGRAM_HEIGHT_IN * len(outcomes)
    picture = Figure(figsize=(_HISTOGRAM_WIDTH_IN, height_in), layout="constrained")
    panels = picture.subplots(len(outcomes), squeeze=False)[:, 0]
    for outcome, axes in zip(outcomes, panels, strict=True):
        _draw_histogram(axes, outcome)
    panels[-1].set_xlabel("score; 1 is the limit")
    panels[-1].legend()
    return picture


def _draw_histogram(axes: Axes, outcome: Outcome) -> None:
    faulty = np.array(outcome.faulty)
    scores = np.maximum(outcome.scores, _MIN_SHOWN_SCORE)
    lowest = min(scores.min(), *_ALWAYS_SHOWN_SCORES)
    highest = max(scores.max(), *_ALWAYS_SHOWN_SCORES)
    edges = np.geomspace(lowest, highest, _BIN_EDGES).tolist()
    axes.hist([scores[~faulty], scores[faulty]], edges, histtype="stepfilled", alpha=0.6, label=["healthy", "faulty"])
    axes.axvline(1, color="black")
    axes.set(xscale="log", title=_title_of(outcome), ylabel="windows")


def _title_of(outcome: Outcome) -> str:
    """A detector may be named by its bundle's path, and matplotlib reads text between dollar signs as a formula."""
    return outcome.detector.replace("$", r"\$")
