"""Messages as rows about a file, which has a name and a start, but no sensor and no Unix time."""

from typing import Any

import msgspec

_TIMES = ("start", "opened", "end")  # each is a field in `_ns` that becomes one in `_s`


def file_row(message: msgspec.Struct, source: str, origin_ns: int) -> dict[str, Any]:
    """Return a message's fields, with `source` for its sensor and with seconds from `origin_ns` for its times."""
    fields = msgspec.structs.asdict(message)
    del fields["sensor"]
    row: dict[str, Any] = {}
    if tag := message.__struct_config__.tag:
        row["type"] = tag
    for name in _TIMES:
        if f"{name}_ns" in fields:
            row[f"{name}_s"] = _seconds_after(origin_ns, fields.pop(f"{name}_ns"))
    row["source"] = source
    return row | fields


def _seconds_after(origin_ns: int, unix_ns: int | None) -> float | None:
    if unix_ns is None:
        return None
    return round(max(0, unix_ns - origin_ns) / 1e9, 6)
