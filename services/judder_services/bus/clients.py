"""Kafka clients. Every one gets its address, TLS and SASL from here."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from judder.errors import InputError, UnavailableError
from judder_services.settings import Settings

MAX_MESSAGE_BYTES = 8 << 20
_CONNECT_TIMEOUT_MS = 5000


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
    """Idempotent, and waits for all replicas."""
    defaults = {"linger_ms": 5, "batch_size": 1 << 18, "bootstrap_timeout_ms": _CONNECT_TIMEOUT_MS}
    return KafkaProducer(**connection(settings), **defaults | options)


def reader(settings: Settings) -> Any:
    """A consumer in no group, to be assigned by hand."""
    return KafkaConsumer(
        **connection(settings),
        bootstrap_timeout_ms=_CONNECT_TIMEOUT_MS,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        fetch_max_wait_ms=50,
        request_timeout_ms=15_000,
    )
