"""How much each sensor may send: a leaky bucket for each."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from aiolimiter import AsyncLimiter
from prometheus_client import Counter as CounterMetric

from judder_services.gateway.payloads import KeyedMessage

_BURST_S = 30  # a sensor may send this many seconds' worth at once, as after a short loss of its link
_MOST_SENSORS = 100_000  # that have a bucket; the one silent for longest starts again with an empty one
_SLOWED = CounterMetric("judder_mqtt_slowed_seconds", "Time for which MQTT waited for a sensor that is over its limit.")
log = logging.getLogger(__name__)


class OverLimitError(Exception):
    """A sensor has sent too much. The same request passes after `retry_after_s`."""

    def __init__(self, text: str, retry_after_s: int) -> None:
        super().__init__(text)
        self.retry_after_s = retry_after_s


class Limits:
    """HTTP and MQTT draw on the same buckets."""

    def __init__(self, bytes_per_s: int) -> None:
        self._bytes_per_s = bytes_per_s
        self._burst_bytes = bytes_per_s * _BURST_S
        self._bucket_of = lru_cache(_MOST_SENSORS)(lambda key: AsyncLimiter(self._burst_bytes, _BURST_S))

    async def take_or_refuse(self, frames: Sequence[KeyedMessage]) -> None:
        """Count the frames against their sensors, or raise an `OverLimitError` and count none of them."""
        sizes = self._bytes_by_sensor(frames)
        over = [key for key, size in sizes.items() if not self._bucket_of(key).has_capacity(size)]
        if over:
            largest = max(over, key=lambda key: sizes[key])
            raise OverLimitError(self._reason(largest), retry_after_s=math.ceil(sizes[largest] / self._bytes_per_s))
        for key, size in sizes.items():
            await self._bucket_of(key).acquire(size)

    async def wait_for(self, frames: Sequence[KeyedMessage]) -> None:
        """Wait for room, for a sender that cannot be told. All behind it wait too, since MQTT acknowledges in order."""
        for key, size in self._bytes_by_sensor(frames).items():
            bucket = self._bucket_of(key)
            is_over = not bucket.has_capacity(size)
            began_at = time.monotonic()
            await bucket.acquire(size)
            if is_over:
                log.warning("MQTT is slowed down: %s", self._reason(key))
                _SLOWED.inc(time.monotonic() - began_at)
        await asyncio.sleep(0)  # lets requests and probes run between the messages of a backlog

    def _bytes_by_sensor(self, frames: Sequence[KeyedMessage]) -> dict[bytes | None, int]:
        """More than a whole burst counts as one, or it could never pass."""
        sizes: Counter[bytes | None] = Counter()
        for frame in frames:
            sizes[frame.key] += len(frame.value)
        return {key: min(size, self._burst_bytes) for key, size in sizes.items()}

    def _reason(self, key: bytes | None) -> str:
        sensor = (key or b"").decode()
        return f"{sensor} is over its limit of {self._bytes_per_s} bytes a second"
