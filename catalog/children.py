"""What the server's child processes do first."""

import gc
import os
import signal
import threading
import time


def end_with_parent(parent: int) -> None:
    """So that none outlives a server that was killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def work_in_background(parent: int) -> None:
    """Where cores are few, lookups go first. The work is one transaction, so it can be ended at any moment."""
    end_with_parent(parent)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(100_000, 50, 100)  # it makes millions of small objects, and next to no cycles
    if hasattr(os, "nice"):
        os.nice(10)
