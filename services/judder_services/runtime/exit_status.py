"""How a judder process ends. Users' scripts rely on these numbers."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """Where several apply to a command's recordings, an alarm comes first, then bad input, then a look."""

    OK = 0
    ALARM = 1
    BAD_INPUT = 2
    FAILURE = 3
    NEEDS_A_LOOK = 4
