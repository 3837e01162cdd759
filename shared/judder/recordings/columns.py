"""Which column is what: from the header, or from --columns."""

import re
from dataclasses import dataclass

from judder.errors import InputError
from judder.recordings.units import ACCELERATION_UNITS, TIME_UNITS, canonical, is_unit

AXES, CONDITIONS = ("x", "y", "z"), ("throttle", "rpm")
_ROLES = ("t", *AXES, *CONDITIONS)
_ACCELERATION = r"(?:acc(?:el(?:eration|erometer)?)?|vib(?:ration)?)"
_OTHER_QUANTITY = re.compile(r"gyr|mag|grav|rot|ang|pos|vel|abs|total|bias|offset|clip|dt$|timestamp")
_TIME = re.compile(r"t|ts|(elapsed|relative|unix|epoch|sample|date)?time(stamp)?(utc)?|(seconds)?elapsed|epoch")


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    stem: str  # lower case, letters and digits only, without the unit
    unit: str | None


def parse_name(index: int, name: str) -> Column:
    stem, unit = re.sub(r"\[([012])\]\s*$", lambda m: " " + AXES[int(m[1])], name.strip()), None
    if bracket := re.search(r"[(\[]([^()\[\]]*)[)\]]", stem):
        if canonical(bracket[1]) not in AXES:
            stem, unit = stem.replace(bracket[0], " "), canonical(bracket[1])
    elif is_unit(stem):
        stem, unit = "", canonical(stem)
    else:
        words = list(re.finditer(r"[^\s_.,/-]+", re.sub(r"(?<=[a-z])(?=Ms$|Us$|Ns$|US$)", " ", stem)))
        spans = ((a, b) for i, a in enumerate(words) if i for b in reversed(words[i:]))
        for text, start, end in ((a.string, a.start(), b.end()) for a, b in spans):
            if is_unit(text[start:end]):
                stem, unit = text[:start] + text[end:], canonical(text[start:end])
                break
    return Column(index, name.strip(), re.sub(r"[\W_]", "", stem.casefold()), unit)


def assign_roles(names: list[str], spec: str | None) -> dict[str, Column]:
    """Return the column for each role that has one: `t`, `x`, `y`, `z`, `throttle` and `rpm`."""
    columns = [parse_name(index, name) for index, name in enumerate(names)]
    roles = _from_spec(columns, spec) if spec else _from_header(columns)
    if not roles.keys() & AXES:
        found = f"none of the columns {_listed(columns)} names an axis" if any(names) else "there is no header"
        raise InputError(f"{found}; give --columns, in order as t,x,y,z (_ skips one) or by name as x=NAME")
    return roles


def _listed(columns: list[Column]) -> str:
    return ", ".join(repr(column.name[:40]) for column in columns[:12]) + (", ..." if len(columns) > 12 else "")


def _fit(column: Column, role: str) -> int:
    """How sure it is that the column plays this role; 0 for not at all."""
    stem = column.stem
    if role == "t":
        return 2 * bool(_TIME.fullmatch(stem)) + (column.unit in TIME_UNITS)
    if role in CONDITIONS:
        return 2 if role in (stem, column.unit) else int(role in stem)
    if _OTHER_QUANTITY.search(stem):
        return 0
    if re.fullmatch(rf".*{_ACCELERATION}\d*(axis)?{role}(axis)?\d*|{role}(axis)?{_ACCELERATION}\d*|a{role}", stem):
        return 2 if re.match("lin|user", stem) else 3
    in_unit = column.unit in ACCELERATION_UNITS and re.search(rf"(\b|_){role}(\b|_)", column.name.casefold())
    return int(bool(in_unit or re.fullmatch(rf"(axis)?{role}(axis)?", stem)))


def _best(columns: list[Column], role: str) -> Column | None:
    fits = [_fit(column, role) for column in columns]
    best = [column for column, fit in zip(columns, fits, strict=True) if fit and fit == max(fits)]
    if len(best) > 1 and role != "t":
        raise InputError(f"the columns {_listed(best)} could each be {role}; choose with --columns {role}=NAME,...")
    return best[0] if best else None


def _from_header(columns: list[Column]) -> dict[str, Column]:
    roles = {role: column for role in _ROLES if (column := _best(columns, role))}
    if not roles.keys() & AXES:
        # Channels that name no direction are taken in order.
        channels = [c for c in columns if c.unit in ACCELERATION_UNITS or re.fullmatch(_ACCELERATION, c.stem)]
        if len(channels) <= len(AXES):
            roles |= dict(zip(AXES, channels, strict=False))
    return roles


def _from_spec(columns: list[Column], spec: str) -> dict[str, Column]:
    items = [item.strip() for item in spec.split(",")]
    by_name = {column.name.casefold(): column for column in reversed(columns)}
    roles: dict[str, Column] = {}
    if all(item in (*_ROLES, "_") for item in items) and not all(item in by_name for item in items):
        if len(items) > len(columns):
            raise InputError(f"--columns names {len(items)} columns, and the file has {len(columns)}")
        pairs = [(item, column) for item, column in zip(items, columns, strict=False) if item != "_"]
    else:
        pairs, spare_axes = [], iter(AXES)
        for item in items:
            role, _, name = item.rpartition("=")
            if (column := by_name.get(name.strip().casefold())) is None:
                raise InputError(f"there is no column {name!r}; the file has {_listed(columns)}")
            pairs.append((role or next((r for r in _ROLES if _fit(column, r)), None) or next(spare_axes, "?"), column))
        others = [column for column in columns if all(column is not taken for _, taken in pairs)]
        unnamed = [role for role in ("t", *CONDITIONS) if role not in dict(pairs)]
        roles = {role: column for role in unnamed if (column := _best(others, role))}
    if len(dict(pairs)) < len(pairs) or dict(pairs).keys() - _ROLES:
        raise InputError(f"--columns takes each of {', '.join(_ROLES)} at most once, not {spec!r}")
    return roles | dict(pairs)
