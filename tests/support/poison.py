"""Frames as a broken gateway would send them, each with words that its refusal must contain."""

import msgspec

from tests.support import START_NS


def wire(**changes):
    fields = {"v": 1, "sensor": "broken", "start_ns": START_NS, "first_sample": 0, "rate_hz": 800, "axes": "xyz"}
    return msgspec.msgpack.encode(fields | {"dtype": "f4", "scale": 1, "samples": bytes(48)} | changes)


POISON = [
    (b"\xc1 garbage", "not a valid frame"),
    (b"", "not a valid frame"),
    (b"\x81\xa1a" + b"\x91" * 100_000, "not a valid frame"),
    (wire()[:-5], "truncated"),
    (wire(samples=bytes(50)), "wrong length"),
    (wire(samples=b""), "wrong length"),
    (wire(conditions={"throttle": [1, 2]}), "2 values for 4 samples"),
    (wire(rate_hz=1e12), "sample rate"),
    (wire(rate_hz=float("nan")), "sample rate"),
    (wire(start_ns=1_800_000_000), "timestamp"),
    (wire(start_ns=2**63 - 1), "timestamp"),
    (wire(sensor="../etc"), "sensor id"),
    (wire(sensor="a\n"), "sensor id"),
    (wire(v=2, samples=None), "version 2"),
    (wire(axes="xx"), "axes"),
    (wire(dtype="f8"), "dtype"),
    (wire(scale=0), "scale"),
    (wire(first_sample=-1), "first_sample"),
    (wire(samples=bytes(1_000_008)), "too large"),
]
