"""The ablation of "Temporal Domain Vibration Fault Diagnosis of Drone Blades via Selective Embedding", its Table 5.

The protocol:
1. Cut each recording into windows that do not overlap, and into four time domains.
2. Leave out each domain in turn. Train on two of the others, and validate on the third.
3. Repeat that with several seeds, for each loading.
4. Report the mean and the standard deviation of the test accuracy, macro precision, recall and F1, the training time,
   and the confusion matrix.

Three tests are added to the paper's: with whole runs left out in place of time domains, with each axis dead in turn,
and with all axes voting under selective embedding.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

from judder.arrays import Array
from judder.messages.frames import Frame
from judder.recordings import Entry
from judder.windowing.profile_fitting import derive_profile
from judder_models.diagnosis.examples import (
    DOMAIN_COUNT,
    PARALLEL,
    SELECTIVE,
    Examples,
    gather_examples,
    loadings,
    views_of,
)
from judder_models.diagnosis.fitting import classify_views, fit_classifier
from judder_models.networks.optimisation import Schedule
from judder_models.research.papers.table import Row, Table

# The test accuracy in percent of Table 5, on the paper's own data.
_PUBLISHED_ACCURACY = {
    "x": "95.01 ± 2.66",
    "y": "95.92 ± 2.26",
    "z": "96.11 ± 3.09",
    PARALLEL: "96.55 ± 2.01",
    SELECTIVE: "97.50 ± 1.17",
}


class LoadingRow(msgspec.Struct):
    """How well one loading did, over all its trials."""

    loading: str
    accuracy: str  # percent: the mean over the trials ± their standard deviation
    precision: float  # the mean over the classes, as are recall and F1
    recall: float
    f1: float
    without_each_axis: str  # the accuracy in percent with each axis dead in turn; empty if there is only one
    training_s: float  # the mean for one trial
    paper: str | msgspec.UnsetType | None = msgspec.UNSET  # the published accuracy; unset in a table of judder's own


class Split(NamedTuple):
    """Three boolean masks of the examples. Each window is in exactly one."""

    training: Array
    validation: Array
    test: Array


class _Experiment(NamedTuple):
    title: str
    splits: list[Split]
    loadings: list[str]
    seeds: int
    is_the_papers: bool


class _Trial(NamedTuple):
    """One training, and the network's log-probabilities `(windows, views, classes)` for its test windows."""

    true_classes: Array
    with_all_axes: Array
    without_axis: list[Array]  # with each axis dead in turn; empty if there is only one
    training_s: float


# Turns log-probabilities (windows, views, classes) into a class for each window.
_Decision = Callable[[Array], Array]


def examples_of(recordings: Sequence[tuple[Entry, Iterable[Frame]]], *, window_samples: int) -> Examples:
    """Cut labelled recordings into windows, at the rate and on the axes that training would choose for them."""
    profile = derive_profile(frame for _, frames in recordings for frame in frames)
    return gather_examples(recordings, profile, window_samples)


def reproduce(examples: Examples, schedule: Schedule, *, seeds: int, announce: Callable[[str], None]) -> list[Table]:
    """Return a table of the loadings and a confusion matrix: first by time domain, and then by whole runs.

    A pair is left out if the examples have too few folds for it. `announce` is told of each loading as it begins.
    """
    by_domain = _Experiment(
        title="One time domain left out",
        splits=list(splits(examples.domains)),
        loadings=loadings(examples.axes),
        seeds=seeds,
        is_the_papers=True,
    )
    by_run = _Experiment(
        title="Whole runs left out",
        splits=list(splits(examples.run_folds)),
        loadings=[PARALLEL, SELECTIVE],
        seeds=1,
        is_the_papers=False,
    )
    tables = []
    for experiment in by_domain, by_run:
        if experiment.splits:
            tables += _run_experiment(experiment, examples, schedule, announce)
    return tables


def splits(folds: Array) -> Iterator[Split]:
    """Test on each fold in turn, validate on the one before it, and train on the rest.

    `folds` has each window's fold. A split in which one of the three would be empty is skipped.
    """
    for fold in range(DOMAIN_COUNT):
        test = folds == fold
        validation = folds == (fold - 1) % DOMAIN_COUNT
        training = ~test & ~validation
        if training.any() and validation.any() and test.any():
            yield Split(training, validation, test)


