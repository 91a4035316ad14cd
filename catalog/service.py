"""A serving process's view of the catalog: the snapshot and the tokens in memory, kept current by a thread."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from catalog.curation.aside import ServerReview
from catalog.curation.review import Review
from catalog.logs import logger
from catalog.pricing.errors import NoPrice
from catalog.pricing.feed import MAX_NAME, EntryKey
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.times import utcnow
from catalog.records import DatabaseDown
from catalog.settings import Settings
from catalog.store import demand, snapshots, tokens
from catalog.store.database import Database
from catalog.store.tokens import Token

POLL_SECONDS = 0.25
DEMAND_SECONDS = 2
MAX_COUNTED = 2000  # names between two writes


class Service:
    def __init__(self, settings: Settings, local_listener: bool = False) -> None:
        self.settings = settings
        self.local_listener = local_listener
        self.database = Database(settings.database_url)
        self.snapshot = Snapshot()
        self.tokens: dict[str, Token] = {}  # by digest
        self.database_up = True
        self._lookups: dict[EntryKey, int] = {}
        self._refreshing = threading.Lock()
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._poll, self._save_demand)]

    def start(self) -> None:
        self.refresh()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=5)
        self.database.close()

    def refresh(self) -> Snapshot:
        """Blocks, so not for the event loop."""
        self.refresh_tokens()
        with self._refreshing, self.database.read() as connection:
            self.snapshot = snapshots.latest(connection, self.snapshot)
        return self.snapshot

    def refresh_tokens(self) -> None:
        with self.database.read() as connection:
            self.tokens = tokens.live(connection)

    @contextmanager
    def reviewing(self, by: str) -> Iterator[Review]:
        """What is decided inside is served before the reviewer gets an answer."""
        yield ServerReview(self.database, self.settings.rules, by)
        with suppress(DatabaseDown):  # the decision is stored, and must not be reported as failed
            self.refresh()

    def count(self, host: str, model: str, upstream: str | None = None) -> None:
        """Note that a caller asked for a model. It is on the request's path, so it only touches a dict."""
        key, lookups = (host, model, upstream or ""), self._lookups
        if key in lookups:
            lookups[key] += 1
        elif key in self.snapshot.entries or (
            len(lookups) < MAX_COUNTED and all(len(name) <= MAX_NAME and name.isprintable() for name in key)
        ):
            lookups[key] = 1

    def _poll(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self.refresh()
            except Exception as error:
                if self.database_up:
                    crashed = not isinstance(error, DatabaseDown)
                    logger().error("serving from memory", cause=str(error), exc_info=crashed)
                self.database_up = False
            else:
                if not self.database_up:
                    logger().info("the database is back")
                self.database_up = True

    def _save_demand(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stopping.wait(DEMAND_SECONDS)
            if self._lookups and self.database_up:
                lookups, self._lookups = self._lookups, {}
                # Counts only order the queue, so losing a few seconds of them is better than holding up a stop.
                with suppress(DatabaseDown), self.database.write() as connection:
                    demand.add(connection, self._by_entry(lookups.copy()))

    def _by_entry(self, lookups: dict[EntryKey, int]) -> Counter[EntryKey]:
        """A miss is counted under the name that was asked for, which may be an alias of an entry awaiting review."""
        found: Counter[EntryKey] = Counter()
        snapshot, now = self.snapshot, utcnow()
        for (host, model, upstream), number in lookups.items():
            try:
                found[snapshot.resolve(host, model, now, upstream).key] += number
            except NoPrice:
                found[host.lower(), model, upstream] += number
        return found
