"""Finds the sample rate among the single numbers that a file holds beside its samples."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from judder.errors import InputError
from judder.recordings.columns.names import parse_columns, words_of
from judder.recordings.file_errors import listed
from judder.recordings.table import headings_of
from judder.recordings.units import TIME_UNITS_NS
from judder.units import NS_PER_S

_SURE_RATE = re.compile(r"(fs|sr|sf|sps|odr|fsamp(le)?|srate|samp(le|ling)?(rate|freq(uency)?))(hz)?|ratehz")
_POSSIBLE_RATE = re.compile(r"(rate|freq(uency)?)(hz)?|hz")  # which may as well be a shaft's, or a shaker's
_STEP = re.compile(r"dt|interval|(sampl(e|ing))(interval|period)")
_LEAST_POSSIBLE_HZ = 100  # shafts turn slower than this, and few recordings of vibration are sampled slower
_HZ_PER_KHZ = 1000
_SAME_RATE_SHARE = 0.001  # allows for a step that is stored with few digits
_RATE_DECIMALS = 6  # enough for any real rate, and few enough to undo the float error of 1 / step


class StatedRate(NamedTuple):
    """A sample rate, and the number that gave it."""

    name: str
    rate_hz: float


def rate_of_step(step_s: float) -> float:
    """Return the rate, in Hz, of samples that lie this far apart."""
    return round(1 / step_s, _RATE_DECIMALS)


def find_own_rate(channel: str, numbers: Mapping[str, float]) -> StatedRate | None:
    """Return a rate that is named after a channel, as fs_acc is after acc, or after acc_x."""
    own_words = set(words_of(channel))
    qualified = {name: words_of(name) for name in numbers if own_words & set(words_of(name))}
    return find_stated_rate(
        {"_".join(word for word in words if word not in own_words): numbers[name] for name, words in qualified.items()}
    )


def find_stated_rate(numbers: Mapping[str, float], *, only_sure: bool = False) -> StatedRate | None:
    """Go by a name that is sure, or else by one that may be. Raises an `InputError` if two such names disagree."""
    sure = []
    possible = []
    for column in parse_columns(headings_of(numbers)):
        name = column.heading.name
        value = numbers[name]
        if not 0 < value < math.inf:
            continue
        if _SURE_RATE.fullmatch(column.stem):
            sure.append(StatedRate(name, value * _HZ_PER_KHZ if column.unit == "khz" else value))
        elif _STEP.fullmatch(column.stem) and (column.unit in TIME_UNITS_NS or value < 1 / _LEAST_POSSIBLE_HZ):
            step_s = value * TIME_UNITS_NS.get(column.unit or "", NS_PER_S) / NS_PER_S
            possible.append(StatedRate(name, rate_of_step(step_s)))
        elif _POSSIBLE_RATE.fullmatch(column.stem) and value >= _LEAST_POSSIBLE_HZ:
            possible.append(StatedRate(name, value))

    found = sure if sure or only_sure else possible
    if any(not math.isclose(other.rate_hz, found[0].rate_hz, rel_tol=_SAME_RATE_SHARE) for other in found):
        names = listed([other.name for other in found])
        raise InputError(f"{names} could each give the sample rate, and they differ; give it with --rate")
    return found[0] if found else None
