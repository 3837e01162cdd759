"""Finds the recordings in a folder."""

from contextlib import suppress
from pathlib import Path

from judder.errors import InputError
from judder.recordings.file_errors import text_of_path
from judder.recordings.formats import FORMATS, ending_of, format_by_content, format_by_name
from judder.recordings.text.blocks import opened

_OWN_TABLE_ENDINGS = (".segments.csv", ".anomalies.csv")  # judder writes these tables beside its recordings
_HIDDEN_PREFIXES = (".", "~$")  # the second marks the lock file of an open workbook
_JSON_HEAD_BYTES = 4096  # within which an Edge Impulse file, unlike a file of settings, has its interval
_EDGE_IMPULSE_MARK = b'"interval_ms"'


def find_recordings(path: str) -> list[str]:
    """Return the path itself or, for a folder, the recordings anywhere below it, sorted.

    Each result starts with `path` as it was typed. Raises an `InputError` for a folder with no recording.
    """
    folder = Path(path)
    if not folder.is_dir():
        return [path]
    files = [file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file()]
    recordings = [f"{path.rstrip('/')}/{file}" for file in files if _is_listed(file) and _is_recording(folder / file)]
    if not recordings:
        endings = " ".join(ending for known in FORMATS for ending in known.endings)
        raise InputError(f"{text_of_path(path)}: the folder holds no recording; the usual endings are {endings}")
    return recordings


def _is_listed(relative_path: Path) -> bool:
    is_hidden = any(part.startswith(_HIDDEN_PREFIXES) for part in relative_path.parts)
    return not is_hidden and not relative_path.name.endswith(_OWN_TABLE_ENDINGS)


def _is_recording(path: Path) -> bool:
    """Endings such as .log and .json are also those of much else, so the content decides for them."""
    ending = ending_of(path)
    if format_by_name(path) and ending != ".json":
        return True
    if not ending and any(map(str.isdigit, path.name)):
        return True  # it is numbered or dated, as a README is not; if it is damaged, that must be said
    with suppress(OSError):
        if ending == ".json":
            with opened(path) as stream:
                return _EDGE_IMPULSE_MARK in stream.read(_JSON_HEAD_BYTES)
        if ending == ".log":
            return (found := format_by_content(path)) is not None and found.module == "dataflash"
        if not ending:
            from judder.recordings.formats.unknown import is_plain_table

            return format_by_content(path) is not None or is_plain_table(path)
    return False
