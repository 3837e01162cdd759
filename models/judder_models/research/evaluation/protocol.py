"""Which recordings train and which test. This module does not import torch, so a bad manifest is refused quickly."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from judder.errors import InputError
from judder.recordings import Entry, read_manifest

_Item = TypeVar("_Item")

_TEST_ONE_IN = 3  # healthy groups; testing on more would count false alarms better, and leave less to train on


class Split(NamedTuple):
    """The entries to train on, of which only the healthy ones are used, and the entries to test on."""

    training: list[Entry]
    test: list[Entry]


def read_labelled(manifest: Path) -> list[Entry]:
    """Read a manifest. Raises InputError if an entry has no label."""
    entries = read_manifest(manifest)
    for entry in entries:
        if not entry.label:
            raise InputError(f"{manifest}: {entry.path.name} has no label; write healthy, or the fault's name")
    return entries


def plan_split(entries: Sequence[Entry], training_manifest: Path | None = None) -> Split:
    """Train on a manifest of its own and test on all the entries or, without one, divide the entries by group.

    Raises InputError if they cannot be divided, or if any sample would be both trained and tested on.
    """
    split = Split(read_manifest(training_manifest), list(entries)) if training_manifest else _split_by_group(entries)
    _check_apart(split)
    return split


def chosen_for_test(healthy_groups: Sequence[_Item]) -> Sequence[_Item]:
    """Return every third one, counted back from the last."""
    return healthy_groups[::-_TEST_ONE_IN]


def _split_by_group(entries: Sequence[Entry]) -> Split:
    """Test on all that is faulty, and on some of the healthy groups."""
    healthy = [entry for entry in entries if entry.is_healthy]
    groups = list(dict.fromkeys(_group_of(entry) for entry in healthy))
    if len(groups) < 2:
        raise InputError("one healthy group cannot both train and test; give --train or --model")
    test_groups = chosen_for_test(groups)
    training = [entry for entry in healthy if _group_of(entry) not in test_groups]
    test = [entry for entry in entries if entry not in training]
    return Split(training, test)


def _group_of(entry: Entry) -> str | Path:
    """A recording with no group is a group of its own."""
    return entry.group or entry.path


def _check_apart(split: Split) -> None:
    trained_by_file: dict[Path, list[Entry]] = defaultdict(list)
    for trained in split.training:
        if trained.is_healthy:
            trained_by_file[trained.path.resolve()].append(trained)
    for tested in split.test:
        for trained in trained_by_file[tested.path.resolve()]:
            if tested.from_s < trained.to_s and trained.from_s < tested.to_s:
                raise InputError(f"{tested.path} would be both trained and tested on")
