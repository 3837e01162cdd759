"""The services' log: their own news, and their libraries' errors, with no secret in it."""

import logging
import math
import time

from aiohttp.http import HttpProcessingError
from typing_extensions import override

from judder.storage import without_credentials
from judder_services.runtime.settings import Settings

_REPEAT_S = 10  # at least, between two warnings from one line of code


class _Redacting(logging.Formatter):
    """Libraries quote addresses and headers in their errors."""

    def __init__(self, secrets: list[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._secrets = secrets

    @override
    def format(self, record: logging.LogRecord) -> str:
        _, error, _ = record.exc_info or (None, None, None)
        if isinstance(error, HttpProcessingError):  # it quotes the line at fault, which may hold a client's token
            record.msg = f"refused a request that is not valid HTTP ({type(error).__name__})"
            record.args = None
            record.exc_info = None
            record.exc_text = None
        text = without_credentials(super().format(record))
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


class _WithoutRepeats(logging.Filter):
    """An outage or a broken gateway would repeat one line hundreds of times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._logged_at: dict[tuple[str, int], float] = {}  # by file and line

    @override
    def filter(self, record: logging.LogRecord) -> bool:
        origin = (record.pathname, record.lineno)
        now = time.monotonic()
        is_repeat = now - self._logged_at.get(origin, -math.inf) < _REPEAT_S
        if is_repeat and record.levelno >= logging.WARNING:
            return False
        self._logged_at[origin] = now
        return True


def log_to_stderr(settings: Settings) -> None:
    """Set up logging for the whole process."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(settings.secrets()))
    handler.addFilter(_WithoutRepeats())
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    for package in "judder", "judder_services":
        logging.getLogger(package).setLevel(logging.INFO)
    # Faust names a logger after the module of each class, so its chatter would pass for judder's news.
    logging.getLogger("judder_services.bus.faust_app").setLevel(logging.ERROR)
