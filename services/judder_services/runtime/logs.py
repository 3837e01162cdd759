"""The services' log: their own news, and their libraries' errors, with no secret in it."""

import logging
import time

from aiohttp.http import HttpProcessingError

from judder.storage import without_credentials
from judder_services.runtime.settings import Settings

_REPEAT_S = 10


class _Redacting(logging.Formatter):
    """Libraries quote addresses and headers in their errors."""

    def __init__(self, secrets: list[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, HttpProcessingError):  # it quotes the line at fault, which may hold a client's token
            record.msg = f"refused a request that is not valid HTTP ({type(error).__name__})"
            record.args = record.exc_info = record.exc_text = None
        text = without_credentials(super().format(record))
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def log_to_stderr(settings: Settings) -> None:
    said: dict[tuple[str, int], float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        """An outage or a broken gateway would repeat one line hundreds of times a second."""
        place = record.pathname, record.lineno
        now = time.monotonic()
        if record.levelno >= logging.WARNING and now - said.get(place, -_REPEAT_S) < _REPEAT_S:
            return False
        said[place] = now
        return True

    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(settings.secrets()))
    handler.addFilter(is_news)
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    for package in "judder", "judder_services":
        logging.getLogger(package).setLevel(logging.INFO)
    logging.getLogger("judder_services.bus.faust_app").setLevel(logging.ERROR)
