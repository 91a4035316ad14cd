"""Which rates apply to a call. That changes only at a few known times and prompt sizes, so it is worked out once."""

import weakref
from bisect import bisect_right
from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec import Struct

from catalog.pricing.lookup import card_for, serving_upstreams
from catalog.pricing.price import Card
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.timeline import Entry, Version
from catalog.pricing.windows import covers
from catalog.usage.hosts import DEFAULT, RULES

# Callers choose the spellings, labels and revisions, so what is kept has a limit.
_MAX_KEPT = 50_000

# What selects rates, besides the time and the prompt's size: upstream tag, provider label, service, region, revision.
Terms = tuple[str | None, str | None, str, str | None, int | None]


class Tariff(Struct, frozen=True):
    model: str
    upstream: str | None
    version: int
    currency: str
    card: Card
    fixed: dict[str, tuple[Decimal, Decimal]]  # for each meter without variants: its rate, and the price of one
    request_fee: bool
    doubts: tuple[str, ...]  # flags
    # Where the upstream is uncertain, the differently priced ones that could have served.
    rivals: "tuple[Tariff, ...]" = ()
    dearest_rival_applies: bool = False


class _Book(Struct):
    """The tariffs of one name. Between two of its times, and two of its sizes, nothing about that name changes."""

    times: list[datetime]
    sizes: list[int]
    windows: list[str]
    tariffs: dict[tuple[Any, ...], Tariff] = {}


class _Shelf(Struct):
    books: dict[tuple[str, str], _Book] = {}
    kept: int = 0


_shelves: dict[int, _Shelf] = {}  # by the id of a snapshot, while that lives; a WeakKeyDictionary is slower


def tariff_for(snapshot: Snapshot, host: str, model: str, at: datetime, prompt: int, terms: Terms) -> Tariff:
    """Raises `NoPrice`. Threads may race here, at the cost of working one tariff out twice."""
    try:
        book = _shelves[id(snapshot)].books[host, model]
    except KeyError:
        snapshot.resolve(host, model, at, terms[0] or "", terms[-1])  # an unknown name gets no book
        book = _make_room(snapshot).books[host, model] = _book(snapshot, host, model)
    key: tuple[Any, ...] = (bisect_right(book.times, at), bisect_right(book.sizes, prompt) if book.sizes else 0, terms)
    if book.windows:
        key = (*key, *[covers(window, at) for window in book.windows])
    tariff = book.tariffs.get(key)
    if tariff is None:
        tariff = book.tariffs[key] = _work_out(snapshot, host, model, at, prompt, terms)
        _make_room(snapshot)
    return tariff


def _make_room(snapshot: Snapshot) -> _Shelf:
    shelf = _shelves.get(id(snapshot))
    if shelf is None:
        weakref.finalize(snapshot, _shelves.pop, id(snapshot), None)
    if shelf is None or shelf.kept >= _MAX_KEPT:
        shelf = _shelves[id(snapshot)] = _Shelf()
    shelf.kept += 1
    return shelf


def _book(snapshot: Snapshot, host: str, name: str) -> _Book:
    aliases, entries = snapshot.meanings(host, name)
    versions = [version for entry in entries for version in entry.versions]
    states = [state for entry in entries for _, state in entry.states]
    times = {
        *[alias.valid_from for alias in aliases],
        *[time for version in versions for time in (version.valid_from, version.first_seen)],
        *[time for state in states for time in (state.disputed_from, state.unlisted_since)],
    }
    return _Book(
        sorted(time for time in times if time is not None),
        sorted({size for version in versions for size in version.price.tiers if size}),
        sorted({window for version in versions for window in version.price.windows}),
    )


def _work_out(snapshot: Snapshot, host: str, model: str, at: datetime, prompt: int, terms: Terms) -> Tariff:
    upstream, provider, service, region, revision = terms

    def tariff(entry: Entry, version: Version, card: Card | None = None, *doubts: str, **more: Any) -> Tariff:
        price, state = version.price, entry.state_at(revision)
        own_region = region if region and region in price.regions else ""
        if card is None or own_region:
            card = card_for(entry, price, at, prompt, service, own_region, revision)
        applying = {
            "region_unknown": region and not own_region,
            "backdated": version.is_backdated(at),
            "disputed": state.status(at) == "disputed",
            "unlisted": state.is_unlisted(at),
        }
        doubts = (*doubts, *[flag for flag, applies in applying.items() if applies])
        fixed = {meter: (rate, card.each[meter]) for meter, rate in card.rates.items() if meter not in card.variants}
        fee = "request" in card.rates or "request" in card.variants
        return Tariff(entry.model, entry.upstream or None, version.id, price.currency, card, fixed, fee, doubts, **more)

    if upstream:
        return tariff(*snapshot.find(host, model, at, upstream, revision))
    listing = snapshot.resolve(host, model, at, "", revision)
    upstreams = [entry for entry in snapshot.upstreams.get((host, listing.model), ()) if entry.known_at(revision)]
    if not (provider or upstreams or RULES.get(host, DEFAULT).router):
        return tariff(*snapshot.find(host, model, at, "", revision))

    # A router charges the price of the upstream that served, and a response names only that upstream's provider.
    serving = sorted(serving_upstreams(snapshot, listing, at, prompt, service, revision), key=lambda s: s[0].upstream)
    named = [found for found in serving if provider and _is_called(found[0], provider.lower(), revision)]
    rivals = _distinct([tariff(*found) for found in named or serving])
    if not named:
        return tariff(*snapshot.find(host, model, at, "", revision), None, "upstream_unknown", rivals=rivals)
    return rivals[0] if len(rivals) == 1 else tariff(*named[0], rivals=rivals, dearest_rival_applies=True)


def _is_called(entry: Entry, label: str, revision: int | None) -> bool:
    return label in (entry.state_at(revision).info.provider.lower(), entry.upstream.lower())


def _distinct(tariffs: list[Tariff]) -> tuple[Tariff, ...]:
    kept: list[Tariff] = []
    for tariff in tariffs:
        rates = (tariff.currency, tariff.card.rates, tariff.card.variants)
        if all(rates != (other.currency, other.card.rates, other.card.variants) for other in kept):
            kept.append(tariff)
    return tuple(kept)
