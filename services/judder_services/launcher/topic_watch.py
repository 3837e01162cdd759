"""Checks the topics now and then while the services run, since brokers join and people change topics."""

import asyncio
import logging

from judder.errors import InputError, UnavailableError
from judder_services.bus.topics import Layout, ensure_topics
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings

_CHECK_S = 300  # such changes are rare, and every worker asks
log = logging.getLogger(__name__)


async def watch_topics(settings: Settings, layout: Layout) -> None:
    """Report the topics' weaknesses for ever, or raise once the number of partitions is not that of `layout`.

    With more partitions, sensors move away from their states. The process must end, and its start names the cause.
    """
    weaknesses = layout.weaknesses
    while True:
        metrics.WEAK_TOPICS.set(len(weaknesses))
        if weaknesses:
            log.warning("%s", "; ".join(weaknesses))
        await asyncio.sleep(_CHECK_S)
        try:
            found = await asyncio.to_thread(ensure_topics, settings)
        except UnavailableError:  # the workers report that
            continue
        except InputError as error:
            weaknesses = (str(error),)
            continue
        if found.partitions != layout.partitions:
            raise UnavailableError(f"the topics now have {found.partitions} partitions")
        weaknesses = found.weaknesses
