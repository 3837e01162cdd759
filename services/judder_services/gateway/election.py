"""Chooses the one gateway that holds an MQTT session: two clients with one id would keep throwing each other out.

The gateways that share a client id form a consumer group, and the one that is given partition 0 leads.
They read nothing.
"""

import hashlib
import logging
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from kafka import ConsumerRebalanceListener

from judder.errors import UnavailableError
from judder_services.bus import clients
from judder_services.bus.connection import group_options
from judder_services.bus.topics import Topic
from judder_services.runtime.settings import Settings

_POLL_MS = 300  # between two looks at who leads
_RETRY_S = 2  # between an outage and the next try
_LEAVE_S = 3  # to leave the group in, so that another gateway need not wait for the session to time out
_JOIN_MS = 30_000  # on top of the session's timeout, for the answer to a request to join
log = logging.getLogger(__name__)


class _ReadingNothing(ConsumerRebalanceListener):  # type: ignore[misc]
    """Pauses each partition that the member is given."""

    def __init__(self, member: Any) -> None:
        self._member = member

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._member.pause(*assigned)

    def on_partitions_revoked(self, revoked: Any) -> None:
        pass


class Election:
    """`on_result` is told again and again, from the election's own thread, whether this gateway leads."""

    def __init__(self, settings: Settings, on_result: Callable[[bool], None]) -> None:
        self._settings = settings
        self._on_result = on_result
        self._stopping = threading.Event()
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def stop(self) -> None:
        """Leave the group."""
        self._stopping.set()
        self.thread.join(_LEAVE_S)

    def _run(self) -> None:
        settings = self._settings
        session = hashlib.sha256(f"{settings.mqtt_url} {settings.mqtt_client_id}".encode()).hexdigest()[:8]
        options = group_options(f"{settings.topic_prefix}-gateway-{session}", settings)
        options["request_timeout_ms"] = options["session_timeout_ms"] + _JOIN_MS
        options["auto_offset_reset"] = "latest"
        while not self._stopping.is_set():
            try:
                with clients.reaching(settings), closing(clients.reader(settings, **options)) as member:
                    self._take_part(member)
            except UnavailableError as error:
                log.warning("the gateways cannot agree on who reads MQTT: %s", error)
                self._stopping.wait(_RETRY_S)

    def _take_part(self, member: Any) -> None:
        member.subscribe([Topic.REJECTED.named(self._settings)], listener=_ReadingNothing(member))
        try:
            while not self._stopping.is_set():
                member.poll(_POLL_MS)
                self._on_result(any(assigned.partition == 0 for assigned in member.assignment()))
        finally:
            self._on_result(False)
