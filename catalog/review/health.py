"""How each source is doing."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from catalog import registry
from catalog.freshness.report import Question
from catalog.options import duration
from catalog.pricing.times import utcnow
from catalog.settings import Settings
from catalog.store import sources
from catalog.store.sources import SourceState

STALE_AFTER = duration(Question().max_age)
Status = Literal["failed", "stale", "waiting", "fresh", "off"]
_WORST_FIRST: tuple[Status, ...] = ("failed", "stale", "waiting", "fresh", "off")


class Health(Struct):
    state: SourceState
    status: Status


def source_health(connection: Connection, settings: Settings) -> list[Health]:
    enabled, now = registry.enabled(settings.sources), utcnow()
    states = sources.states(connection, including=enabled).values()
    found = [Health(state, _status(state, now) if state.name in enabled else "off") for state in states]
    return sorted(found, key=lambda health: _WORST_FIRST.index(health.status))


def _status(state: SourceState, now: datetime) -> Status:
    if state.error:
        return "failed"
    if state.last_success is None:
        return "waiting"
    return "stale" if now - state.last_success > STALE_AFTER else "fresh"
