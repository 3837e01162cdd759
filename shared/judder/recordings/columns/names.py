"""Splits a column's name, such as `Acceleration y (m/s^2)` or `timeUs`, into what it measures and its unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from judder.recordings.table import Heading
from judder.recordings.units import canonical_unit, is_unit

AXES = ("x", "y", "z")

_VECTOR_INDEX = re.compile(r"\[([012])\]")  # as in accel[2], which is the z axis
_FOURTH_ELEMENT = "[3]"  # what has one is no vector in space
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_BEFORE_CAMEL_CASE_UNIT = re.compile(r"(?<=[a-z])(?=Ms$|Us$|Ns$|US$|MS$)")  # as in timeMs
_UNIT_WORD = re.compile(r"[^\s_.,/-]+")
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z\d])(?=[A-Z])")
_G_FORCE = re.compile(r"gf(orce)?[xyz]|[xyz]gforce")  # as phone apps call it; the name implies the unit


@dataclass(frozen=True)
class Column:
    """One column of a table, as its heading describes it."""

    index: int  # from 0
    heading: Heading
    words: tuple[str, ...]  # of the name without its unit, in lower case
    unit: str | None  # as `canonical_unit` spells it. Text in brackets counts even if it is no known unit.

    @property
    def stem(self) -> str:
        """The name without its unit, in lower case, and with letters and digits only."""
        return "".join(self.words)

    @property
    def label(self) -> str:
        """How a message names the column."""
        heading = self.heading
        return f"{heading.name.strip()} [{heading.unit}]" if heading.unit else heading.name.strip()


class _SplitName(NamedTuple):
    quantity: str
    unit: str | None


def parse_columns(headings: Sequence[Heading]) -> list[Column]:
    """Describe each column of a table."""
    long_arrays = {heading.name.partition("[")[0] for heading in headings if _FOURTH_ELEMENT in heading.name}
    columns = []
    for index, heading in enumerate(headings):
        name = heading.meaning or heading.name
        if name.partition("[")[0] in long_arrays:
            name = re.sub(r"\[(\d+)\]", r" \1", name)
        else:
            name = _VECTOR_INDEX.sub(lambda match: f" {AXES[int(match[1])]} ", name)
        quantity, unit = _split_off_unit(name.strip())
        words = words_of(quantity)
        if heading.unit:
            unit = canonical_unit(heading.unit)
        elif _G_FORCE.fullmatch("".join(words)) and not unit:
            unit = "g"
        columns.append(Column(index, heading, words, unit))
    return columns


def words_of(name: str) -> tuple[str, ...]:
    """Split a name at its punctuation and its capitals, as accelX is, into words in lower case."""
    return tuple(word.casefold() for word in _BETWEEN_WORDS.split(name) if word)


def _split_off_unit(name: str) -> _SplitName:
    """A known unit in brackets comes first, then one among the words, and last any other text in brackets."""
    brackets = [match for match in _BRACKETS.finditer(name) if canonical_unit(match[1]) not in AXES]
    for match in reversed(brackets):
        if is_unit(match[1]):
            return _SplitName(name.replace(match[0], " "), canonical_unit(match[1]))
    if is_unit(name):
        return _SplitName("", canonical_unit(name))
    if not brackets:
        return _split_off_unit_words(name)
    quantity, unit = _split_off_unit_words(name.replace(brackets[-1][0], " "))
    return _SplitName(quantity, unit or canonical_unit(brackets[-1][1]))


def _split_off_unit_words(name: str) -> _SplitName:
    """Look for a unit among the words after the first. It may take several, as in accel_x_m_s2, so the longest wins."""
    name = _BEFORE_CAMEL_CASE_UNIT.sub(" ", name)
    words = list(_UNIT_WORD.finditer(name))
    for first in range(1, len(words)):
        start = words[first].start()
        for last_word in reversed(words[first:]):
            end = last_word.end()
            if is_unit(name[start:end]):
                return _SplitName(name[:start] + name[end:], canonical_unit(name[start:end]))
    return _SplitName(name, None)
