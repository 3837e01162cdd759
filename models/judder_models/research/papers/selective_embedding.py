"""The selective-embedding paper's ablation: each loading, each time domain left out in turn, over several seeds."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from judder.arrays import Array
from judder_models.diagnosis.examples import DOMAINS, Examples, loadings, views
from judder_models.diagnosis.fitting import consult, fit_classifier
from judder_models.networks.optimisation import Schedule

_PUBLISHED = {
    "x": "95.01 ± 2.66",
    "y": "95.92 ± 2.26",
    "z": "96.11 ± 3.09",
    "parallel": "96.55 ± 2.01",
    "selective": "97.50 ± 1.17",
}


def splits(folds: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield training, validation and test windows. Each fold is tested once, and validates the one after it."""
    for fold in range(DOMAINS):
        test, validation = folds == fold, folds == (fold - 1) % DOMAINS
        if test.any() and validation.any() and not (test | validation).all():
            yield ~test & ~validation, validation, test


def reproduce(
    examples: Examples, seeds: int, schedule: Schedule, say: Callable[[str], None]
) -> dict[str, list[dict[str, Any]]]:
    tables: dict[str, list[dict[str, Any]]] = {}
    plans = (
        ("One time domain left out", examples.domains, loadings(examples.axes), range(seeds)),
        ("Whole runs left out", examples.runs, ["parallel", "selective"], range(1)),
    )
    for title, folds, names, numbers in plans:
        for loading in names if any(splits(folds)) else ():
            say(f"{title}: {loading}")
            schedules = [replace(schedule, seed=schedule.seed + number) for number in numbers]
            rows, matrix = _trials(examples, folds, loading, schedules)
            paper = {"paper": _PUBLISHED[loading]} if folds is examples.domains else {}
            tables.setdefault(title, []).extend([rows[0] | paper, *(row | dict.fromkeys(paper) for row in rows[1:])])
            if loading == "selective":
                tables[f"{title}: confusion under selective embedding, all axes"] = [
                    {"true": label} | {f"as {name}": n for name, n in zip(examples.labels, row, strict=True)}
                    for label, row in zip(examples.labels, matrix.tolist(), strict=True)
                ]
    return tables


def _trials(
    examples: Examples, folds: Array, loading: str, schedules: Sequence[Schedule]
) -> tuple[list[dict[str, Any]], Array]:
    """Selective embedding is tested as the paper does, on one axis of each window, and also on the vote of all."""
    truths, seconds, axes = [], [], range(len(examples.axes))
    guesses: dict[str, list[Array]] = {}
    for schedule in schedules:
        for training, validation, test in splits(folds):
            began = time.perf_counter()
            network = fit_classifier(examples, training, validation, loading, schedule)
            seconds.append(time.perf_counter() - began)
            truths.append(examples.classes[test])
            for dead in (None, *(axes if len(axes) > 1 else ())):
                evidence, _ = consult(
                    network, views(examples.windows[test], loading, examples.axes, [a != dead for a in axes])
                )
                windows = np.arange(len(evidence))
                guesses.setdefault(f"one {dead}", []).append(
                    evidence[windows, windows % evidence.shape[1]].argmax(axis=1)
                )
                guesses.setdefault(f"all {dead}", []).append(evidence.mean(axis=1).argmax(axis=1))

    rows, truth = [], np.concatenate(truths)
    for way, name in {
        "one": loading,
        **({"all": "selective, all axes vote"} if loading == "selective" else {}),
    }.items():
        accuracies = [100 * np.mean(guess == own) for guess, own in zip(guesses[f"{way} None"], truths, strict=True)]
        macro = precision_recall_fscore_support(
            truth, np.concatenate(guesses[f"{way} None"]), average="macro", zero_division=0
        )
        missing = [
            100 * np.mean(np.concatenate(guesses[key]) == truth) for a in axes if (key := f"{way} {a}") in guesses
        ]
        rows.append(
            {"loading": name, "accuracy": f"{np.mean(accuracies):.2f} ± {np.std(accuracies):.2f}"}
            | dict(zip(("precision", "recall", "f1"), map(float, macro[:3]), strict=True))
            | {
                "without_each_axis": " ".join(f"{value:.1f}" for value in missing),
                "training_s": float(np.mean(seconds)),
            }
        )
    return rows, confusion_matrix(truth, np.concatenate(guesses["all None"]), labels=range(len(examples.labels)))
