"""Splits a column's name, such as `Acceleration y (m/s^2)` or `timeUs`, into what it measures and its unit."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from judder.recordings.units import canonical_unit, is_unit

AXES = ("x", "y", "z")

_VECTOR_INDEX = re.compile(r"\[([012])\]\s*$")  # as in accel[2], which is the z axis
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_BEFORE_CAMEL_CASE_UNIT = re.compile(r"(?<=[a-z])(?=Ms$|Us$|Ns$|US$)")  # as in timeMs
_WORD = re.compile(r"[^\s_.,/-]+")
_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]")


@dataclass(frozen=True)
class Column:
    """One column of a table, as its header describes it."""

    index: int  # from 0
    name: str  # as written; empty if the file has no header
    stem: str  # the name without its unit, in lower case, and with letters and digits only
    unit: str | None  # as `canonical_unit` spells it. Text in brackets counts even if it is no known unit.


class _SplitName(NamedTuple):
    quantity: str
    unit: str | None


def parse_column(index: int, name: str) -> Column:
    """Describe the column that has this place and this name in the header."""
    name = name.strip()
    with_axis_letter = _VECTOR_INDEX.sub(lambda match: " " + AXES[int(match[1])], name)
    quantity, unit = _split_off_unit(with_axis_letter)
    stem = _NOT_LETTER_OR_DIGIT.sub("", quantity.casefold())
    return Column(index, name, stem, unit)


def _split_off_unit(name: str) -> _SplitName:
    if brackets := _BRACKETS.search(name):
        content = canonical_unit(brackets[1])
        if content in AXES:  # as in Acceleration (x)
            return _SplitName(name, None)
        return _SplitName(name.replace(brackets[0], " "), content)
    if is_unit(name):
        return _SplitName("", canonical_unit(name))
    return _split_off_unit_words(name)


def _split_off_unit_words(name: str) -> _SplitName:
    """Look for a unit among the words after the first. It may take several, as in accel_x_m_s2, so the longest wins."""
    name = _BEFORE_CAMEL_CASE_UNIT.sub(" ", name)
    words = list(_WORD.finditer(name))
    for first in range(1, len(words)):
        start = words[first].start()
        for last_word in reversed(words[first:]):
            end = last_word.end()
            if is_unit(name[start:end]):
                return _SplitName(name[:start] + name[end:], canonical_unit(name[start:end]))
    return _SplitName(name, None)
