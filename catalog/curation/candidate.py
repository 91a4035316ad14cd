"""From the news about one moment to the one price that it asks for, and what to do with that."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from catalog.curation.compare import agree, aligned, changes, deviation, extended, percent, states
from catalog.curation.grade import grade, headline
from catalog.pricing.money import tidy
from catalog.pricing.price import Price
from catalog.pricing.times import midnight
from catalog.records import Approved, Candidate, Claim, Rules

Action = Literal["pending", "drift", "follow"]


class Case(Struct, frozen=True):
    """One entry at one moment."""

    claims: list[Claim]
    news: list[Claim]
    approved: Approved | None
    listing: Price | None
    rules: Rules


def choose(case: Case) -> tuple[Action, Candidate] | None:
    """The news that would be queued leads; then the one that changed last, the dearer, the first by name."""
    options = []
    for leader, claim in _leaders(case):
        price = _combined(leader, claim, case)
        if case.approved is None or price != case.approved.price:
            options.append((claim, _judged(leader, price, case)))
    if len(options) < 2:
        return options[0][1] if options else None
    return max(options, key=lambda o: (o[1][0] == "pending", o[0].since, _dearness(o[0].price)))[1]


def _leaders(case: Case) -> list[tuple[Claim, Claim]]:
    """Each claim that could lead, with the news that puts it forward."""
    officials = [claim for claim in case.claims if claim.official]
    if not officials:
        return [(_windowed_twin(claim, case.claims) or claim, claim) for claim in case.news]
    # Lists fill the gaps of a partial API, so their news about those rates must get through, or these would go stale.
    return [
        (official, claim)
        for official in officials
        for claim in case.news
        if claim is official or (official.partial and not official.overruled and agree(official.price, claim.price))
    ]


def _windowed_twin(claim: Claim, claims: list[Claim]) -> Claim | None:
    """A flat quote that equals one time window of another is that price, seen at one time of day."""
    if claim.price.windows:
        return None
    return next((c for c in claims if c.price.windows and not c.overruled and agree(c.price, claim.price)), None)


def _combined(leader: Claim, news: Claim, case: Case) -> Price:
    """The leader's price, with the rates that agreeing sources add."""
    approved = case.approved.price if case.approved else None
    price = aligned(leader.price, approved) if approved and not leader.official else leader.price
    if leader.official and not leader.partial:
        return price
    for other in sorted(case.claims, key=lambda claim: claim is not news):
        if other is leader or other.price.windows != price.windows or not agree(price, other.price):
            continue
        offered = aligned(aligned(other.price, approved) if approved else other.price, price)
        if other not in case.news and approved and (agree(approved, offered) or agree(approved, price)):
            # It has had its say: what the approved price left out or corrected must not come back with other news.
            price = extended(price, (rate for rate in aligned(approved, price).rates if rate.key in offered.amounts))
        elif not other.rejected:
            price = extended(price, offered.rates)
    return price


def _judged(leader: Claim, price: Price, case: Case) -> tuple[Action, Candidate]:
    approved, rules = case.approved, case.rules
    old = approved.price if approved else None
    mark, reason = grade(price, leader, case.claims, old, case.listing, rules.threshold)
    backing = [claim for claim in case.news if claim is leader or _backs(claim.price, price)] or [leader]
    if leader.official and leader not in case.news and mark == "official":
        mark, reason = "single", f"{leader.source} is unchanged; a list that agrees with it states the other rates."
    candidate = Candidate(
        price=price,
        valid_from=_start(price, leader, backing, approved),
        grade=mark,
        reason=reason,
        evidence=tuple(case.claims),
        backers=tuple(claim.source for claim in _refusable(leader, backing, case)),
        alone=mark == "suspect" or (approved is not None and approved.by_hand),
    )
    if approved is None:
        return "pending", candidate
    size = deviation(approved.baseline, price)
    action, cause = _action(approved, candidate, size, rules)
    return action, replace(candidate, replaces=approved.id, deviation=None if size is None else tidy(size), cause=cause)


def _backs(quoted: Price, price: Price) -> bool:
    """Whether a reviewer who sees `price` has seen all that `quoted` says."""
    if quoted.windows != price.windows:
        return agree(price, quoted)
    return quoted.currency == price.currency and all(states(price, rate) for rate in aligned(quoted, price).rates)


def _refusable(leader: Claim, backing: list[Claim], case: Case) -> list[Claim]:
    """A rejection must settle whatever put this leader forward, or the same candidate would return at once."""
    if leader in case.news:
        return backing
    return [claim for claim in case.news if agree(leader.price, claim.price)]


def _start(price: Price, leader: Claim, backing: list[Claim], approved: Approved | None) -> datetime:
    if approved is None:
        first = leader if leader.official else min(backing, key=lambda claim: claim.since)
        return first.since if first.announced else midnight(first.since)
    # A source dates the change only if it states every amount that moved; an addition starts with the latest news.
    moved = [change.rate for change in changes(approved.price, price) if change.relative]
    starts = [c.since for c in backing if moved and all(states(aligned(c.price, price), rate) for rate in moved)]
    if leader.official and leader in backing:
        starts = [leader.since]
    return max(min(starts, default=max(claim.since for claim in backing)), approved.valid_from)


def _action(approved: Approved, candidate: Candidate, size: Decimal | None, rules: Rules) -> tuple[Action, str]:
    new = candidate.price
    old = aligned(approved.price, new)
    if old.currency != new.currency:
        return "pending", f"The currency changes from {old.currency} to {new.currency}."
    if size is not None and size > rules.threshold:
        moved = f"is {percent(size)} away from its reviewed amount" if size.is_finite() else "goes from zero to paid"
        return "pending", f"A rate {moved}."
    if old.tiers != new.tiers:
        return "pending", "A context tier is gained or lost."
    if old.windows != new.windows:
        return "pending", "A time window is gained or lost."
    if lost := [rate.label for rate in old.rates if rate.key not in new.amounts]:
        return "pending", f"{lost[0]} is lost." if len(lost) == 1 else f"{lost[0]} and {len(lost) - 1} more are lost."
    if candidate.grade == "suspect":
        return "pending", "The price is suspect."
    if candidate.grade == "conflict":
        return "drift", "A small change, but a source contradicts it."
    if approved.by_hand:
        return "drift", "A small change, but the price was set by hand."
    return ("follow", "") if rules.follow else ("drift", "A small change, and following is off.")


def _dearness(price: Price) -> Decimal:
    return sum((rate.amount for rate in headline(price) or price.rates), Decimal(0))
