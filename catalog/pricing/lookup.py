"""The one price lookup that the API, the pages, the CLI and the client share."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal

from msgspec import Struct

from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.exchange import Fx
from catalog.pricing.money import tidy
from catalog.pricing.price import STANDARD, Card, Price, currency_code, region_name, service_name
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.timeline import CrossCheck, Entry, Status, Version, entry_name
from catalog.pricing.times import When, moment, utcnow


class Range(Struct):
    min: Decimal
    max: Decimal


class Upstreams(Struct):
    """What a caller of a router may really be charged, by meter, over its approved upstreams."""

    tags: list[str]
    range: dict[str, Range]


class Answer(Struct):
    host: str
    model: str  # after aliases
    upstream: str | None
    version: int
    revision: int
    status: Status
    valid_from: datetime
    valid_to: datetime | None
    currency: str
    fx: Fx | None
    service: str
    context_from: int
    context_tiers: tuple[int, ...]
    rates: dict[str, Decimal]
    variants: dict[str, dict[str, Decimal]]
    window: str | None
    region: str | None
    services: tuple[str, ...]
    regions: tuple[str, ...]
    upstreams: Upstreams | None
    cross_check: CrossCheck | None
    backdated: bool
    name: str | None
    context_limit: int | None
    efforts: tuple[str, ...]
    deprecated: bool
    deprecated_on: date | None


def lookup(
    snapshot: Snapshot,
    host: str,
    model: str,
    *,
    at: When | None = None,
    context: int = 0,
    currency: str | None = None,
    service: str | None = None,
    upstream: str | None = None,
    region: str | None = None,
    revision: int | None = None,
) -> Answer:
    """Raises `NoPrice` with the reason, or `BadInput`."""
    when = utcnow() if at is None else moment(at)
    if context < 0:
        raise BadInput("context is the prompt's size in tokens, and cannot be negative")
    service = service_name(service) if service else STANDARD
    region = region_name(region) if region else ""
    try:
        entry, version = snapshot.find(host, model, when, upstream or "", revision)
    except NoPrice as error:
        if error.reason == "unknown":
            error.near = near_names(snapshot, host.lower(), model, upstream or "")
        raise
    price, state = version.price, entry.state_at(revision)
    card = card_for(entry, price, when, context, service, region, revision)
    currency = currency_code(currency) if currency else price.currency
    fx = snapshot.fx(price.currency, currency, when, revision)
    is_listing = not entry.upstream and (entry.host, entry.model) in snapshot.upstreams
    info = state.info
    return Answer(
        host=entry.host,
        model=entry.model,
        upstream=entry.upstream or None,
        version=version.id,
        revision=snapshot.revision if revision is None else revision,
        status=state.status(when),
        valid_from=version.valid_from,
        valid_to=entry.timeline_at(revision).end_of(version),
        currency=currency,
        fx=fx,
        service=service,
        context_from=card.context_from,
        context_tiers=price.tiers,
        rates=_converted(card.rates, fx),
        variants={meter: _converted(amounts, fx) for meter, amounts in card.variants.items()} if card.variants else {},
        window=card.window or None,
        region=region or None,
        services=price.services,
        regions=price.regions,
        upstreams=_upstreams(snapshot, entry, when, context, service, currency, revision) if is_listing else None,
        cross_check=state.cross_check,
        backdated=version.is_backdated(when),
        name=info.name or None,
        context_limit=info.context_limit,
        efforts=info.efforts,
        deprecated=info.deprecated,
        deprecated_on=info.deprecated_on,
    )


def entry_named(snapshot: Snapshot, host: str, model: str, upstream: str = "") -> Entry:
    """The entry of exactly that name, or else what the name means now. It need not have a price."""
    try:
        return snapshot.entries.get((host.lower(), model, upstream)) or snapshot.resolve(
            host, model, utcnow(), upstream
        )
    except NoPrice as error:
        error.near = error.near or near_names(snapshot, host.lower(), model, upstream)
        raise


def card_for(
    entry: Entry, price: Price, at: datetime, context: int, service: str, region: str, revision: int | None
) -> Card:
    """The rates for one call, or `NoPrice`."""
    # An upstream such as `openai/flex` is a service tier in itself: its plain rates are that service's.
    if service != STANDARD and entry.upstream and service == entry.state_at(revision).info.service:
        service = STANDARD
    if card := price.card(at, context, service, region):
        return card
    name = entry_name(*entry.key)
    if region and region not in price.regions:
        regions = ", ".join(price.regions) or "none"
        raise NoPrice("no_region", f"{name} has no rates for region {region!r}. Regions with their own: {regions}.")
    offered = ", ".join(other for other in price.services if price.card(at, context, other, region)) or "none"
    raise NoPrice(
        "no_service", f"{name} has no {service!r} rates for a prompt of {context:,} tokens. Services there: {offered}."
    )


def serving_upstreams(
    snapshot: Snapshot, listing: Entry, at: datetime, context: int, service: str, revision: int | None
) -> Iterator[tuple[Entry, Version, Card]]:
    """The approved upstreams that could have served a call to a router's model."""
    for entry in snapshot.upstreams.get((listing.host, listing.model), ()):
        state = entry.state_at(revision)
        if state.is_unlisted(at):
            continue
        own_service = state.info.service or STANDARD
        if own_service not in (STANDARD, service) or (version := entry.timeline_at(revision).at(at)) is None:
            continue
        if card := version.price.card(at, context, STANDARD if own_service == service else service):
            yield entry, version, card


def near_names(snapshot: Snapshot, host: str, model: str, upstream: str = "") -> tuple[str, ...]:
    """Suggestions for a person. A near name is never a match."""
    if upstream and (host, model, "") in snapshot.entries:
        return tuple(sorted(entry.upstream for entry in snapshot.upstreams.get((host, model), ())))
    if host in snapshot.by_host:
        return near(model, [entry.model for entry in snapshot.by_host[host] if not entry.upstream])
    return near(host, list(snapshot.by_host))


def near(wanted: str, names: list[str]) -> tuple[str, ...]:
    from rapidfuzz import fuzz, process, utils  # only a miss pays for this import

    wanted = wanted[:100]
    # A slip of the finger, or a word more or less.
    alike = {
        name
        for scorer in (fuzz.ratio, fuzz.token_set_ratio)
        for name, _, _ in process.extract(
            wanted, names, scorer=scorer, processor=utils.default_process, score_cutoff=70
        )
    }
    return tuple(sorted(alike - {wanted}, key=lambda name: (-fuzz.ratio(wanted, name), name))[:5])


def _upstreams(
    snapshot: Snapshot, listing: Entry, at: datetime, context: int, service: str, currency: str, revision: int | None
) -> Upstreams | None:
    tags = []
    amounts: dict[str, list[Decimal]] = {}
    for entry, version, card in serving_upstreams(snapshot, listing, at, context, service, revision):
        try:
            fx = snapshot.fx(version.price.currency, currency, at, revision)
        except NoPrice:
            return None  # a range that leaves out an upstream would be a wrong one
        tags.append(entry.upstream)
        for meter, amount in (_converted(card.rates, fx) if fx else card.rates).items():
            amounts.setdefault(meter, []).append(amount)
    if not tags:
        return None
    return Upstreams(sorted(tags), {meter: Range(min(found), max(found)) for meter, found in amounts.items()})


def _converted(amounts: dict[str, Decimal], fx: Fx | None) -> dict[str, Decimal]:
    return {name: tidy(fx.convert(amount)) for name, amount in amounts.items()} if fx else amounts.copy()
