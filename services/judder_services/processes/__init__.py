"""Child processes for trials, the demo and tests: a local broker, and judder's own services."""

from judder_services.processes.broker import free_port, local_broker
from judder_services.processes.children import JUDDER, await_ready, child

__all__ = ["JUDDER", "await_ready", "child", "free_port", "local_broker"]
