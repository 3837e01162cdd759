"""Child processes that never outlive the block that started them."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from typing import Any

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from judder.errors import UnavailableError

JUDDER = (sys.executable, "-m", "judder_services")  # the command, with this interpreter
_GRACE_S = 15  # between SIGTERM and SIGKILL, for a last checkpoint
_START_S = 120  # for a service to be ready; its first start compiles the kernels


@contextmanager
def child(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command for the length of a `with` block. `options` are those of `Popen`."""
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_S)
        finally:
            process.kill()
            process.wait()


@retry(retry=retry_if_exception_type(OSError), wait=wait_fixed(0.1), stop=stop_after_delay(_START_S), reraise=True)
def await_ready(process: subprocess.Popen[bytes], port: int, path: str = "/readyz") -> None:
    """Return once the process answers this path on loopback with success."""
    if process.poll() is not None:
        raise UnavailableError(f"a service ended with status {process.returncode} before it was ready")
    with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", path)
        if connection.getresponse().status >= HTTPStatus.MULTIPLE_CHOICES:
            raise ConnectionError(f"the service on port {port} is not ready")
