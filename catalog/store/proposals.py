"""Queries on the queue. None of them loads more of it than is shown."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, func, select, tuple_

from catalog.options import choices, names
from catalog.pricing.feed import EntryKey
from catalog.pricing.price import Price
from catalog.records import GRADES, KINDS, OPEN, PROPOSAL_STATUSES, Grade, Kind, NotFound, Proposal, ProposalStatus
from catalog.store import codec, dossiers
from catalog.store import tables as t
from catalog.store.database import chunks

_p, _e = t.proposal.c, t.entry.c
_WITH_ENTRY = t.proposal.join(t.entry)
# A router's upstreams are in use when its model is: any of them may serve the call.
_IN_DEMAND = (
    select(func.sum(t.demand.c.lookups))
    .where(t.demand.c.host == _e.host, t.demand.c.model == _e.model, t.demand.c.upstream.in_([_e.upstream, ""]))
    .scalar_subquery()
)
_PLACE = (-func.coalesce(_IN_DEMAND, 0), -_p.harm, _p.id)  # in the queue, the least first


class Filter(Struct, frozen=True, kw_only=True):
    statuses: tuple[ProposalStatus, ...] = ("pending",)
    hosts: tuple[str, ...] = ()
    model: str = ""
    upstream: str | None = None
    kind: Kind | None = None
    grades: tuple[Grade, ...] = ()
    search: str = ""  # words that must all occur in the host, model or upstream
    bulk_only: bool = False
    after: int = 0
    up_to: int | None = None  # the newest id that the reviewer was shown, which keeps later arrivals out

    @classmethod
    def typed(
        cls,
        status: str | None = None,
        host: str | None = None,
        model: str | None = None,
        upstream: str | None = None,
        kind: str | None = None,
        grade: str | None = None,
        search: str | None = None,
    ) -> "Filter":
        """From a query or from options, where lists are comma-separated."""
        kinds = choices(kind, "kind", KINDS)
        return cls(
            statuses=choices(status, "status", PROPOSAL_STATUSES) or ("pending",),
            hosts=names(host or ""),
            model=model or "",
            upstream=upstream,
            kind=kinds[0] if len(kinds) == 1 else None,
            grades=choices(grade, "grade", GRADES),
            search=search or "",
        )

    def conditions(self) -> list[ColumnElement[bool]]:
        wanted: list[ColumnElement[bool]] = [_p.status.in_(self.statuses)]
        if self.hosts:
            wanted.append(_e.host.in_(self.hosts))
        if self.model:
            wanted.append(_e.model == self.model)
        if self.upstream is not None:
            wanted.append(_e.upstream == self.upstream)
        if self.kind:
            wanted.append(_p.kind == self.kind)
        if self.grades:
            wanted.append(_p.grade.in_(self.grades))
        if self.bulk_only:
            wanted.append(~_p.alone)
        if self.after:
            wanted.append(_p.id > self.after)
        if self.up_to is not None:
            wanted.append(_p.id <= self.up_to)
        name = _e.host + "/" + _e.model + " " + _e.upstream
        return wanted + [name.icontains(word, autoescape=True) for word in self.search.split()[:10]]


class Item(Struct):
    """A proposal with what is needed to show it."""

    key: EntryKey
    proposal: Proposal
    approved: Price | None  # the price that it would replace
    lookups: int


class Tally(Struct):
    host: str
    kind: Kind
    grade: Grade
    alone: bool
    count: int
    newest: int


def page(connection: Connection, wanted: Filter, limit: int, offset: int = 0) -> list[Item]:
    """Open proposals: those in demand first, then by harm. Closed ones: the latest first."""
    order: list[Any] = list(_PLACE)
    if set(OPEN).isdisjoint(wanted.statuses):
        order = [_p.closed_at.desc(), _p.id.desc()]
    return items(
        connection, list(connection.scalars(_select(wanted, _p.id).order_by(*order).limit(limit).offset(offset)))
    )


def following(connection: Connection, wanted: Filter, number: int) -> int | None:
    """The open proposal that comes after this one in the order of `page`. This one may have been decided."""
    place = connection.execute(select(*_PLACE).select_from(_WITH_ENTRY).where(_p.id == number)).one()
    later = _select(wanted, _p.id).where(tuple_(*_PLACE) > tuple(place), _p.id != number)
    return connection.scalars(later.order_by(*_PLACE).limit(1)).first()


def item(connection: Connection, number: int) -> Item:
    for found in items(connection, [number]):
        return found
    raise NotFound(f"There is no proposal {number}.")


def items(connection: Connection, ids: list[int]) -> list[Item]:
    """In the order of `ids`, without those that do not exist."""
    query = select(*_e["host", "model", "upstream"], _IN_DEMAND, *dossiers.PROPOSAL_COLUMNS).select_from(_WITH_ENTRY)
    found = {}
    for chunk in chunks(ids):
        for host, model, upstream, lookups, *columns in connection.execute(query.where(_p.id.in_(chunk))).all():
            found[columns[0]] = Item((host, model, upstream), dossiers.proposal(*columns), None, int(lookups or 0))
    prices: dict[int | None, Price] = {}
    for replaced in chunks({item.proposal.candidate.replaces for item in found.values()} - {None}):
        rows = connection.execute(select(*t.version.c["id", "price"]).where(t.version.c.id.in_(replaced)))
        prices |= {version: codec.price(price) for version, price in rows}
    for item in found.values():
        item.approved = prices.get(item.proposal.candidate.replaces)
    return [found[number] for number in ids if number in found]


def count(connection: Connection, wanted: Filter) -> int:
    return connection.scalar(_select(wanted, func.count())) or 0


def ids_of(connection: Connection, wanted: Filter, limit: int | None = None) -> list[int]:
    return list(connection.scalars(_select(wanted, _p.id).order_by(_p.id).limit(limit)))


def entries_of(connection: Connection, wanted: Filter) -> set[int]:
    return set(connection.scalars(_select(wanted, _p.entry_id)))


def owners(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    """Proposal to entry."""
    query = select(*_p["id", "entry_id"])
    return {row[0]: row[1] for chunk in chunks(ids) for row in connection.execute(query.where(_p.id.in_(chunk))).all()}


def tallies(connection: Connection, wanted: Filter) -> list[Tally]:
    groups = (_e.host, _p.kind, _p.grade, _p.alone)
    return [
        Tally(*row)
        for row in connection.execute(_select(wanted, *groups, func.count(), func.max(_p.id)).group_by(*groups))
    ]


def ages(connection: Connection) -> dict[tuple[str, str], tuple[int, datetime]]:
    """For each open status and kind: the number of proposals, and when the oldest was opened."""
    query = select(_p.status, _p.kind, func.count(), func.min(_p.opened_at))
    query = query.where(_p.status.in_(OPEN)).group_by(_p.status, _p.kind)
    return {(status, kind): (number, oldest) for status, kind, number, oldest in connection.execute(query)}


def _select(wanted: Filter, *columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).select_from(_WITH_ENTRY).where(*wanted.conditions())
