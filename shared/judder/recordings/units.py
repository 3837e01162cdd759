"""Units as people spell them."""

import re
import unicodedata

from judder.units import GRAVITY_MS2, MINUTE_NS, NS_PER_MS, NS_PER_S, NS_PER_US

# Each unit of acceleration, with its size in m/s².
ACCELERATION_UNITS_MS2 = {
    "m/s2": 1.0,
    "g": GRAVITY_MS2,
    "mg": GRAVITY_MS2 / 1000,
    "cm/s2": 0.01,
    "mm/s2": 0.001,
    "ft/s2": 0.3048,
    "in/s2": 0.0254,
}
# Each unit of time, with its size in ns.
TIME_UNITS_NS = {
    "s": NS_PER_S,
    "ms": NS_PER_MS,
    "us": NS_PER_US,
    "ns": 1,
    "min": MINUTE_NS,
}
# Patterns for the other spellings, in lower case, each with the key that it stands for.
_SPELLINGS = {
    # Such as m/s^2, m/sec**2, m/s/s, m s-2, ms2, mss and mps2.
    r"(m|cm|mm|ft|in)(/(s|sec)(\^|\*\*)?2|/s/s|[ _·*]?s\^?-?2|ss|ps2)": r"\1/s2",
    r"g'?s|g-?force": "g",
    r"sec(ond)?s?": "s",
    r"msec|millis(econds?)?": "ms",
    r"μs|usec|micros(econds?)?": "us",
    r"nsec|nanos(econds?)?": "ns",
    r"minutes?": "min",
}
# Of velocity, displacement, rotation, magnetism and force. Not volts or counts, which --scale can convert.
_OTHER_QUANTITIES = re.compile(r"(m|cm|mm|[uμ]m|in|deg|°|rad)(/s(ec)?)?|ips|mils?|dps|[uμmn]?t|gauss|k?n|lbf")


def canonical_unit(text: str) -> str:
    """Return the key under which the tables above list a unit. Any other text comes back tidied and in lower case."""
    unit = unicodedata.normalize("NFKC", text).casefold()
    unit = unit.replace("−", "-").strip(" []()")
    for pattern, key in _SPELLINGS.items():
        if match := re.fullmatch(pattern, unit):
            return match.expand(key)
    return unit


def is_unit(text: str) -> bool:
    """Say whether the text is a known unit of acceleration or of time, in any spelling."""
    unit = canonical_unit(text)
    return unit in ACCELERATION_UNITS_MS2 or unit in TIME_UNITS_NS


def is_other_quantity(unit: str) -> bool:
    """Say whether a unit, as `canonical_unit` spells it, is that of something which is not acceleration."""
    return bool(_OTHER_QUANTITIES.fullmatch(unit))
