"""Errors whose text is meant for the user: one line that names the cause.

There is one class for each thing that a caller can do about an error.
"""


class InputError(ValueError):
    """Bad usage or bad input. The same call will fail again, so the caller must change it or set the input aside."""


class TooLargeError(InputError):
    """The input is past a stated limit. Send it in smaller parts."""


class TooLittleDataError(InputError):
    """The data is sound, but too short to learn from. Record more, or try again once more is archived."""


class DamagedDataError(InputError):
    """Something that judder stored fails its checks. Restore it, or go on without it."""


class NewerFormatError(InputError):
    """A later release wrote this. Upgrade judder, and do not overwrite the data."""


class UnavailableError(RuntimeError):
    """A server that judder depends on does not answer. Trying again later may work."""
