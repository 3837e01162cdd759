"""How a judder process ends. Users' scripts rely on these numbers."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """Where several apply to a command's recordings, an alarm comes first, then bad input, then a look."""

    OK = 0
    ALARM = 1
    BAD_INPUT = 2
    FAILURE = 3
    NEEDS_A_LOOK = 4

    @classmethod
    def of_run(cls, *, has_alarm: bool, has_bad_input: bool, is_well: bool) -> "ExitStatus":
        """Sum up a run over recordings. An alarm is never hidden behind another status."""
        if has_alarm:
            return cls.ALARM
        if has_bad_input:
            return cls.BAD_INPUT
        return cls.OK if is_well else cls.NEEDS_A_LOOK
