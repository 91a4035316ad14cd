"""A sync that a reviewer asks for. It is a process of its own, so that it takes no time from lookups."""

import os
import subprocess
import sys
import threading

from catalog.api.common import Call
from catalog.records import Conflict
from catalog.service import Service


class SyncNow:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._child: subprocess.Popen[bytes] | None = None
        # Asking for the sync lock takes it for a moment, which a second asker would mistake for a sync.
        self._asking = threading.RLock()

    @property
    def running(self) -> bool:
        """Any sync of this catalog: ours, which needs a moment to take the lock, or another process's."""
        with self._asking:
            if self._child and self._child.returncode is None:
                return True
            with self._service.database.sync_lock(wait=False) as free:
                return not free

    def start(self, by: str) -> bool:
        """False if a sync is running already."""
        settings = self._service.settings
        if settings.demo:
            raise Conflict("A demo does not sync: its prices are samples.")
        with self._asking:
            if self.running:
                return False
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "catalog", "sync", "--by", by],
                env=os.environ | {"CATALOG_DATABASE_URL": settings.database_url},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,  # its errors go to the server's log
            )
            threading.Thread(target=self._child.wait, daemon=True).start()
            return True


def sync_of(request: Call) -> SyncNow:
    sync: SyncNow = request.app.state.sync_now
    return sync
