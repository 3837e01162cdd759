"""Pictures of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from judder_models.research.evaluation.figures import Outcome


def save_plots(outcomes: Sequence[Outcome], folder: Path) -> None:
    """Write roc.png, with each detector's own limit marked, and scores.png."""
    curves = Figure(figsize=(5.5, 5), layout="constrained")
    roc = curves.subplots()
    spread = Figure(figsize=(7, 0.6 + 1.6 * len(outcomes)), layout="constrained")
    for outcome, axes in zip(outcomes, spread.subplots(len(outcomes), squeeze=False)[:, 0], strict=True):
        scores, faulty, flagged = np.array(outcome.scores), np.array(outcome.faulty), np.array(outcome.flagged)
        name, limits = outcome.detector.replace("$", r"\$"), np.append(np.unique(scores), np.inf)
        if faulty.any() and not faulty.all():
            shares = [1 - np.searchsorted(np.sort(scores[kind]), limits) / kind.sum() for kind in (~faulty, faulty)]
            (line,) = roc.plot(*shares, label=name)
            roc.plot(flagged[~faulty].mean(), flagged[faulty].mean(), "o", color=line.get_color())
            roc.legend(loc="lower right")
        shown = np.maximum(scores, 0.1)
        bins = np.geomspace(min(shown.min(), 0.5), max(shown.max(), 2), 50)
        axes.hist([shown[~faulty], shown[faulty]], bins, histtype="stepfilled", alpha=0.6, label=["healthy", "faulty"])
        axes.axvline(1, color="black")
        axes.set(xscale="log", title=name, ylabel="windows")
    axes.set_xlabel("score; 1 is the limit")
    axes.legend()
    roc.set(xlabel="share of healthy windows flagged", ylabel="share of faulty windows flagged")
    curves.savefig(folder / "roc.png", dpi=110)
    spread.savefig(folder / "scores.png", dpi=110)
