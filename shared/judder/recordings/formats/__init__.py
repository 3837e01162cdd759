"""One module for each file format, each on the format's own library. Each has `open_table(path, options)`.

A module is imported only when a file needs it, since some of the libraries are slow to load.
"""

from importlib import import_module
from pathlib import Path

from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_TEXT_MODULE = "delimited"
_MODULE_BY_SUFFIX = {
    ".csv": _TEXT_MODULE,
    ".tsv": _TEXT_MODULE,
    ".txt": _TEXT_MODULE,
    ".jsonl": "json_lines",
    ".ndjson": "json_lines",
    ".xlsx": "workbook",
    ".xls": "workbook",
    ".ods": "workbook",
    ".parquet": "parquet",
    ".wav": "wav",
    ".mat": "matlab",
    ".lvm": "lvm",
    ".tdms": "tdms",
    ".ulg": "ulog",
    ".bin": "dataflash",
}
_OWN_TABLE_ENDINGS = (".segments.csv", ".anomalies.csv")  # judder writes these tables beside its recordings
_HIDDEN_PREFIXES = (".", "~$")  # the second marks the lock file of an open workbook


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a file in the format that its name gives. A name with no known ending is taken for a text table.

    Raises an `InputError` if the file is not of that format, and a `PermissionError` if it may not be read.
    """
    suffix = _format_suffix(path)
    module_name = _MODULE_BY_SUFFIX.get(suffix, _TEXT_MODULE)
    module = import_module(f"{__name__}.{module_name}")
    try:
        table: Table = module.open_table(path, options)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # each library has its own ways of failing on a damaged file
        raise InputError(f"damaged, cut short, or not a {suffix or 'text'} file: {error}") from error
    return table


def find_recordings(path: str) -> list[str]:
    """Return the path itself or, for a folder, the recordings anywhere below it, sorted.

    Each result starts with `path` as it was typed. Raises an `InputError` for a folder with no recording.
    """
    folder = Path(path)
    if not folder.is_dir():
        return [path]
    files = [file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file()]
    recordings = [f"{path.rstrip('/')}/{file}" for file in files if _is_recording(file)]
    if not recordings:
        raise InputError(f"{path}: the folder holds no file that ends in {' '.join(_MODULE_BY_SUFFIX)}")
    return recordings


def _is_recording(relative_path: Path) -> bool:
    is_hidden = any(part.startswith(_HIDDEN_PREFIXES) for part in relative_path.parts)
    is_own_table = relative_path.name.endswith(_OWN_TABLE_ENDINGS)
    return _format_suffix(relative_path) in _MODULE_BY_SUFFIX and not is_hidden and not is_own_table


def _format_suffix(path: Path) -> str:
    """Return the ending that names the format, in lower case. For a.CSV.gz it is .csv."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
