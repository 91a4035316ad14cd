"""Proposals, versions and sources as the API and `--json` show them, and prices as people send them."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import EntryKey, check_name
from catalog.pricing.money import check_amount, plain
from catalog.pricing.price import MAX_CONTEXT, MAX_RATES, STANDARD, Price, Rate, region_name, service_name
from catalog.pricing.timeline import Entry, Status, Timeline
from catalog.pricing.windows import spans, window
from catalog.records import Approved, Claim, Dossier, Grade, Kind, Origin, ProposalStatus, Withdrawal
from catalog.store.proposals import Item

T = TypeVar("T")
MAX_DIGITS = 20
Short = Annotated[str, Meta(max_length=300)]


class Page(Struct, Generic[T]):
    items: list[T]
    total: int
    next: str | None = None


class RateView(Struct, forbid_unknown_fields=True):
    meter: Short
    amount: Decimal
    context_from: Annotated[int, Meta(ge=0, le=MAX_CONTEXT)] = 0
    service: Short | None = STANDARD
    window: Short | None = None
    region: Short | None = None
    variant: Short | None = None

    def typed(self) -> Rate:
        """The rate that a person meant."""
        check_amount(self.amount)
        if len(self.amount.as_tuple().digits) > MAX_DIGITS:
            raise BadInput(f"the amount for {self.meter} has more than {MAX_DIGITS} digits")
        service, region, variant = service_name(self.service), region_name(self.region), (self.variant or "").strip()
        for what, name in (("service", service), ("region", region), ("variant", variant)):
            if name:
                check_name(what, name)
        hours = window(spans(self.window)) if self.window else ""
        return Rate(
            self.meter.strip().lower(), Decimal(plain(self.amount)), self.context_from, service, hours, region, variant
        )


Rates = Annotated[list[RateView], Meta(min_length=1, max_length=MAX_RATES)]


def typed_price(currency: str, rates: list[RateView]) -> Price:
    return Price.of(currency, [rate.typed() for rate in rates])


def rate_views(price: Price) -> list[RateView]:
    return [
        RateView(r.meter, r.amount, r.context_from, r.service, r.window or None, r.region or None, r.variant or None)
        for r in price.rates
    ]


class PriceView(Struct):
    currency: str
    rates: list[RateView]


class QuoteView(Struct):
    source: str
    since: datetime
    official: bool
    overruled: bool
    currency: str
    rates: list[RateView]


def _evidence(claims: tuple[Claim, ...]) -> list[QuoteView]:
    return [
        QuoteView(c.source, c.since, c.official, c.overruled, c.price.currency, rate_views(c.price)) for c in claims
    ]


class ProposalView(Struct):
    id: int
    host: str
    model: str
    upstream: str | None
    status: ProposalStatus
    kind: Kind
    grade: Grade
    reason: str
    cause: str | None
    deviation: Decimal | None
    alone: bool
    valid_from: datetime
    currency: str
    rates: list[RateView]
    approved: PriceView | None
    evidence: list[QuoteView]
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None
    note: str | None


def proposal_view(item: Item) -> ProposalView:
    proposal, candidate, (host, model, upstream) = item.proposal, item.proposal.candidate, item.key
    return ProposalView(
        id=proposal.id,
        host=host,
        model=model,
        upstream=upstream or None,
        status=proposal.status,
        kind=candidate.kind,
        grade=candidate.grade,
        reason=candidate.reason,
        cause=candidate.cause or None,
        deviation=candidate.deviation,
        alone=candidate.alone,
        valid_from=candidate.valid_from,
        currency=candidate.price.currency,
        rates=rate_views(candidate.price),
        approved=PriceView(item.approved.currency, rate_views(item.approved)) if item.approved else None,
        evidence=_evidence(candidate.evidence),
        opened_at=proposal.opened_at,
        closed_at=proposal.closed_at,
        closed_by=proposal.closed_by or None,
        note=proposal.note or None,
    )


class VersionView(Struct):
    id: int
    version: int  # the same number, under the name that a price answer gives it
    host: str
    model: str
    upstream: str | None
    revision: int
    valid_from: datetime
    valid_to: datetime | None
    replaced: bool  # a newer version has the same start
    withdrawn: Withdrawal | None
    currency: str
    rates: list[RateView]
    origin: Origin
    approved_by: str
    approved_at: datetime
    note: str
    proposal: int | None
    evidence: list[QuoteView]


def version_view(key: EntryKey, version: Approved, timeline: Timeline[Approved]) -> VersionView:
    provenance, holds = version.provenance, timeline.at(version.valid_from) == version
    return VersionView(
        id=version.id,
        version=version.id,
        host=key[0],
        model=key[1],
        upstream=key[2] or None,
        revision=version.revision,
        valid_from=version.valid_from,
        valid_to=timeline.end_of(version) if holds else None,
        replaced=not holds and not version.withdrawn,
        withdrawn=version.withdrawal,
        currency=version.price.currency,
        rates=rate_views(version.price),
        origin=provenance.origin,
        approved_by=provenance.by,
        approved_at=provenance.at,
        note=provenance.note,
        proposal=provenance.proposal,
        evidence=_evidence(provenance.evidence),
    )


def history(dossier: Dossier) -> list[VersionView]:
    """Oldest first."""
    timeline = dossier.timeline
    return [
        version_view(dossier.key, v, timeline) for v in sorted(dossier.versions, key=lambda v: (v.valid_from, v.id))
    ]


class EntryView(Struct):
    """A search result, with the standard rates of the first tier."""

    host: str
    model: str
    upstream: str | None
    name: str | None
    status: Status
    version: int
    valid_from: datetime
    currency: str
    context_tiers: tuple[int, ...]
    rates: dict[str, Decimal]
    variants: dict[str, dict[str, Decimal]]


def entry_view(entry: Entry, at: datetime) -> EntryView:
    """The version in force, or else the first to come. `entry` has one or the other."""
    version = entry.timeline.at(at) or entry.timeline.versions[0]
    card = version.price.card(at)
    return EntryView(
        entry.host,
        entry.model,
        entry.upstream or None,
        entry.state.info.name or None,
        entry.state.status(at),
        version.id,
        version.valid_from,
        version.price.currency,
        version.price.tiers,
        card.rates if card else {},
        card.variants if card else {},
    )
