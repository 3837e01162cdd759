"""The facts that the lines above a table state, as in `# Sample rate: 500 Hz` or `Units,g`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from judder.errors import InputError
from judder.recordings.stated_rate import find_stated_rate
from judder.recordings.units import ACCELERATION_UNITS_MS2, canonical_unit

_FACT = re.compile(r"\W*(?P<name>[^\W\d][^:=,;\t]*?)[\"\s]*[:=,;\t][\"\s]*(?P<value>.*?)[\"\s,;]*")
_RATE = re.compile(r"(?i)(?P<number>\d+(\.\d+)?)[\s,;]*(?P<unit>k?hz|sps)?")
_UNIT_NAME = re.compile(r"(?i)((y|accel(eration)?)[ _-]?)?units?")


class Facts(NamedTuple):
    """Each is None unless it is stated once, and plainly."""

    rate_hz: float | None
    unit: str | None


def read_facts(lines: Iterable[str]) -> Facts:
    """Examine the lines above a table."""
    rates = {}
    units = set()
    for fact in filter(None, map(_FACT.fullmatch, lines)):
        if rate := _RATE.fullmatch(fact["value"]):
            name = f"{fact['name']} ({rate['unit']})" if rate["unit"] else fact["name"]
            rates[name] = float(rate["number"])
        elif _UNIT_NAME.fullmatch(fact["name"]):
            units.add(canonical_unit(fact["value"]))
    stated = None
    with suppress(InputError):  # two rates disagree, so neither counts
        stated = find_stated_rate(rates, only_sure=True)
    is_one_unit = len(units) == 1 and units <= ACCELERATION_UNITS_MS2.keys()
    return Facts(stated.rate_hz if stated else None, units.pop() if is_one_unit else None)
