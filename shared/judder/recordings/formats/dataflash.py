"""ArduPilot DataFlash, binary or as text: the messages IMU and ACC, and the batch sampler, whose batches are bursts."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from pymavlink.DFReader import DFReader_binary, DFReader_text

from judder.errors import InputError
from judder.recordings.flight.ardupilot_messages import BATCH_SAMPLER, Messages, StreamKey
from judder.recordings.flight.ardupilot_motors import ardupilot_conditions
from judder.recordings.flight.log import FlightLog, LowPass, Stream
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_MESSAGE_MARK = b"\xa3\x95"  # starts every binary message
_TEXT_MARK = b"FMT,"
_MARK_SEARCH_BYTES = 1024  # more than any message's length, so a log with a damaged start is still recognised
_ADVICE = "set INS_LOG_BAT_MASK to 1 and INS_LOG_BAT_OPT to 0 for the batch sampler, or bit 19 of LOG_BITMASK (raw IMU)"
_BOARD_TEXT = re.compile(r"\S+ (?P<serial>[0-9A-F]{8} [0-9A-F]{8} [0-9A-F]{8})")  # its kind, and its chip's own id

_FILTER_PARAMETERS = ("INS_ACCEL_FILTER", "INS_MPU6K_FILTER")  # the second is from before 2015
_DEFAULT_CUTOFF_HZ = 20.0
_ACCELEROMETER_IDS = ("INS_ACC_ID", "INS_ACC2_ID", "INS_ACC3_ID", "INS4_ACC_ID", "INS5_ACC_ID")
# Bits of INS_LOG_BAT_OPT.
_AFTER_THE_FILTER = 1 << 1
_BEFORE_AND_AFTER = 1 << 2


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole log, and return its best accelerometer, or that of `options.imu`, with the motors' conditions."""
    messages = _read_messages(path)
    serials = [match["serial"] for match in map(_BOARD_TEXT.fullmatch, messages.texts) if match]
    flight = FlightLog(
        streams=[_stream(key, messages) for key in messages.samples],
        conditions=ardupilot_conditions(messages),
        aircraft_id=serials[0].replace(" ", "") if serials else None,
        boot_unix_us=messages.boot_unix_us,
        advice=_ADVICE,
    )
    return flight.as_table(options.imu)


def _read_messages(path: Path) -> Messages:
    with path.open("rb") as file:
        start = file.read(_MARK_SEARCH_BYTES)
    if _MESSAGE_MARK not in start and _TEXT_MARK not in start:
        raise InputError("not an ArduPilot DataFlash log")

    messages = Messages()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):  # pymavlink prints what it skips
        log = DFReader_binary(str(path)) if _MESSAGE_MARK in start else DFReader_text(str(path))
        wanted = list(filter(Messages.is_wanted, log.name_to_id))
        while wanted and (message := log.recv_match(type=wanted, strict=True)):
            with suppress(ValueError):  # a garbled line is a lost message, which the clock finds
                messages.add(message)
        log.close()
    return messages


def _stream(key: StreamKey, messages: Messages) -> Stream:
    """IMU is always filtered. The others are as the batch sampler's options say.

    Where it logs both before and after the filter, it numbers the filtered streams on from the last IMU.
    """
    options = int(_last_value(messages, "INS_LOG_BAT_OPT"))
    instances = {other.instance for other in messages.samples if other.name == key.name}
    imu_count = _imu_count(messages) or (len(instances) // 2 if options & _BEFORE_AND_AFTER else 0)
    imu = key.instance
    if key.name == "IMU":
        is_filtered = True
    elif imu_count and max(instances) >= imu_count:
        is_filtered = key.instance >= imu_count
        imu %= imu_count
    else:
        is_sampler_on = key.name == BATCH_SAMPLER or _last_value(messages, "INS_LOG_BAT_MASK")
        is_filtered = bool(is_sampler_on and options & _AFTER_THE_FILTER and not options & _BEFORE_AND_AFTER)
    columns = messages.samples[key].columns(4)
    return Stream(key.name, imu, columns[0], columns[1:], _low_pass(messages) if is_filtered else None)


def _imu_count(messages: Messages) -> int:
    logged = {key.instance for key in messages.samples if key.name == "IMU"}
    return max(logged) + 1 if logged else sum(bool(_last_value(messages, name)) for name in _ACCELEROMETER_IDS)


def _last_value(messages: Messages, parameter: str) -> float:
    return messages.parameters.get(parameter, [0.0])[-1]


def _low_pass(messages: Messages) -> LowPass | None:
    """Return the narrowest that the filter has been. 0 switches it off, or in old logs means the default."""
    current, old = _FILTER_PARAMETERS
    if current in messages.parameters:
        cutoffs_hz = list(filter(None, messages.parameters[current]))
        return LowPass(min(cutoffs_hz), current) if cutoffs_hz else None
    if old in messages.parameters:
        return LowPass(min(value or _DEFAULT_CUTOFF_HZ for value in messages.parameters[old]), old)
    return LowPass(_DEFAULT_CUTOFF_HZ, f"the default of {current}, which the log does not state")
