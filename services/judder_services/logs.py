"""The services' log: their own news, and their libraries' errors."""

import logging
import time

_REPEAT_S = 10


def log_to_stderr() -> None:
    logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("judder_services").setLevel(logging.INFO)
    logging.getLogger("judder_services.bus.faust_app").setLevel(logging.ERROR)
    said: dict[tuple[str, int], float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        """An outage or a broken gateway would repeat one line hundreds of times a second."""
        place, now = (record.pathname, record.lineno), time.monotonic()
        if record.levelno >= logging.WARNING and now - said.get(place, -_REPEAT_S) < _REPEAT_S:
            return False
        said[place] = now
        return True

    logging.getLogger().handlers[0].addFilter(is_news)
