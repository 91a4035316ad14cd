"""One write transaction: it hands out dossiers, takes their changes, and writes those in a few bulk statements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from functools import cached_property
from itertools import count
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, Table, bindparam, func, select

from catalog.pricing.feed import EntryKey
from catalog.pricing.hosts import LARGEST_MAKERS, MAKERS
from catalog.pricing.price import Price
from catalog.pricing.timeline import State
from catalog.pricing.times import utcnow
from catalog.records import Approved, Candidate, Dossier, Proposal, ProposalStatus, Provenance, Standing, Withdrawal
from catalog.store import codec, dossiers
from catalog.store import tables as t
from catalog.store.database import Database, chunks

_INSERT_ORDER = (
    t.entry,
    t.entry_state,
    t.quote,
    t.version,
    t.withdrawal,
    t.proposal,
    t.alias,
    t.exchange_day,
    t.activity,
)


@contextmanager
def transaction(database: Database, seen: datetime | None = None) -> Iterator["Ledger"]:
    """`seen` is for replays: the time at which the transaction is taken to happen."""
    with database.write() as connection:
        ledger = Ledger(connection, seen)
        yield ledger
        ledger.flush()


class Ledger:
    def __init__(self, connection: Connection, seen: datetime | None) -> None:
        self.connection = connection
        self.clock, self.rules = connection.execute(select(*t.head.c["clock", "rules"])).one()
        self.seen = seen or utcnow()
        self.now: datetime = max(self.seen, self.clock)
        self.revision: int = self._last_id(t.revision) + 1  # the one it makes, if it changes what is served
        self.serves_change = False
        self.opened: dict[int, Dossier] = {}
        self.proposed: dict[int, tuple[Dossier, Proposal]] = {}
        self._rows: dict[Table, list[dict[str, Any]]] = defaultdict(list)
        self._ids: dict[Table, Iterator[int]] = {}
        self._created: set[int] = set()
        self._served: set[int] = set()
        self._states: set[int] = set()
        self._announcing: dict[int, bool] = {}
        self._replaced_quotes: list[dict[str, Any]] = []
        self.closed: dict[int, Proposal] = {}

    @property
    def resulting_revision(self) -> int:
        return self.revision if self.serves_change else self.revision - 1

    @cached_property
    def entry_ids(self) -> dict[EntryKey, int]:
        rows = self.connection.execute(select(*t.entry.c["host", "model", "upstream", "id"])).all()
        return {(host, model, upstream): entry for host, model, upstream, entry in rows}

    def open(self, ids: Iterable[int]) -> list[Dossier]:
        ids = list(ids)
        self.opened |= dossiers.load(self.connection, {entry for entry in ids if entry not in self.opened})
        return [self.opened[entry] for entry in ids]

    def create(self, key: EntryKey) -> Dossier:
        dossier = Dossier(self._next_id(t.entry), key)
        self.opened[dossier.id] = dossier
        self._created.add(dossier.id)
        return dossier

    def linked(self, hosts: Iterable[str], links: set[str]) -> list[Dossier]:
        """The listed entries of these models at these hosts."""
        query = select(*t.entry.c["id", "host"]).where(t.entry.c.upstream == "")
        hosts = set(hosts)
        rows = (
            row for chunk in chunks(links) for row in self.connection.execute(query.where(t.entry.c.link.in_(chunk)))
        )
        created = (self.opened[entry] for entry in self._created)
        fresh = [d for d in created if d.state and d.state.link in links and d.key[0] in hosts and not d.key[2]]
        return self.open([entry for entry, host in rows if host in hosts]) + fresh

    def set_quote(self, dossier: Dossier, source: str, standing: Standing | None, text: str = "") -> None:
        """Once per entry and source. `text` saves encoding the quote again."""
        if dossier.standing.pop(source, None):
            self._replaced_quotes.append({"entry": dossier.id, "name": source})
        if standing:
            dossier.standing[source] = standing
            self._rows[t.quote].append(
                {
                    "entry_id": dossier.id,
                    "source": source,
                    "quote": text or codec.text(standing.quote),
                    "since": standing.since,
                    "until": standing.until,
                }
            )

    def set_state(self, dossier: Dossier, state: State) -> None:
        self._announcing[dossier.id] = bool(dossier.announced_dates(self.now))
        if state != dossier.state:
            dossier.state = state
            self._states.add(dossier.id)
            self._serve(dossier)

    def add_version(
        self,
        dossier: Dossier,
        price: Price,
        start: datetime,
        provenance: Provenance,
        first_seen: datetime | None = None,
    ) -> Approved:
        version = Approved(self._next_id(t.version), self.revision, start, price, first_seen, provenance=provenance)
        dossier.versions.append(version)
        self._rows[t.version].append(
            {
                "id": version.id,
                "entry_id": dossier.id,
                "revision": self.revision,
                "valid_from": start,
                "price": codec.text(price),
                "first_seen": first_seen,
                "provenance": codec.text(provenance),
            }
        )
        self._serve(dossier)
        return version

    def withdraw(self, dossier: Dossier, version: Approved, withdrawal: Withdrawal) -> Approved:
        withdrawn = replace(version, withdrawn=self.revision, withdrawal=withdrawal)
        dossier.versions[dossier.versions.index(version)] = withdrawn
        row = {"version_id": version.id, "revision": self.revision, "withdrawal": codec.text(withdrawal)}
        self._rows[t.withdrawal].append(row)
        self._serve(dossier)
        return withdrawn

    def propose(self, dossier: Dossier, candidate: Candidate, status: ProposalStatus, opened_at: datetime) -> None:
        proposal = Proposal(self._next_id(t.proposal), candidate, status, opened_at)
        dossier.open.append(proposal)
        self.proposed[proposal.id] = (dossier, proposal)

    def close(self, dossier: Dossier, proposal: Proposal, status: ProposalStatus, by: str = "", note: str = "") -> None:
        (dossier.rejected if proposal.status == "rejected" else dossier.open).remove(proposal)
        proposal.status, proposal.closed_at, proposal.closed_by, proposal.note = status, self.now, by, note
        if status == "rejected":
            dossier.rejected.append(proposal)
        if proposal.id not in self.proposed:
            self.closed[proposal.id] = proposal

    def add_alias(
        self, host: str, name: str, target: str | None, valid_from: datetime, source: str = "", official: bool = False
    ) -> None:
        row = {"host": host, "name": name, "target": target, "valid_from": valid_from}
        self._rows[t.alias].append(row | {"source": source, "official": official, "revision": self.revision})
        self.serves_change = True

    def add_exchange_day(self, day: date, rates: str) -> None:
        self._rows[t.exchange_day].append({"day": day, "rates": rates, "revision": self.revision})
        self.serves_change = True

    def log(self, by: str, action: str, summary: str, note: str = "", dossier: Dossier | None = None) -> None:
        """Call it last, when it is known whether the transaction makes a revision."""
        row = {"at": self.seen, "by": by, "action": action, "summary": summary, "note": note}
        links = {"entry_id": dossier.id if dossier else None, "revision": self.revision if self.serves_change else None}
        self._rows[t.activity].append(row | links)

    def flush(self) -> None:
        run, rows = self.connection.execute, self._rows
        run(t.head.update().values(clock=self.clock, rules=self.rules))
        if self.serves_change:
            run(t.revision.insert().values(id=self.revision, at=utcnow()))
        if self._replaced_quotes:
            run(
                t.quote.delete().filter_by(entry_id=bindparam("entry"), source=bindparam("name")), self._replaced_quotes
            )
        self._flush_entries()
        self._flush_proposals()
        for table in _INSERT_ORDER:
            if rows[table]:
                run(table.insert(), rows[table])

    def _flush_entries(self) -> None:
        run, links = self.connection.execute, []
        for entry in sorted(self._states):
            dossier = self.opened[entry]
            assert dossier.state is not None
            state = {"entry_id": entry, "revision": self.revision, "state": codec.text(dossier.state)}
            self._rows[t.entry_state].append(state)
            if entry in self._created:
                host, model, upstream = dossier.key
                self._rows[t.entry].append(
                    {
                        "id": entry,
                        "host": host,
                        "model": model,
                        "upstream": upstream,
                        "link": dossier.state.link,
                        "announces": self._announcing[entry],
                        "revision": self.revision,
                    }
                )
            else:
                links.append({"entry": entry, "name": dossier.state.link})
        if links:
            moved = t.entry.update().where(t.entry.c.id == bindparam("entry"), t.entry.c.link != bindparam("name"))
            run(moved.values(link=bindparam("name")), links)
        for chunk in chunks(self._served - self._created):
            run(t.entry.update().where(t.entry.c.id.in_(chunk)).values(revision=self.revision))
        for announces in (True, False):
            for chunk in chunks(
                e for e, flag in self._announcing.items() if flag == announces and e not in self._created
            ):
                changed = t.entry.update().where(t.entry.c.id.in_(chunk), t.entry.c.announces != announces)
                run(changed.values(announces=announces))

    def _flush_proposals(self) -> None:
        alike = defaultdict(list)
        for proposal in self.closed.values():
            alike[proposal.status, proposal.closed_by, proposal.note].append(proposal.id)
        for (status, by, note), ids in alike.items():
            closing = t.proposal.update().values(status=status, closed_at=self.now, closed_by=by, note=note)
            for chunk in chunks(ids):
                self.connection.execute(closing.where(t.proposal.c.id.in_(chunk)))
        self._rows[t.proposal] = [
            {
                "id": proposal.id,
                "entry_id": dossier.id,
                "status": proposal.status,
                "kind": proposal.candidate.kind,
                "grade": proposal.candidate.grade,
                "alone": proposal.candidate.alone,
                "harm": _harm(dossier.key[0], proposal.candidate),
                "opened_at": proposal.opened_at,
                "closed_at": proposal.closed_at,
                "closed_by": proposal.closed_by,
                "note": proposal.note,
                "candidate": codec.text(proposal.candidate),
            }
            for dossier, proposal in self.proposed.values()
        ]

    def _serve(self, dossier: Dossier) -> None:
        self._served.add(dossier.id)
        self.serves_change = True

    def _next_id(self, table: Table) -> int:
        """Safe under the write lock, and it spares asking the database for each new row's id."""
        if table not in self._ids:
            self._ids[table] = count(self._last_id(table) + 1)
        return next(self._ids[table])

    def _last_id(self, table: Table) -> int:
        return self.connection.scalar(select(func.max(table.c.id))) or 0


def _harm(host: str, candidate: Candidate) -> float:
    """The queue's order: a served price in doubt before a missing one, makers first, then doubt and size."""
    reach = 100 * ((host in MAKERS) + (host in LARGEST_MAKERS))
    doubt = {"suspect": 20, "conflict": 10}.get(candidate.grade, 0)
    if candidate.kind == "new":
        # Nothing wrong is served yet, and most suspect newcomers are a subscription's zeros, which harm nobody.
        return reach + (-doubt if candidate.grade == "suspect" else doubt)
    return 1000 + reach + doubt + 9 * float(min(candidate.deviation or 0, 5))
