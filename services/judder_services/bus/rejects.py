"""The message that says why another message was refused, and keeps it for a person to look at."""

import base64
import logging

import msgspec

from judder_services.runtime import metrics

_KEPT_BYTES = 700_000  # of the refused message; in base64, this still fits a default Kafka message
_KEPT_CHARACTERS = 2000  # of the reason, which may quote the message
_LOGGED_CHARACTERS = 300  # of the reason, so that it stays one line of the log
log = logging.getLogger(__name__)


def report_reject(service: str, reason: object, value: bytes, **origin: object) -> bytes:
    """Count and log a refusal, and return its JSON for the topic of rejects. `origin` says where the message was."""
    metrics.REJECTED.labels(service).inc()
    log.warning("%s rejected a message (%s): %r", service, origin, str(reason)[:_LOGGED_CHARACTERS])
    report = {
        "v": 1,
        "reason": str(reason)[:_KEPT_CHARACTERS],
        "service": service,
        **origin,
        "bytes": len(value),
        "value_base64": base64.b64encode(value[:_KEPT_BYTES]).decode(),
    }
    return msgspec.json.encode(report)
