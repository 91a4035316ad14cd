"""Questions about many entries: search, one model at every host, and what changed."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.exchange import Fx
from catalog.pricing.hosts import link
from catalog.pricing.lookup import lookup, near
from catalog.pricing.meters import METERS
from catalog.pricing.money import tidy
from catalog.pricing.price import Price, currency_code, service_name
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.timeline import Entry, Status, entry_name
from catalog.pricing.times import When, moment, utcnow

DEFAULT_MIX = {"input": 750_000, "output": 250_000}


def search(snapshot: Snapshot, host: str = "", words: str = "") -> list[Entry]:
    """Approved entries whose host, model, upstream or name hold all the words."""
    found = snapshot.approved
    if host:
        host = host.lower()
        found = [entry for entry in found if entry.host == host]
    for word in words.lower().split()[:10]:
        found = [entry for entry in found if word in entry.search_text]
    return found


class Offer(Struct):
    host: str
    model: str
    upstream: str | None
    service: str
    cost: Decimal  # of the mix
    rates: dict[str, Decimal]
    fx: Fx | None
    status: Status
    version: int


class LeftOut(Struct):
    host: str
    model: str
    upstream: str | None
    reason: str


class Comparison(Struct):
    model: str  # the name that links the offers
    currency: str
    mix: dict[str, int]
    items: list[Offer]  # cheapest first
    left_out: list[LeftOut]
    total: int
    next: None = None


def siblings(snapshot: Snapshot, name: str) -> list[Entry]:
    """One model's entries at all hosts, with their upstreams. `name` is its link."""
    listed = snapshot.by_link.get(name, [])
    return listed + [entry for own in listed for entry in snapshot.upstreams.get((own.host, own.model), ())]


def compare(
    snapshot: Snapshot,
    model: str,
    mix: dict[str, int] | None = None,
    *,
    at: When | None = None,
    currency: str = "USD",
    context: int = 0,
    service: str | None = None,
) -> Comparison:
    """`mix` is tokens by meter over any number of calls; `context` picks their tier."""
    mix = {meter: tokens for meter, tokens in (mix or {}).items() if tokens} or DEFAULT_MIX
    if min(mix.values()) < 0 or context < 0:
        raise BadInput("a number of tokens cannot be negative")
    when, currency, name = utcnow() if at is None else moment(at), currency_code(currency), _link_of(snapshot, model)
    offers, left_out = [], []
    for entry in sorted(siblings(snapshot, name), key=lambda entry: entry.key):
        try:
            offers.append(_offer(snapshot, entry, mix, when, currency, context, service_name(service)))
        except NoPrice as error:
            left_out.append(LeftOut(entry.host, entry.model, entry.upstream or None, str(error)))
    return Comparison(name, currency, mix, sorted(offers, key=lambda offer: offer.cost), left_out, len(offers))


def _link_of(snapshot: Snapshot, model: str) -> str:
    """From the link itself, or from the model's id at any host."""
    if link(model) in snapshot.by_link:
        return link(model)
    ids = (model, model.partition("/")[2])
    links = {entry.state.link for name in ids for entry in snapshot.by_model.get(name, ()) if not entry.upstream}
    if len(links) == 1:
        return links.pop()
    suggestions = tuple(sorted(links)) or near(link(model), list(snapshot.by_link))
    raise NoPrice(
        "ambiguous" if links else "unknown", f"No one model is known as {model!r}. Try its maker's id.", suggestions
    )


def _offer(
    snapshot: Snapshot, entry: Entry, mix: dict[str, int], at: datetime, currency: str, context: int, service: str
) -> Offer:
    host, model, upstream = entry.key
    answer = lookup(
        snapshot, host, model, at=at, context=context, currency=currency, service=service, upstream=upstream
    )
    if answer.model != model:
        raise NoPrice("unknown", f"{entry_name(*entry.key)} is an alias of {answer.model}.")
    if entry.state.is_unlisted(at):
        raise NoPrice("unknown", f"{entry_name(*entry.key)} is no longer listed.")
    if missing := [meter for meter in mix if meter not in answer.rates]:
        raise NoPrice("unknown", f"{entry_name(*entry.key)} has no {missing[0]} rate.")
    cost = sum((answer.rates[meter] * tokens / METERS[meter].per for meter, tokens in mix.items()), Decimal(0))
    service = entry.state.info.service or service
    return Offer(
        host, model, upstream or None, service, tidy(cost), answer.rates, answer.fx, answer.status, answer.version
    )


class Change(Struct, omit_defaults=True):
    revision: int
    kind: Literal["version", "withdrawal", "status", "alias"]
    host: str
    model: str
    upstream: str | None
    version: int | None = None
    valid_from: datetime | None = None
    price: Price | None = None
    previous: Price | None = None  # what was served for `valid_from` before
    status: Status | None = None
    target: str | None = None


def changes_since(snapshot: Snapshot, since: int) -> list[Change]:
    """Oldest first, so a page of them stays the same while later ones are added."""
    snapshot.check_revision(since)
    found = [change for entry in snapshot.entries.values() if entry.versions for change in _changes(entry, since)]
    for history in snapshot.aliases.values():
        for alias in history:
            if alias.revision > since:
                who = (alias.host, alias.name, None)
                found.append(Change(alias.revision, "alias", *who, valid_from=alias.valid_from, target=alias.target))
    return sorted(found, key=lambda change: (change.revision, change.host, change.model, change.upstream or ""))


def _changes(entry: Entry, since: int) -> Iterator[Change]:
    who = (entry.host, entry.model, entry.upstream or None)
    for version in entry.versions:
        what = (version.id, version.valid_from, version.price)
        if version.revision > since:
            before = entry.timeline_at(version.revision - 1).at(version.valid_from)
            yield Change(version.revision, "version", *who, *what, before.price if before else None)
        if version.withdrawn and version.withdrawn > since:
            yield Change(version.withdrawn, "withdrawal", *who, *what)
    last: Status = "approved"
    for revision, state in entry.states:
        if revision >= entry.versions[0].revision:
            status = state.status(state.disputed_from or utcnow())
            if status != last and revision > since:
                yield Change(revision, "status", *who, valid_from=state.disputed_from, status=status)
            last = status
