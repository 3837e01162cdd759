"""Kafka clients. Every one gets its address, TLS and SASL from here."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.partitioner.default import murmur2

from judder.errors import InputError, UnavailableError
from judder_services.runtime.settings import Settings

MAX_MESSAGE_BYTES = 8 << 20
_CONNECT_TIMEOUT_MS = 5000
_RECONNECT_MS = 1000  # at most, between two tries to reach a broker
_A_DAY_MS = 86_400_000
_DELIVERY_BYTES = 2000  # of memory for each queued message, besides its value
RESPONSE_BYTES = 16 << 20  # from one broker
_ALL_RECORDS = 1 << 30  # of a response, in one poll


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except ssl.SSLError as error:
        raise InputError(f"the Kafka CA, certificate or key is not usable PEM: {error}") from error
    return context


def connection(settings: Settings) -> dict[str, Any]:
    """The options that kafka-python and aiokafka share."""
    context = tls_context(settings)
    protocol = "SSL" if context else "PLAINTEXT"
    options = {"bootstrap_servers": settings.brokers.split(","), "security_protocol": protocol, "ssl_context": context}
    if settings.kafka_username:
        options |= {
            "security_protocol": f"SASL_{protocol}",
            "sasl_mechanism": settings.kafka_sasl_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


@contextmanager
def reaching(settings: Settings) -> Iterator[None]:
    """Turn whatever Kafka raises into one line."""
    try:
        yield
    except KafkaError as error:
        raise UnavailableError(f"cannot reach or use the Kafka broker at {settings.brokers}: {error}") from error


def admin(settings: Settings) -> Any:
    return KafkaAdminClient(**connection(settings), bootstrap_timeout_ms=_CONNECT_TIMEOUT_MS)


def producer(settings: Settings, **options: Any) -> Any:
    """Idempotent, and waits for all replicas. It does not give up on a message, so none can overtake another."""
    defaults = {
        "enable_idempotence": True,
        "delivery_timeout_ms": _A_DAY_MS,
        "linger_ms": 5,
        "batch_size": 1 << 18,
        "max_request_size": MAX_MESSAGE_BYTES,
    }
    return KafkaProducer(**_common(settings), **defaults | options)


def abandon(producer: Any) -> None:
    """Close a producer, without what it has not delivered."""
    producer._sender.force_close()  # `close` alone gives up, and leaves it sending, if anything is undelivered
    with suppress(KafkaTimeoutError):
        producer.close(timeout=1)


def queued_bytes(value: bytes | bytearray | None) -> int:
    return len(value or b"") + _DELIVERY_BYTES


def reader(settings: Settings, **options: Any) -> Any:
    """A consumer that commits nothing and, unless it is given a group, is assigned by hand."""
    defaults = {
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
        "fetch_max_wait_ms": 50,
        "fetch_max_bytes": RESPONSE_BYTES,
        "max_poll_records": _ALL_RECORDS,
        "request_timeout_ms": 15_000,
    }
    return KafkaConsumer(**_common(settings), **defaults | options)


@lru_cache(100_000)
def partition_of(key: bytes, partitions: int) -> int:
    """Return where Kafka's Java producer puts a key, as judder's own does."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


def _common(settings: Settings) -> dict[str, Any]:
    return connection(settings) | {
        "allow_auto_create_topics": False,  # a broker would make them with one partition and no compaction
        "bootstrap_timeout_ms": _CONNECT_TIMEOUT_MS,
        "reconnect_backoff_max_ms": _RECONNECT_MS,
    }