def _run_experiment(
    experiment: _Experiment, examples: Examples, schedule: Schedule, announce: Callable[[str], None]
) -> list[Table]:
    schedules = [replace(schedule, seed=schedule.seed + number) for number in range(experiment.seeds)]
    trials: dict[str, list[_Trial]] = {}
    for loading in experiment.loadings:
        announce(f"{experiment.title}: {loading}")
        trials[loading] = [
            _run_trial(examples, split, loading, seeded) for seeded in schedules for split in experiment.splits
        ]

    rows = [_loading_row(loading, trials[loading], _by_one_view) for loading in experiment.loadings]
    rows.append(_loading_row("selective, all axes vote", trials[SELECTIVE], _by_vote))
    if experiment.is_the_papers:
        for row in rows:
            row.paper = _PUBLISHED_ACCURACY.get(row.loading)

    confusion = _confusion_rows(trials[SELECTIVE], examples.labels)
    return [
        Table(experiment.title, rows),
        Table(f"{experiment.title}: confusion under selective embedding, all axes", confusion),
    ]


def _run_trial(examples: Examples, split: Split, loading: str, schedule: Schedule) -> _Trial:
    began_s = time.perf_counter()
    network = fit_classifier(
        examples, training=split.training, validation=split.validation, loading=loading, schedule=schedule
    )
    training_s = time.perf_counter() - began_s

    test_windows = examples.windows[split.test]

    def log_probabilities(dead_axis: str | None) -> Array:
        live = [axis != dead_axis for axis in examples.axes]
        return classify_views(network, views_of(test_windows, loading, examples.axes, live)).log_probabilities

    can_lose_an_axis = len(examples.axes) > 1
    return _Trial(
        true_classes=examples.classes[split.test],
        with_all_axes=log_probabilities(dead_axis=None),
        without_axis=[log_probabilities(axis) for axis in examples.axes] if can_lose_an_axis else [],
        training_s=training_s,
    )


def _by_one_view(log_probabilities: Array) -> Array:
    """The paper's test: each window is judged on one view, and the next window on the next view."""
    window_count, view_count, _ = log_probabilities.shape
    windows = np.arange(window_count)
    return np.asarray(log_probabilities[windows, windows % view_count].argmax(axis=1))


def _by_vote(log_probabilities: Array) -> Array:
    """What a bundle's classifier does: each window is judged on the mean over its views."""
    return np.asarray(log_probabilities.mean(axis=1).argmax(axis=1))


def _loading_row(name: str, trials: Sequence[_Trial], decide: _Decision) -> LoadingRow:
    accuracies = [100 * accuracy_score(trial.true_classes, decide(trial.with_all_axes)) for trial in trials]

    true_classes = np.concatenate([trial.true_classes for trial in trials])
    predicted = np.concatenate([decide(trial.with_all_axes) for trial in trials])
    precision, recall, f1, _ = precision_recall_fscore_support(
        true_classes, predicted, average="macro", zero_division=0
    )

    accuracies_without_axis = []
    for axis in range(len(trials[0].without_axis)):
        predicted_without_axis = np.concatenate([decide(trial.without_axis[axis]) for trial in trials])
        accuracies_without_axis.append(100 * accuracy_score(true_classes, predicted_without_axis))

    return LoadingRow(
        loading=name,
        accuracy=f"{np.mean(accuracies):.2f} ± {np.std(accuracies):.2f}",
        precision=float(precision),
        recall=float(recall),
        f1=float(f1),
        without_each_axis=" ".join(f"{accuracy:.1f}" for accuracy in accuracies_without_axis),
        training_s=float(np.mean([trial.training_s for trial in trials])),
    )


def _confusion_rows(trials: Sequence[_Trial], labels: Sequence[str]) -> list[Row]:
    """Return a row for each true label, with how many of its windows the vote gave each label."""
    true_classes = np.concatenate([trial.true_classes for trial in trials])
    predicted = np.concatenate([_by_vote(trial.with_all_axes) for trial in trials])
    matrix = confusion_matrix(true_classes, predicted, labels=range(len(labels)))
    rows: list[Row] = []
    for true_label, counts in zip(labels, matrix.tolist(), strict=True):
        count_by_column = {f"as {label}": count for label, count in zip(labels, counts, strict=True)}
        rows.append({"true": true_label, **count_by_column})
    return rows
