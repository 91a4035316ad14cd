"""Runs the web workers and, beside them, the scheduler."""

import gc
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryDirectory

from granian import Granian
from granian.constants import Interfaces

from catalog.children import end_with_parent
from catalog.listener import is_loopback
from catalog.logs import logger
from catalog.pricing.errors import BadInput
from catalog.settings import Settings

SHUTDOWN_SECONDS = 8  # within the ten that Docker waits


def address(host: str, port: int) -> str:
    """The IP address to listen on. It fails here, in one line, if the port cannot be had."""
    try:
        family, _, _, _, (ip, *_) = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        # Granian shares its port, so a second server would otherwise start and silently take half the requests.
        socket.create_server((str(ip), port), family=family).close()
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise BadInput(f"Cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None
    return str(ip)


def serve(ip: str, port: int, workers: int, sync: bool) -> None:
    logger()
    with ExitStack() as stack:
        if workers > 1 and "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(TemporaryDirectory(prefix="catalog-metrics-"))
        if sync:
            stack.enter_context(_scheduler())
        server = Granian(
            "catalog",
            address=ip,
            port=port,
            interface=Interfaces.ASGI,
            workers=workers,
            websockets=False,
            respawn_failed_workers=True,
            workers_kill_timeout=SHUTDOWN_SECONDS,
            log_dictconfig={"loggers": {"_granian": {"handlers": [], "level": "WARNING", "propagate": True}}},
            log_level="warning",  # type: ignore[arg-type]
        )
        local = is_loopback(f"[{ip}]".encode() if ":" in ip else ip.encode())
        server.serve(target_loader=partial(_load_app, local, os.getpid()), wrap_loader=False)


def _load_app(local_listener: bool, parent: int) -> Callable[..., object]:
    from catalog.app import create_app
    from catalog.service import Service

    logger()
    end_with_parent(parent)
    # A full collection walks the whole snapshot and stalls every request; little here makes cycles.
    gc.set_threshold(100_000, 50, 100)
    # Lookups wait for the interpreter lock behind a page, a batch or a new snapshot: 5 ms a turn by default.
    sys.setswitchinterval(0.0002)
    return create_app(Service(Settings.load(), local_listener))


@contextmanager
def _scheduler() -> Iterator[None]:
    """Started again if it dies, or the prices would quietly go stale."""
    start = partial(subprocess.Popen, [sys.executable, "-P", "-m", "catalog.scheduler", str(os.getpid())])
    process, stopping = start(), threading.Event()

    def keep_alive() -> None:
        nonlocal process
        while not stopping.wait(5):
            if process.poll() is not None:
                logger().error("the scheduler ended; starting it again", exit_code=process.returncode)
                process = start()

    threading.Thread(target=keep_alive, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        process.terminate()
        process.wait()
