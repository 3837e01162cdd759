"""Writes simulated PX4 and ArduPilot logs, byte by byte."""

import struct

import numpy as np

_ULOG_TYPES = {"u": "uint64_t", "i": "int32_t", "f": "float"}
_ULOG_DTYPES = {"u": "<u8", "i": "<i4", "f": "<f4"}


def write_ulog(path, topics, parameters=(), uuid=None):
    """Each topic is a dict of fields, with `(messages,)` or `(messages, elements)` values. `timestamp` is in µs."""

    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    def keyed(kind, key, value):
        return message(kind, bytes([len(key)]) + key.encode() + value)

    definitions = [keyed("I", f"char[{len(uuid)}] sys_uuid", uuid.encode())] if uuid else []
    definitions += [keyed("P", f"float {name}", struct.pack("<f", value)) for name, value in dict(parameters).items()]
    data = []
    for number, (topic, fields) in enumerate(topics.items()):
        arrays = {name: np.asarray(values) for name, values in fields.items()}
        kinds = {name: "u" if "time" in name else array.dtype.kind for name, array in arrays.items()}
        sizes = {name: f"[{array.shape[1]}]" if array.ndim == 2 else "" for name, array in arrays.items()}
        layout = "".join(f"{_ULOG_TYPES[kinds[name]]}{sizes[name]} {name};" for name in arrays)
        definitions.append(message("F", f"{topic}:{layout}".encode()))
        data.append(message("A", struct.pack("<BH", 0, number) + topic.encode()))
        for row in range(len(arrays["timestamp"])):
            values = b"".join(
                np.asarray(array[row], _ULOG_DTYPES[kinds[name]]).tobytes() for name, array in arrays.items()
            )
            data.append(message("D", struct.pack("<H", number) + values))
    path.write_bytes(b"".join([b"ULog\x01\x125\x01", bytes(8), *definitions, *data]))
    return path


_LAYOUTS = {"Q": "Q", "f": "f", "Z": "64s", "a": "32h"}


def _letter(value):
    return {str: "Z", float: "f", int: "Q", list: "a"}[type(value)]


def write_dataflash(path, messages):
    """Each message is its name and a dict of its fields. A name that ends in .log makes a text log."""
    is_text = path.suffix == ".log"
    parts = [b"FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\r\n"] if is_text else []
    kinds = {}
    for name, fields in messages:
        if name not in kinds:
            letters = "".join(map(_letter, fields.values()))
            layout = "<" + "".join(_LAYOUTS[letter] for letter in letters)
            kinds[name] = len(kinds) + 1, layout
            facts = len(kinds), 3 + struct.calcsize(layout), name, letters, ",".join(fields)
            parts.append(_text_line("FMT", facts) if is_text else _packed(128, "<BB4s16s64s", facts))
        parts.append(_text_line(name, fields.values()) if is_text else _packed(*kinds[name], fields.values()))
    path.write_bytes(b"".join(parts))
    return path


def _text_line(name, values):
    return (", ".join([name, *(str(value).replace(", ", " ") for value in values)]) + "\r\n").encode()


def _packed(kind, layout, values):
    flat = []
    for value in values:
        flat += value if isinstance(value, list) else [value.encode() if isinstance(value, str) else value]
    return b"\xa3\x95" + bytes([kind]) + struct.pack(layout, *flat)
