"""Units as people spell them."""

import re
import unicodedata

from judder.units import GRAVITY_MS2

ACCELERATION_UNITS = {"m/s2": 1.0, "g": GRAVITY_MS2, "mg": GRAVITY_MS2 / 1000, "cm/s2": 0.01, "mm/s2": 0.001}
ACCELERATION_UNITS |= {"ft/s2": 0.3048, "in/s2": 0.0254}
TIME_UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1, "min": 60 * 10**9}
_SPELLINGS = {
    r"(m|cm|mm|ft|in)(/(s|sec)(\^|\*\*)?2|/s/s|[ _·*]?s\^?-?2|ss|ps2)": r"\1/s2",
    r"g'?s|g-?force": "g",
    r"sec(ond)?s?": "s",
    r"msec|millis(econds?)?": "ms",
    r"μs|usec|micros(econds?)?": "us",
    r"nsec|nanos(econds?)?": "ns",
    r"minutes?": "min",
}


def canonical(unit: str) -> str:
    """Return the key under which the tables above would list this unit."""
    unit = unicodedata.normalize("NFKC", unit).casefold().replace("−", "-").strip(" []()")
    for pattern, name in _SPELLINGS.items():
        if match := re.fullmatch(pattern, unit):
            return match.expand(name)
    return unit


def is_unit(text: str) -> bool:
    return canonical(text) in ACCELERATION_UNITS or canonical(text) in TIME_UNITS
