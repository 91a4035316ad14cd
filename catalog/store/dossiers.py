"""Reads all that is known about entries."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, select

from catalog.pricing.feed import EntryKey
from catalog.pricing.timeline import Alias
from catalog.records import OPEN, Approved, Dossier, Proposal, Standing
from catalog.store import codec
from catalog.store import tables as t
from catalog.store.database import chunks

ALIAS_COLUMNS = t.alias.c["host", "name", "target", "valid_from", "revision", "source", "official"]
PROPOSAL_COLUMNS = t.proposal.c["id", "candidate", "status", "opened_at", "closed_at", "closed_by", "note"]


def entry_id(connection: Connection, key: EntryKey) -> int | None:
    host, model, upstream = key
    query = select(t.entry.c.id).filter_by(host=host, model=model, upstream=upstream)
    return connection.scalars(query).first()


def other_spelling(connection: Connection, key: EntryKey) -> EntryKey | None:
    host, model, upstream = key
    rows = connection.execute(select(t.entry.c.model, t.entry.c.upstream).filter_by(host=host))
    return next(((host, m, u) for m, u in rows if (m.lower(), u.lower()) == (model.lower(), upstream.lower())), None)


def alias_history(connection: Connection, host: str, name: str) -> list[Alias]:
    query = select(*ALIAS_COLUMNS).filter_by(host=host, name=name).order_by(t.alias.c.id)
    return [Alias(*row) for row in connection.execute(query).all()]


def entry_of_version(connection: Connection, version: int) -> int | None:
    return connection.scalars(select(t.version.c.entry_id).filter_by(id=version)).first()


def dossier(connection: Connection, key: EntryKey) -> Dossier | None:
    found = entry_id(connection, key)
    return None if found is None else load(connection, [found])[found]


def load(connection: Connection, ids: Iterable[int]) -> dict[int, Dossier]:
    found: dict[int, Dossier] = {}
    for chunk in chunks(ids):
        entries = select(*t.entry.c["id", "host", "model", "upstream"]).where(t.entry.c.id.in_(chunk))
        for entry, host, model, upstream in connection.execute(entries).all():
            found[entry] = Dossier(entry, (host, model, upstream))

        states = select(*t.entry_state.c["entry_id", "state"]).where(t.entry_state.c.entry_id.in_(chunk))
        latest = {row[0]: row[1] for row in connection.execute(states.order_by("entry_id", "revision")).all()}
        for entry, state in latest.items():
            found[entry].state = codec.state(state)

        quotes = select(t.quote).where(t.quote.c.entry_id.in_(chunk))
        for entry, source, quote, since, until in connection.execute(quotes).all():
            found[entry].standing[source] = Standing(source, codec.quote(quote), since, until)

        versions = select(t.version, *t.withdrawal.c["revision", "withdrawal"]).outerjoin(t.withdrawal)
        for row in connection.execute(versions.where(t.version.c.entry_id.in_(chunk)).order_by(t.version.c.id)).all():
            found[row[1]].versions.append(_approved(row))

        proposals = select(t.proposal.c.entry_id, *PROPOSAL_COLUMNS).where(
            t.proposal.c.entry_id.in_(chunk),
            # Concatenation keeps SQLite on the entry's index: by status it would read the whole queue for one entry.
            (t.proposal.c.status + "").in_([*OPEN, "rejected"]),
        )
        for entry, *columns in connection.execute(proposals.order_by(t.proposal.c.id)).all():
            record = proposal(*columns)
            (found[entry].rejected if record.status == "rejected" else found[entry].open).append(record)
    return found


def proposal(number: int, candidate: str, *rest: Any) -> Proposal:
    """From `PROPOSAL_COLUMNS`."""
    return Proposal(number, codec.candidate(candidate), *rest)


def _approved(row: Sequence[Any]) -> Approved:
    number, _, revision, valid_from, price, first_seen, provenance, withdrawn, withdrawal = row
    return Approved(
        number,
        revision,
        valid_from,
        codec.price(price),
        first_seen,
        withdrawn,
        provenance=codec.provenance(provenance),
        withdrawal=codec.withdrawal(withdrawal) if withdrawal else None,
    )
