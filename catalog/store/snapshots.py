"""Reads what is served into a snapshot, and keeps that up with the revision."""

from sqlalchemy import Connection, select

from catalog.pricing.exchange import ExchangeDay
from catalog.pricing.snapshot import Snapshot, Update
from catalog.pricing.timeline import Alias, Entry, Version
from catalog.store import codec
from catalog.store import tables as t
from catalog.store.dossiers import ALIAS_COLUMNS


def latest(connection: Connection, known: Snapshot | None = None) -> Snapshot:
    """`known` itself if nothing has changed. Otherwise only what it lacks is read."""
    since = known.revision if known else 0
    times = connection.execute(select(t.revision.c.at).where(t.revision.c.id >= since).order_by(t.revision.c.id))
    revisions = list(times.scalars())
    if known and since and revisions[:1] != known.revisions[-1:]:
        return latest(connection)  # the database was restored from a backup
    revisions = revisions[1:] if since else revisions
    if known and not revisions:
        return known
    # Rows are only ever added, so a bound on their revision gives a consistent view without holding a lock.
    until = since + len(revisions)
    days = select(*t.exchange_day.c["day", "revision", "rates"]).where(
        t.exchange_day.c.revision.between(since + 1, until)
    )
    aliases = select(*ALIAS_COLUMNS).where(t.alias.c.revision.between(since + 1, until)).order_by(t.alias.c.id)
    update = Update(
        revisions,
        _entries(connection, since, until),
        [Alias(*row) for row in connection.execute(aliases).all()],
        [ExchangeDay(*row) for row in connection.execute(days).all()],
    )
    return Snapshot(update, known)


def _entries(connection: Connection, since: int, until: int) -> list[Entry]:
    changed = t.entry.c.revision > since
    rows = connection.execute(select(*t.entry.c["id", "host", "model", "upstream"]).where(changed)).all()
    entries = {number: Entry(host, model, upstream, [], []) for number, host, model, upstream in rows}

    states = select(t.entry_state).join(t.entry).where(changed, t.entry_state.c.revision <= until)
    for number, revision, state in connection.execute(states.order_by(t.entry_state.c.revision)):
        if entry := entries.get(number):
            entry.states.append((revision, codec.state(state)))

    columns = (*t.version.c["entry_id", "id", "revision", "valid_from", "price", "first_seen"], t.withdrawal.c.revision)
    versions = select(*columns).select_from(t.version.join(t.entry).outerjoin(t.withdrawal))
    versions = versions.where(changed, t.version.c.revision <= until).order_by(t.version.c.id)
    for number, version, revision, start, price, first_seen, withdrawn in connection.execute(versions):
        if entry := entries.get(number):
            withdrawn = withdrawn if withdrawn and withdrawn <= until else None
            entry.versions.append(Version(version, revision, start, codec.price(price), first_seen, withdrawn))
    return [entry for entry in entries.values() if entry.states]
