"""The options that name an output. Each is checked as the command line is read, so that a slip costs nothing."""

import os
from pathlib import Path
from typing import Annotated

import typer

from judder.errors import InputError

_HTML_STARTS = (b"<!doctype html", b"<html")
_START_BYTES = 64  # enough for either, after a little white space


def _check_report(path: Path | None) -> Path | None:
    """A report may replace a page, such as yesterday's report, and nothing else."""
    if path is None:
        return None
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_START_BYTES).lstrip().lower()
        if start and not start.startswith(_HTML_STARTS):
            raise InputError(f"{path} is not an HTML page, so --report will not replace it")
    _check_writable(path if path.exists() else _existing_folder(path.parent))
    return path


def check_new_file(path: Path | None) -> Path | None:
    """Return the path, or raise an `InputError` if something is there already or its folder cannot take it."""
    if path is not None:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists already, and must be a new file")
        _check_writable(_existing_folder(path.parent))
    return path


def _check_new_recording(path: Path) -> Path:
    if path.suffix != ".parquet":
        raise InputError(f"{path} must be a new file whose name ends in .parquet")
    check_new_file(path)
    return path


def _check_folder(path: Path | None) -> Path | None:
    """The folder, and those above it, will be made if they are missing."""
    if path is not None:
        nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file; --out needs a folder")
        _check_writable(nearest)
    return path


def _check_bundle_folder(path: Path) -> Path:
    """A bundle may replace a bundle, but no other program's files of the same names."""
    from judder_models.bundle import BASELINE, CARD, NETWORK

    _check_folder(path)
    is_a_bundle = (path / CARD).is_file() and b'"trained_on"' in (path / CARD).read_bytes()
    taken = [name for name in (CARD, NETWORK, BASELINE) if (path / name).exists()]
    if taken and not is_a_bundle:
        raise InputError(f"{path / taken[0]} is not part of a bundle, so --out will not replace it")
    return path


def _existing_folder(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"there is no folder {path} to write into")
    return path


def _check_writable(path: Path) -> None:
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} may not be written to")


Report = Annotated[
    Path | None, typer.Option(dir_okay=False, callback=_check_report, help="Also write an HTML report here.")
]
BundleFolder = Annotated[Path, typer.Option(callback=_check_bundle_folder, help="The folder for the new bundle.")]
FiguresFolder = Annotated[
    Path | None, typer.Option(callback=_check_folder, help="A folder for figures.json and plots.")
]
NewRecording = Annotated[Path, typer.Option(callback=_check_new_recording, help="A new .parquet file.")]
NewCatalogue = Annotated[
    Path | None,
    typer.Option(callback=check_new_file, help="Write the catalogue to this new CSV, for train --manifest."),
]
