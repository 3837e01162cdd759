"""kafka-python's clients, with judder's options. The library has no type annotations."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.partitioner.default import murmur2

from judder.errors import UnavailableError
from judder.units import DAY_S
from judder_services.bus.connection import connection_options
from judder_services.runtime.settings import Settings

MAX_MESSAGE_BYTES = 8 << 20  # the largest state; other messages fit a broker's default limit
RESPONSE_BYTES = 16 << 20  # from one broker; it bounds a consumer's memory
_CONNECT_TIMEOUT_MS = 5000  # so that a command with a wrong address fails soon
_RECONNECT_MS = 1000  # at most, between two tries to reach a broker
_DELIVERY_BYTES = 2000  # of memory for each queued message, besides its value
_ALL_RECORDS = 1 << 30  # of a response, in one poll


@contextmanager
def reaching(settings: Settings) -> Iterator[None]:
    """Turn whatever Kafka raises into an `UnavailableError` of one line."""
    try:
        yield
    except KafkaError as error:
        raise UnavailableError(f"cannot reach or use the Kafka broker at {settings.brokers}: {error}") from error


def admin(settings: Settings) -> Any:
    """Return a client that creates and describes topics."""
    return KafkaAdminClient(**connection_options(settings), bootstrap_timeout_ms=_CONNECT_TIMEOUT_MS)


def producer(settings: Settings, **options: Any) -> Any:
    """Return a producer that is idempotent and waits for all replicas."""
    defaults = {
        "enable_idempotence": True,
        "delivery_timeout_ms": DAY_S * 1000,  # it does not give up on a message, so none can overtake another
        "linger_ms": 5,
        "batch_size": 1 << 18,
        "max_request_size": MAX_MESSAGE_BYTES,
    }
    return KafkaProducer(**_common_options(settings), **(defaults | options))


def abandon(producer: Any) -> None:
    """Close a producer, without what it has not delivered."""
    producer._sender.force_close()  # `close` alone gives up, and leaves it sending, if anything is undelivered
    with suppress(KafkaTimeoutError):
        producer.close(timeout=1)


def queued_bytes(value: bytes | bytearray | None) -> int:
    """Return the memory that a message takes until it is confirmed."""
    return len(value or b"") + _DELIVERY_BYTES


def reader(settings: Settings, **options: Any) -> Any:
    """Return a consumer that commits nothing and, unless it is given a group, is assigned by hand."""
    defaults = {
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
        "fetch_max_wait_ms": 50,
        "fetch_max_bytes": RESPONSE_BYTES,
        "max_poll_records": _ALL_RECORDS,
        "request_timeout_ms": 15_000,
    }
    return KafkaConsumer(**_common_options(settings), **(defaults | options))


@lru_cache(100_000)
def partition_of(key: bytes, partitions: int) -> int:
    """Return where Kafka's Java producer puts a key, as judder's own does."""
    positive_hash = int(murmur2(key) & 0x7FFFFFFF)
    return positive_hash % partitions


def _common_options(settings: Settings) -> dict[str, Any]:
    return connection_options(settings) | {
        "allow_auto_create_topics": False,  # a broker would make them with one partition and no compaction
        "bootstrap_timeout_ms": _CONNECT_TIMEOUT_MS,
        "reconnect_backoff_max_ms": _RECONNECT_MS,
    }
