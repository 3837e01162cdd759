"""One module for each file format, each on the format's own library. Each has `open_table(path, options)`."""

from importlib import import_module
from pathlib import Path

from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_MODULES = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json_lines"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "workbook"),
    ".parquet": "parquet",
    ".wav": "wav",
    ".mat": "matlab",
    ".lvm": "lvm",
    ".tdms": "tdms",
    ".ulg": "ulog",
    ".bin": "dataflash",
}
_OWN_TABLES = (".segments.csv", ".anomalies.csv")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_table(path: Path, options: ReadOptions) -> Table:
    """A name with no known ending is taken for a text table."""
    module = import_module(f"{__name__}.{_MODULES.get(_suffix(path), 'delimited')}")
    try:
        table: Table = module.open_table(path, options)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # each library has its own ways of failing on a damaged file
        raise InputError(f"damaged, cut short, or not a {_suffix(path) or 'text'} file: {error}") from error
    return table


def find_recordings(path: str) -> list[str]:
    """Return the path itself or, for a folder, the recordings anywhere below it."""
    if not Path(path).is_dir():
        return [path]
    files = (file for file in sorted(Path(path).rglob("*")) if file.is_file() and _suffix(file) in _MODULES)
    inner = [file.relative_to(path) for file in files if not file.name.endswith(_OWN_TABLES)]
    if found := [
        f"{path.rstrip('/')}/{file}" for file in inner if not any(p.startswith((".", "~$")) for p in file.parts)
    ]:
        return found
    raise InputError(f"{path}: the folder holds no file that ends in {' '.join(_MODULES)}")
