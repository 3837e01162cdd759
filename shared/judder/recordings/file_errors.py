"""How the readers word their errors."""

from judder.errors import InputError

_MOST_QUOTED_CHARACTERS = 40  # enough to find the text in the file, and few enough for a message of one line


def named_error(file_name: str, error: Exception) -> InputError:
    """Return an `InputError` that gives a file's name and then the cause. A kind of `InputError` keeps its class."""
    cause = getattr(error, "strerror", None) or error  # the full text of an `OSError` would repeat the name
    error_class = type(error) if isinstance(error, InputError) else InputError
    return error_class(f"{file_name}: {cause}")


def quoted(text: str) -> str:
    """Return text from a file as a message quotes it: shortened, and with control characters escaped."""
    return repr(text[:_MOST_QUOTED_CHARACTERS])
