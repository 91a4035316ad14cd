"""The log of decisions and syncs."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from catalog.store import tables as t


class Event(Struct):
    id: int
    at: datetime
    by: str
    action: str  # sync, approve, reject, reopen, set, revert, withdraw, alias
    summary: str
    note: str
    revision: int | None
    host: str | None
    model: str | None
    upstream: str | None


def recent(connection: Connection, limit: int, before: int | None = None, syncs: bool | None = None) -> list[Event]:
    """Newest first. `syncs` keeps only the syncs, or only the decisions."""
    log = t.activity.c
    columns = (*log["id", "at", "by", "action", "summary", "note", "revision"], *t.entry.c["host", "model", "upstream"])
    query = select(*columns).select_from(t.activity.outerjoin(t.entry)).order_by(log.id.desc()).limit(limit)
    if before is not None:
        query = query.where(log.id < before)
    if syncs is not None:
        query = query.where(log.action == "sync" if syncs else log.action != "sync")
    return [Event(*row) for row in connection.execute(query)]
