"""What is remembered about each source: its health, its runs, and what it said last."""

import zlib
from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict
from sqlalchemy import Connection, select

from catalog.pricing.feed import EntryKey
from catalog.records import Report
from catalog.store import codec
from catalog.store import tables as t

Outcome = Literal["changed", "unchanged", "failed"]


class SourceState(Struct):
    name: str
    last_attempt: datetime | None = None
    last_success: datetime | None = None
    last_change: datetime | None = None
    error: str = ""
    entries: int = 0
    etag: str = ""
    digest: str = ""
    reader: str = ""
    report: Report = field(default_factory=Report)


class Run(Struct):
    at: datetime
    outcome: Outcome
    entries: int
    error: str


def states(connection: Connection, including: Iterable[str] = ()) -> dict[str, SourceState]:
    """By name, in order. Those `including` are there even if they never ran."""
    found = {name: SourceState(name) for name in including}
    for row in connection.execute(select(t.source)).mappings():
        found[row["name"]] = SourceState(**{**row, "report": codec.report(row["report"])})
    return dict(sorted(found.items()))


def save(connection: Connection, state: SourceState) -> None:
    values = asdict(state) | {"report": codec.text(state.report)}
    if not connection.execute(t.source.update().filter_by(name=state.name).values(values)).rowcount:
        connection.execute(t.source.insert().values(values))


def record(connection: Connection, state: SourceState, outcome: Outcome) -> None:
    save(connection, state)
    run = {"source": state.name, "at": state.last_attempt, "entries": state.entries, "error": state.error}
    connection.execute(t.run.insert().values(outcome=outcome, **run))


def runs(connection: Connection, source: str, limit: int = 10) -> list[Run]:
    """Newest first."""
    query = select(*t.run.c["at", "outcome", "entries", "error"]).where(t.run.c.source == source)
    return [Run(*row) for row in connection.execute(query.order_by(t.run.c.id.desc()).limit(limit))]


def quote_texts(connection: Connection, source: str) -> dict[EntryKey, str]:
    """Undecoded, since most are only compared with the next document's."""
    query = select(t.entry.c.host, t.entry.c.model, t.entry.c.upstream, t.quote.c.quote).join(t.quote)
    rows = connection.execute(query.where(t.quote.c.source == source, t.quote.c.until.is_(None))).all()
    return {(host, model, upstream): text for host, model, upstream, text in rows}


def announcing_entries(connection: Connection) -> list[int]:
    return list(connection.scalars(select(t.entry.c.id).where(t.entry.c.announces)))


def aliases(connection: Connection, source: str) -> dict[tuple[str, str], str | None]:
    """Each name's latest target, which is None once it has ended."""
    query = select(*t.alias.c["host", "name", "target"]).filter_by(source=source).order_by(t.alias.c.id)
    return {(host, name): target for host, name, target in connection.execute(query)}


def exchange_days(connection: Connection, since: date) -> dict[date, str]:
    query = select(*t.exchange_day.c["day", "rates"]).where(t.exchange_day.c.day >= since)
    return {row.day: row.rates for row in connection.execute(query.order_by(t.exchange_day.c.revision))}


def keep_document(connection: Connection, source: str, body: bytes, rows: dict[str, tuple[str, str]]) -> None:
    connection.execute(t.document.delete().filter_by(source=source))
    connection.execute(t.document.insert().values(source=source, body=zlib.compress(body, 1), rows=codec.text(rows)))


def document(connection: Connection, source: str) -> tuple[bytes, dict[str, tuple[str, str]]] | None:
    """A list's last document, and the host and model of each of its rows."""
    row = connection.execute(select(*t.document.c["body", "rows"]).filter_by(source=source)).first()
    if row is None:
        return None
    return zlib.decompress(row.body), msgspec.json.decode(row.rows, type=dict[str, tuple[str, str]])
