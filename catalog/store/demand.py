"""Which models callers ask for. It orders the queue, and tells the freshness check what is in use."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import Connection, select, tuple_
from sqlalchemy.dialects import postgresql, sqlite

from catalog.pricing.feed import EntryKey
from catalog.pricing.times import utcnow
from catalog.store import tables as t

FORGOTTEN_AFTER = timedelta(days=30)
MAX_UNKNOWN = 1000  # names that match no entry: callers can invent any number of those
_KEY = tuple(t.demand.c["host", "model", "upstream"])
_IS_KNOWN = select(t.entry.c.id).where(t.entry.c.host == _KEY[0], t.entry.c.model == _KEY[1]).exists()


def add(connection: Connection, lookups: Mapping[EntryKey, int]) -> None:
    now = utcnow()
    insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(t.demand)
    upsert = insert.on_conflict_do_update(
        index_elements=_KEY, set_={"lookups": t.demand.c.lookups + insert.excluded.lookups, "last_at": now}
    )
    rows = [{"host": h, "model": m, "upstream": u, "lookups": n, "last_at": now} for (h, m, u), n in lookups.items()]
    connection.execute(upsert, rows)
    surplus = select(*_KEY).where(~_IS_KNOWN).order_by(t.demand.c.last_at.desc()).offset(MAX_UNKNOWN).correlate(None)
    connection.execute(
        t.demand.delete().where((t.demand.c.last_at < now - FORGOTTEN_AFTER) | tuple_(*_KEY).in_(surplus))
    )


def in_use(connection: Connection) -> set[EntryKey]:
    rows = connection.execute(select(*_KEY).where(t.demand.c.last_at >= utcnow() - FORGOTTEN_AFTER))
    return {(host, model, upstream) for host, model, upstream in rows}


def unknown(connection: Connection, limit: int) -> list[tuple[str, str, int]]:
    """Host, model and lookups of the names asked for most that no source has."""
    query = select(*t.demand.c["host", "model", "lookups"]).where(~_IS_KNOWN).order_by(t.demand.c.lookups.desc())
    return [(host, model, lookups) for host, model, lookups in connection.execute(query.limit(limit))]
