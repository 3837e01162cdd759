"""Lines that name their values, as in `x = 0.1, y = 0.2` or `Acceleration X: 0.1  Y: 0.2 m/s^2`.

A line's *form* is its text without its values. A program prints only a few forms, so any other is a broken line.
"""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from judder.recordings.columns.names import AXES
from judder.recordings.text.cells import REMARK_MARKS, has_clock_time
from judder.recordings.text.damage import MOST_BROKEN_SHARE
from judder.recordings.units import is_unit

_CLOCK_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d?:\d\d?(?:[.:]\d+)?"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-?(?:nan|inf)\b"
# The digit in acc1, in acc[1] or in m/s^2 is no value.
_VALUE = re.compile(rf"(?<![\w^/.*\[])(?<!s-)({_CLOCK_TIME}|{_NUMBER})")
_LABEL_AND_VALUE = re.compile(r"[^\W\d][\w)\]]*\s*[:=](?P<space>\s*)[-+]?\.?\d")
_EXAMINED_LINES = 40  # at the end of the head, where they are data and not a greeting
_FEWEST_LINES = 3  # of a form
_FEWEST_TITLES = 8  # of one text among the first lines; a message that is printed now and then comes less often
_AROUND_TITLES = " :-=*#"
_BETWEEN_VALUES = ",;|:=()[] "
_UNIT_LIKE = re.compile(r"[^\s,;|:=]+")

Form = tuple[str, ...]  # the texts before, between and after a line's values, in lower case and with single spaces


class Line(NamedTuple):
    """A line, taken apart."""

    form: Form
    texts: list[str]  # of its form, as written
    values: list[str]


class KnownForm(NamedTuple):
    """One of the forms that a program prints."""

    form: Form
    lines: int  # among the first
    names: list[str]  # of its values, with their units
    are_times: list[bool]  # for each value, whether it is a time of day


class LineSplitter:
    """Takes a text's lines apart, in order.

    Where titles such as `Accelerometer:` and `Gyroscope:` take turns, each becomes part of the lines under it.
    """

    def __init__(self, first_lines: list[str]) -> None:
        self._titles = _titles(first_lines)
        self._title = ""

    def split(self, line: str) -> Line:
        """Take the next line apart."""
        parts = _VALUE.split(line)
        if len(parts) == 1 and (text := line.strip()):
            self._title = text.strip(_AROUND_TITLES) if text in self._titles else ""  # a garbled one has no lines
        elif self._titles:
            parts[0] = f"{self._title} {parts[0]}"
        texts = parts[::2]
        return Line(tuple([" ".join(text.lower().split()) for text in texts]), texts, parts[1::2])


def _titles(lines: list[str]) -> set[str]:
    """Return the lines with no value that keep coming back just above a line with one, if there are several."""
    filled = list(filter(None, map(str.strip, lines)))
    counts = Counter(line for line, below in pairwise(filled) if not _VALUE.search(line) and _VALUE.search(below))
    titles = {line for line, count in counts.items() if count >= _FEWEST_TITLES and line.strip(_AROUND_TITLES)}
    return titles if len(titles) > 1 else set()


def has_labels(lines: list[str]) -> bool:
    """Say whether a text's first lines name their values. A single label before a tab is a table's column."""
    if _titles(lines):
        return True
    numbered = [line for line in lines if _VALUE.search(line) and not line.startswith(REMARK_MARKS)][-_EXAMINED_LINES:]
    labelled = 0
    for line in numbered:
        spaces = _LABEL_AND_VALUE.findall(line)
        labelled += len(spaces) > 1 or any("\t" not in space for space in spaces)
    has_header = any(not _VALUE.search(line) and len(re.findall("[,;\t]", line)) > 1 for line in lines[:1])
    return labelled > len(numbered) / 2 and not (has_header and _have_bare_values(numbered))


def find_forms(lines: list[str]) -> list[KnownForm]:
    """Return the forms that the first lines often have, in the order in which they come."""
    split_lines = [line for line in map(LineSplitter(lines).split, lines) if line.values]
    counts = Counter(line.form for line in split_lines)
    examples = {line.form: line for line in split_lines}
    fewest_lines = max(_FEWEST_LINES, MOST_BROKEN_SHARE * max(counts.values()))
    return [
        KnownForm(form, count, _names(examples[form].texts), list(map(has_clock_time, examples[form].values)))
        for form, count in counts.items()
        if count >= fewest_lines
    ]


def _have_bare_values(lines: list[str]) -> bool:
    """Say whether most values have no label, as in a table with one column of notes such as `gain=2`."""
    labels = sum(len(_LABEL_AND_VALUE.findall(line)) for line in lines)
    return sum(len(_VALUE.findall(line)) for line in lines) > 2 * labels


def _names(texts: list[str]) -> list[str]:
    """Name each value by the texts around it. What `Accel X: 1, Y: 2` says before X holds for Y too."""
    names: list[str] = []
    subject = ""
    for before, after in pairwise(" ".join(text.split()) for text in texts):
        label = before.removeprefix(_leading_unit(before) if names else "").strip(_BETWEEN_VALUES)
        label = _closed(label)
        *first_words, last_word = label.replace(":", " ").split() or [""]
        if last_word.casefold() not in AXES:
            subject = ""
        elif first_words:
            subject = " ".join(first_words)
        elif subject:
            label = f"{subject} {last_word}"
        unit = _leading_unit(after)
        names.append(f"{label} [{unit}]" if unit and label else label)
    return _with_vectors_numbered(names)


def _closed(label: str) -> str:
    """Put back the bracket that ended a label such as `x (g)`."""
    for opening, closing in "()", "[]":
        if label.count(opening) > label.count(closing):
            label += closing
    return label


def _leading_unit(text: str) -> str:
    """Return the unit with which a text starts, if that is not the label of the next value."""
    word = _UNIT_LIKE.match(text)
    if not word or text[word.end() :].lstrip().startswith((":", "=")):
        return ""
    is_set_apart = word.end() == len(text) or text[word.end()] in ",;|"
    return word[0] if is_unit(word[0]) or is_set_apart else ""


def _with_vectors_numbered(names: list[str]) -> list[str]:
    """Values that follow one label, as in `Accel: 1, 2, 3`, become its elements."""
    numbered = list(names)
    first = 0
    for place, name in enumerate(names):
        if name:
            first = place
        elif names[first]:
            numbered[first] = f"{names[first]}[0]"
            numbered[place] = f"{names[first]}[{place - first}]"
    return numbered
