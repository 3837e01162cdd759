"""Finds the sensor that --select names."""

from collections.abc import Sequence

from judder.errors import InputError
from judder.recordings.columns.names import words_of
from judder.recordings.file_errors import listed


def find_selected(names: Sequence[str], wanted: str) -> str | None:
    """Return the name that is meant: the same one, or else the only one with these words, or with these letters.

    Case and punctuation count only to tell names apart. Raises an `InputError` if several fit.
    """
    wanted_words = words_of(wanted)
    wanted_letters = "".join(wanted_words)
    # A number must match whole, or 1 would pick 12.
    may_be_a_part = bool(wanted_letters) and not wanted_letters[-1].isdigit()
    from_strict_to_loose = (
        [name for name in names if name == wanted],
        [name for name in names if "".join(words_of(name)) == wanted_letters],
        [name for name in names if wanted_words and set(wanted_words) <= set(words_of(name))],
        [name for name in names if may_be_a_part and wanted_letters in "".join(words_of(name))],
    )
    for fitting in from_strict_to_loose:
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise InputError(f"--select {wanted!r} fits several sensors: {listed(fitting)}")
    return None


def no_such_sensor(wanted: str, names: Sequence[str]) -> InputError:
    """Return the error for a --select that fits none of a file's sensors."""
    found = f"the file has {listed(names)}" if any(names) else "the file has only one, so leave out --select"
    return InputError(f"there is no sensor {wanted!r}; {found}")
