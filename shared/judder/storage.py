"""A folder or an S3 prefix, in which a file appears whole or not at all."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyarrow import ArrowInvalid, Buffer, fs

from judder.errors import InputError, UnavailableError
from judder.units import NS_PER_S

_CREDENTIALS = re.compile(r"(?<=://)\S*@")  # up to the last @, since a key may hold a slash
_HIDDEN_PREFIX = "."  # of a file that is still being written; listings leave it out


def without_credentials(text: str) -> str:
    """Take the user and the password out of each address in a text."""
    return _CREDENTIALS.sub("", text)


class Store:
    """Files under one root. Their names are relative to it, and use `/`.

    A missing file raises a `FileNotFoundError`, and any other trouble an `UnavailableError`.

    Attributes:
        url: The address for messages: with no credentials and no options.
        identity: A text that is the same for one store, from whatever working folder it is opened.
    """

    def __init__(self, url: str) -> None:
        """`url` is a folder, which need not exist yet, or an s3:// address. Anything else raises an `InputError`."""
        self.url, _, _ = without_credentials(url).partition("?")
        self._is_local = "://" not in url
        if not self._is_local and not url.startswith("s3://"):
            raise InputError(f"{self.url} is neither a folder nor an s3:// address")

        location = Path(url).absolute() if self._is_local else url
        try:
            with self._translating_errors():
                self._file_system, root = fs.FileSystem.from_uri(location)
        except ArrowInvalid as error:
            # Arrow's message quotes the address, credentials and all.
            cause = "it is not a valid address; give credentials in the AWS_* variables" if "@" in url else error
            raise InputError(f"cannot use {self.url}: {cause}") from None
        self._root = root.rstrip("/")
        self.identity = self._root if self._is_local else without_credentials(url)

    def read(self, name: str) -> bytes:
        """Return the whole of a file."""
        with self._translating_errors(), self._file_system.open_input_file(self._path(name)) as file:
            return bytes(file.read())

    def write(self, name: str, data: bytes | Buffer) -> None:
        """Create or replace a file, with any folders above it. Return once the bytes would survive a power cut."""
        with self._translating_errors():
            if self._is_local:
                _write_durably(Path(self._root, name), data)
            else:
                with self._file_system.open_output_stream(self._path(name), compression=None) as file:
                    file.write(data)

    def exists(self) -> bool:
        """Say whether the root exists. On S3, a prefix exists once it holds a file."""
        with self._translating_errors():
            return bool(self._file_system.get_file_info(self._root).type != fs.FileType.NotFound)

    def names(self, folder: str) -> list[str]:
        """List a folder's files and folders, sorted. A missing folder has none."""
        return list(self.changed_s(folder))

    def changed_s(self, folder: str) -> dict[str, float]:
        """Like `names`, with the Unix time at which each was written. That is 0 where the store keeps none."""
        with self._translating_errors():
            entries = self._file_system.get_file_info(fs.FileSelector(self._path(folder), allow_not_found=True))
        visible = [entry for entry in entries if not entry.base_name.startswith(_HIDDEN_PREFIX)]
        visible.sort(key=lambda entry: entry.path)
        return {entry.base_name: float(entry.mtime_ns or 0) / NS_PER_S for entry in visible}

    def delete(self, name: str) -> None:
        """Delete a file. Its folder stays, even if it is then empty."""
        with self._translating_errors():
            self._file_system.delete_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except OSError as error:
            raise UnavailableError(f"cannot use {self.url}: {error}") from error


def _write_durably(path: Path, data: bytes | Buffer) -> None:
    """Write under a hidden name and then rename, so that no reader and no crash sees a part of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(_HIDDEN_PREFIX + uuid.uuid4().hex)
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    """A new name is part of its folder, and is durable only once the folder is."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
