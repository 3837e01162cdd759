"""How to reach Kafka. Every client, of kafka-python or of aiokafka, gets its address, TLS and SASL from here."""

import ssl
from typing import Any

from judder.errors import InputError
from judder_services.runtime.settings import Settings

_HEARTBEATS_PER_SESSION = 4  # Kafka advises three or more
_LONGEST_HEARTBEAT_S = 1.0  # a member learns of a rebalance only with a heartbeat


def connection_options(settings: Settings) -> dict[str, Any]:
    """Return the options for the address and for security, which the two libraries name alike."""
    context = _tls_context(settings)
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


def group_options(group: str, settings: Settings) -> dict[str, Any]:
    """Return the options that make a consumer a member of this group."""
    heartbeat_s = min(_LONGEST_HEARTBEAT_S, settings.session_timeout_s / _HEARTBEATS_PER_SESSION)
    return {
        "group_id": group,
        "session_timeout_ms": round(settings.session_timeout_s * 1000),
        "heartbeat_interval_ms": round(heartbeat_s * 1000),
    }


def _tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except ssl.SSLError as error:
        raise InputError(f"the Kafka CA, certificate or key is not usable PEM: {error}") from error
    return context
