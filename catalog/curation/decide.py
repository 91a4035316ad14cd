"""The pure decision: an entry's dossier in, the next step out. Deciding again after the last step changes nothing."""

from datetime import datetime
from functools import reduce

from msgspec import Struct
from msgspec.structs import astuple, replace

from catalog.curation.candidate import Case, choose
from catalog.curation.compare import agree, deviation
from catalog.curation.grade import headline
from catalog.curation.news import weigh
from catalog.pricing.feed import Info
from catalog.pricing.hosts import link
from catalog.pricing.money import tidy
from catalog.pricing.price import Price
from catalog.pricing.timeline import CrossCheck, State, Timeline
from catalog.records import Approved, Candidate, Claim, Dossier, ProposalStatus, Rules


class Listing(Struct, frozen=True):
    """OpenRouter's own price for a maker's model."""

    model: str
    price: Price


class Withdraw(Struct):
    version: Approved
    why: str


class Follow(Struct):
    candidate: Candidate


class Propose(Struct):
    """The last step: exactly these should be open. One is for now, and one for each announced date."""

    wanted: list[tuple[ProposalStatus, Candidate]]


def decide(
    dossier: Dossier, now: datetime, rules: Rules, listing: Listing | None = None
) -> Withdraw | Follow | Propose:
    timeline = dossier.timeline
    for version in timeline.after(now):
        if why := _why_void(dossier, version, now):
            return Withdraw(version, why)

    has_official = any(standing.quote.official for standing in dossier.quotes)
    wanted: list[tuple[ProposalStatus, Candidate]] = []
    # An announced price is judged against the one before it, so it waits until there is one.
    for at in [now, *dossier.announced_dates(now)] if timeline.versions else [now]:
        claims = [claim for claim in dossier.claims(at) if at == now or claim.since == at]
        if has_official and not any(claim.official for claim in claims):
            continue
        claims, news = weigh(dossier, timeline, claims, at)
        listed = listing.price if listing and at == now else None
        chosen = choose(Case(claims, news, timeline.at(at), listed, rules)) if news else None
        if chosen:
            action, candidate = chosen
            candidate = _with_earlier_start(dossier, candidate) if at == now else candidate
            if action == "follow":
                return Follow(candidate)
            wanted.append((action, candidate))
    return Propose(wanted)


def _with_earlier_start(dossier: Dossier, candidate: Candidate) -> Candidate:
    """A price that only gained a rate while it waited has held since it was first proposed."""
    price, start = candidate.price, candidate.valid_from
    if any(claim.announced and claim.since == start for claim in candidate.evidence):
        return candidate
    for waiting in (proposal.candidate for proposal in dossier.open):
        old = waiting.price
        same_shape = (old.currency, old.tiers, old.windows) == (price.currency, price.tiers, price.windows)
        if waiting.replaces == candidate.replaces and same_shape and old.amounts.items() <= price.amounts.items():
            start = min(start, waiting.valid_from)
    return candidate if start == candidate.valid_from else replace(candidate, valid_from=start)


def _why_void(dossier: Dossier, version: Approved, now: datetime) -> str:
    """Why a future version that came from a source no longer holds."""
    grounds = [claim for claim in version.provenance.evidence if not claim.overruled]
    if version.by_hand or not grounds:
        return ""
    if not any(claim.repeats(said) for claim in grounds for said in _leading(dossier.claims(max(claim.since, now)))):
        return "The source no longer states this price, or the host's own API does not."
    if version.provenance.origin == "followed":
        before = Timeline(other for other in dossier.versions if other is not version).at(version.valid_from)
        if before is None or before.id != version.provenance.replaces:
            return "The price before it has changed, so the announcement is judged again."
    return ""


def _leading(claims: list[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim.official] or claims


def info_of(dossier: Dossier) -> Info:
    """Each field from the best source that has it. An unlisted entry keeps what was known."""
    quotes = [standing.quote for standing in dossier.quotes]
    if not quotes:
        return dossier.state.info if dossier.state else Info()
    quotes.sort(key=lambda quote: (not quote.official, not quote.info.name))
    return reduce(_filled, (quote.info for quote in quotes))


def _filled(best: Info, other: Info) -> Info:
    return Info(*(mine or theirs for mine, theirs in zip(astuple(best), astuple(other), strict=True)))


def link_of(dossier: Dossier, info: Info) -> str:
    return link(info.canonical or dossier.key[1])


def state_of(dossier: Dossier, now: datetime, seen: datetime, rules: Rules, listing: Listing | None) -> State:
    """What is served beside the amounts. `seen` is when the sources were read."""
    quotes = [standing.quote for standing in dossier.quotes]
    leading = [quote for quote in quotes if quote.official] or quotes
    has_price = any(quote.price or quote.scheduled for quote in leading)
    listed = has_price and not _only_lists_that_differ_remain(dossier, now)
    unlisted_since = None
    if not listed and (old := dossier.state):
        # A price that no source ever had, such as a private deployment's, is not missing from any list.
        was_listed = old.listed or old.unlisted_since is not None
        unlisted_since = (old.unlisted_since or seen) if was_listed else None
    pending = [proposal.candidate for proposal in dossier.open if proposal.status == "pending"]
    info = info_of(dossier)
    current = dossier.timeline.at(now) if listing else None
    return State(
        info=info,
        link=link_of(dossier, info),
        listed=listed,
        unlisted_since=unlisted_since,
        disputed_from=min((c.valid_from for c in pending if c.kind == "change"), default=None),
        awaiting=any(candidate.kind == "new" for candidate in pending),
        variable=bool(leading) and not has_price,
        cross_check=_cross_check(current.price, listing, rules) if current and listing else None,
    )


def _only_lists_that_differ_remain(dossier: Dossier, now: datetime) -> bool:
    """After the host dropped the model. What those lists say is no news, but nothing vouches for the price either."""
    if not any(standing.until for standing in dossier.standing.values()):
        return False
    current = dossier.timeline.at(now)
    if current is None or current.by_hand or dossier.open:
        return False
    return not any(claim.official or agree(current.price, claim.price) for claim in dossier.claims(now))


def _cross_check(price: Price, listing: Listing, rules: Rules) -> CrossCheck | None:
    size = deviation(Price(price.currency, tuple(headline(price))), listing.price)
    return CrossCheck(listing.model, tidy(size)) if size is not None and size > rules.threshold else None
