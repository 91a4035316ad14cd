"""Runs syncs, live or from a folder of captures, one at a time across all processes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from catalog import registry
from catalog.curation import digest, readings, sync
from catalog.curation.readings import Passed, Reading
from catalog.curation.summary import Summary
from catalog.logs import logger
from catalog.pricing.times import utcnow
from catalog.records import Grade
from catalog.settings import Settings
from catalog.store import sources
from catalog.store.database import Database
from catalog.store.sources import SourceState

RETRY_AFTER = timedelta(minutes=15)


class Syncer(Struct):
    database: Database
    settings: Settings
    by: str
    approve: tuple[Grade, ...] = ()
    force: bool = False
    progress: Callable[[str, int], object] = lambda step, total: None  # a step is done, out of `total`

    def live(self, names: list[str]) -> Summary:
        """The named sources, or all that are enabled. It waits for a sync that is running."""
        names = registry.known(names) or registry.enabled(self.settings.sources)
        with self.database.sync_lock(wait=True):
            return self._fetch(names)

    def if_due(self) -> Summary | None:
        if not self._due():
            return None
        with self.database.sync_lock(wait=False) as held:
            # Asked again under the lock: another replica may just have done it.
            due = self._due() if held else []
            return self._fetch(due) if due else None

    def replay(self, directory: Path, names: list[str], latest: bool = False) -> tuple[Summary | None, Passed]:
        """What the syncs did together, and what was passed over."""
        wanted = registry.known(names or self.settings.sources)
        with self.database.sync_lock(wait=True):
            syncs, passed = readings.find_captures(directory, wanted, self._states(), latest)
            total, summary = sum(map(len, syncs)) + len(syncs), None
            for captures in syncs:
                states, read = self._states(), []
                for capture in captures:
                    read.append(readings.from_file(states[capture.source], self.settings, capture))
                    self.progress(f"{capture.source} {capture.path.name}", total)
                step = self._apply(read, total, None)
                summary = summary.then(step) if summary else step
        if summary:
            self._announce(summary)
        return summary, passed

    def _fetch(self, names: list[str]) -> Summary:
        states, total = self._states(), len(names) + 1

        def read(name: str) -> Reading:
            reading = readings.from_network(states[name], self.settings)
            self.progress(name, total)
            return reading

        with ThreadPoolExecutor(len(names)) as pool:
            summary = self._apply(
                list(pool.map(read, names)), total, [*registry.enabled(self.settings.sources), *names]
            )
        self._announce(summary)
        return summary

    def _apply(self, read: list[Reading], total: int, enabled: list[str] | None) -> Summary:
        summary = sync.apply(
            self.database, self.settings, read, self.by, approve=self.approve, force=self.force, enabled=enabled
        )
        self.progress("decided", total)
        return summary

    def _announce(self, summary: Summary) -> None:
        if summary.cross_checks:
            logger().info(
                "OpenRouter's listing differs", count=len(summary.cross_checks), first=summary.cross_checks[:5]
            )
        digest.send(self.database, self.settings, summary)

    def _due(self) -> list[str]:
        states, now, every = self._states(), utcnow(), self.settings.sync_every

        def wait(name: str) -> timedelta:
            state = states[name]
            if state.last_attempt is None:
                return timedelta(0)
            return state.last_attempt + (min(every, RETRY_AFTER) if state.error else every) - now

        waits = {name: wait(name) for name in registry.enabled(self.settings.sources)}
        if min(waits.values()) > timedelta(0):
            return []
        # Those nearly due come along, so that lists which report the same change are judged together.
        return [name for name, left in waits.items() if left <= every / 10]

    def _states(self) -> dict[str, SourceState]:
        with self.database.read() as connection:
            return sources.states(connection, including=registry.installed())
