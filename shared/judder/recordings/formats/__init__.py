"""One module for each file format, each on the format's own library. Each has `open_table(path, options)`.

A module is imported only when a file needs it, since some of the libraries are slow to load.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table
from judder.recordings.text.blocks import opened

_MARK_BYTES = 1024  # at the start of a file, within which its format shows


class Format(NamedTuple):
    """How to know a file of one format."""

    module: str
    endings: tuple[str, ...]
    mark: bytes | None = None  # a pattern for the file's first bytes; it counts for more than the ending does


_TEXT_START = rb"(\xef\xbb\xbf)?\s*"  # a byte order mark, and blank lines
FORMATS = (
    Format("delimited", (".csv", ".tsv", ".txt")),
    Format("json_document", (".jsonl", ".ndjson", ".json"), _TEXT_START + rb'(\[\s*)?\{\s*"'),
    Format("workbook", (".xlsx", ".xls", ".ods")),
    Format("parquet", (".parquet",), rb"PAR1"),
    Format("wav", (".wav",), rb"(?s)RIFF....WAVE"),
    Format("matlab", (".mat",), rb"MATLAB \d\.\d MAT-file"),
    Format("lvm", (".lvm",), _TEXT_START + rb"LabVIEW Measurement"),
    Format("tdms", (".tdms",), rb"TDSm"),
    Format("uff", (".uff", ".unv", ".uf"), rb"\s* {4}-1 *\r?\n *(15|55|58b?|82|151|164|1858|24\d\d)\s"),
    Format("ulog", (".ulg",), rb"ULog\x01\x12\x35"),
    Format("dataflash", (".bin",), rb"\xa3\x95\x80|" + _TEXT_START + rb"(.*\n){0,5}FMT, ?\d+, ?\d+,"),
)
_UNKNOWN = Format("unknown", ())


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file in the format that its first bytes give, or else its name.

    Raises an `InputError` if the file is not of that format or of none, and a `PermissionError` if it may not be read.
    """
    found = format_by_content(path) or format_by_name(path) or _UNKNOWN
    module = import_module(f"{__name__}.{found.module}")
    try:
        table: Table = module.open_table(path, options)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # each library has its own ways of failing on a damaged file
        raise InputError(f"damaged, cut short, or not a {ending_of(path) or 'text'} file: {error}") from error
    return table


def format_by_content(path: Path) -> Format | None:
    """Return the format whose mark the file starts with, if any."""
    with opened(path) as stream:
        start = stream.read(_MARK_BYTES)
    return next((known for known in FORMATS if known.mark and re.match(known.mark, start)), None)


def format_by_name(path: Path) -> Format | None:
    """Return the format that the file's ending stands for, if any."""
    return next((known for known in FORMATS if ending_of(path) in known.endings), None)


def ending_of(path: Path) -> str:
    """Return the ending in lower case. For a.CSV.gz it is .csv, and a name such as 2004.02.12 has none."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix if re.fullmatch(r"\.[a-z][a-z0-9]*", suffix) else ""
