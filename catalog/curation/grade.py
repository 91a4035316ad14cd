"""How far a candidate can be trusted, and why."""

from decimal import Decimal

from catalog.curation.compare import Change, agree, aligned, changes, close, states
from catalog.pricing.meters import METERS
from catalog.pricing.money import plain
from catalog.pricing.price import Price, Rate
from catalog.records import Claim, Grade

DEAREST_TOKENS = Decimal(1000)
# The limit is in dollars. It holds unconverted for currencies of like size, so that no exchange rate moves a grade.
_LIKE_DOLLARS = frozenset({"USD", "EUR", "GBP", "CHF"})
UNIT_SLIP = 8
HEADLINE_METERS = ("input", "output")


def grade(
    price: Price, leader: Claim, claims: list[Claim], approved: Price | None, listing: Price | None, threshold: Decimal
) -> tuple[Grade, str]:
    """`listing` is OpenRouter's price for the same model, where this is a maker's direct price."""
    others = [claim for claim in claims if claim.source != leader.source]
    allies = [claim for claim in others if agree(price, claim.price)]
    listed_alike = listing is not None and matches_listing(price, listing)
    moves = [change for change in changes(approved, price) if change.relative] if approved else []

    def unconfirmed(by: list[Claim]) -> list[Change]:
        prices = [claim.price for claim in (leader, *by)] + ([listing] if listing and listed_alike else [])
        return [move for move in moves if sum(states(aligned(other, price), move.rate) for other in prices) < 2]

    # Lists copy each other, so a slip that a reviewer has rejected does not vouch for its copy.
    doubtful = unconfirmed([claim for claim in allies if not claim.rejected])
    if doubt := _doubt(price, any(claim.free for claim in (leader, *allies)), doubtful):
        return "suspect", doubt
    if leader.official:
        return "official", f"From the host's own API ({leader.source})."
    if opponents := [claim for claim in others if claim not in allies and not claim.overruled]:
        return "conflict", f"{leader.source} is contradicted: {'; '.join(_objection(price, c) for c in opponents)}."
    if not allies and not listed_alike:
        return "single", f"Only {leader.source} says so."
    # A source that is silent about every rate that jumped confirms the rest of the price, not the jump.
    jumps = [move for move in moves if move.relative and abs(move.relative) > threshold]
    if jumps and set(jumps) <= set(unconfirmed(allies)):
        return "single", f"The sources agree where they overlap, but only one states the new {jumps[0].rate.label}."
    if allies:
        return "confirmed", f"{' and '.join(claim.source for claim in (leader, *allies))} agree."
    return "confirmed", f"{leader.source} agrees with OpenRouter's listing of the same model."


def headline(price: Price) -> list[Rate]:
    return [rate for rate in price.rates if rate.meter in HEADLINE_METERS and rate == Rate(rate.meter, rate.amount)]


def matches_listing(price: Price, listing: Price) -> bool:
    """Input and output only: a router states cache and tool rates on its own terms."""
    rates = headline(price)
    return price.currency == listing.currency and bool(rates) and all(states(listing, rate) for rate in rates)


def _doubt(price: Price, free: bool, unconfirmed: list[Change]) -> str:
    dearest = max(rate.amount for rate in price.rates)
    if not free and _is_all_zeros(price):
        return "Its rates are zero, and no source calls the model free: a subscription or a placeholder?"
    if dearest > DEAREST_TOKENS and price.currency in _LIKE_DOLLARS:
        for rate in price.rates:
            if rate.amount > DEAREST_TOKENS and METERS[rate.meter].kind == "token":
                return f"{rate.label} is {plain(rate.amount)} {price.currency} per million tokens: a wrong unit?"
    for change in unconfirmed:
        old, new, label = change.old, change.rate.amount, change.rate.label
        if old and not new:
            return f"{label} drops from {plain(old)} to zero, and no second source confirms it."
        if old and (factor := max(old, new) / min(old, new)) >= UNIT_SLIP:
            direction = "larger" if new > old else "smaller"
            return f"{label} is {factor:,.0f} times {direction} than approved, unconfirmed: a wrong unit?"
    return ""


def _is_all_zeros(price: Price) -> bool:
    """Lists copy a host's search fee onto every row, so it says nothing about a model whose own rates are zero."""
    own = [rate for rate in price.rates if not rate.meter.endswith("_search")] or price.rates
    return not any(rate.amount for rate in own)


def _objection(price: Price, claim: Claim) -> str:
    if claim.price.currency != price.currency:
        return f"{claim.source} quotes in {claim.price.currency}"
    for change in changes(claim.price, price):
        if change.old is not None and change.new is not None and not close(change.old, change.new):
            return f"{claim.source} has {change.rate.label} at {plain(change.old)}, not {plain(change.new)}"
    return f"{claim.source} has other meters, tiers or time windows"
