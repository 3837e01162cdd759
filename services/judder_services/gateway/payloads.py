"""From the body of a request, or of an MQTT message, to checked frames."""

from typing import NamedTuple

from judder.errors import InputError, TooLargeError
from judder.messages.frames import decode_frame
from judder.messages.json_frames import frames_from_json, is_json
from judder_services.runtime.web import MAX_REQUEST_BYTES


class KeyedMessage(NamedTuple):
    """A message for Kafka. A frame's key is its sensor's id."""

    key: bytes | None
    value: bytes


def check_size(size_bytes: int) -> None:
    """Raise a `TooLargeError` for a payload that is past the limit."""
    if size_bytes > MAX_REQUEST_BYTES:
        raise TooLargeError(f"it is too large: a request or a message may have {MAX_REQUEST_BYTES} bytes at most")


def frames_in(payload: bytes) -> list[KeyedMessage]:
    """Return each frame in a payload, as MessagePack. One bad frame refuses them all, with an `InputError`."""
    check_size(len(payload))
    encoded_frames = frames_from_json(payload) if is_json(payload) else [payload]
    messages = []
    for data in encoded_frames:
        frame = decode_frame(data)
        if frame.replay:  # it could overwrite results, and would hide a fault from the alerts
            raise InputError("the gateway takes no frames marked as `replay`; use `judder replay --publish`")
        messages.append(KeyedMessage(frame.sensor.encode(), data))
    return messages
