"""Errors whose text is meant for the user: one line that names the cause."""


class InputError(ValueError):
    """Bad usage or bad input."""


class UnavailableError(RuntimeError):
    """A server that judder depends on does not answer. Trying again later may work."""
