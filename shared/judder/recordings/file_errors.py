"""How the readers word their errors, and name their files."""

import os
from collections.abc import Sequence

from judder.errors import InputError

_MOST_QUOTED_CHARACTERS = 40  # enough to find the text in the file, and few enough for a message of one line
_MOST_LISTED_NAMES = 12  # in a message, which must stay one readable line


def named_error(file_name: str, error: Exception) -> InputError:
    """Return an `InputError` that gives a file's name and then the cause. A kind of `InputError` keeps its class."""
    cause = getattr(error, "strerror", None) or error  # the full text of an `OSError` would repeat the name
    error_class = type(error) if isinstance(error, InputError) else InputError
    return error_class(f"{file_name}: {cause}")


def quoted(text: str) -> str:
    """Return text from a file as a message quotes it: shortened, and with control characters escaped."""
    return repr(text[:_MOST_QUOTED_CHARACTERS])


def listed(names: Sequence[str]) -> str:
    """Return the first few of these names from a file, each quoted, and how many more there are."""
    text = ", ".join(map(quoted, names[:_MOST_LISTED_NAMES]))
    unlisted = len(names) - _MOST_LISTED_NAMES
    return f"{text} and {unlisted} more" if unlisted > 0 else text


def text_of_path(path: str | os.PathLike[str]) -> str:
    """Return a path as text that can be stored and printed. A byte that is not UTF-8 becomes an escape, as in \\xe9."""
    return os.fsencode(path).decode(errors="backslashreplace")
