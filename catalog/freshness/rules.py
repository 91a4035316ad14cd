"""What counts as stale. Each rule turns facts into findings."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from catalog.curation.compare import describe
from catalog.freshness.report import Finding
from catalog.options import plural, span
from catalog.pricing.timeline import Entry, Version, entry_name
from catalog.pricing.times import stamp
from catalog.records import Proposal
from catalog.store.proposals import Item
from catalog.store.sources import SourceState

FROZEN_AFTER = timedelta(days=30)
SOON = timedelta(days=30)
# The ECB's longest pause is five days, and conversions are refused after ten: this fails while they still work.
RATES_STALE_DAYS = 7
NAMED_CHANGES = 50


def source(state: SourceState, community: bool, max_age: timedelta, now: datetime) -> Iterator[Finding]:
    name, advice = state.name, f"Run `catalog sync {state.name}`, or leave it out of CATALOG_SOURCES."
    cause = f" Its last attempt failed: {state.error}." if state.error else ""
    if state.last_success is None:
        yield Finding("fail", "source_stale", name, f"It has never been read.{cause}", advice)
    elif (age := now - state.last_success) > max_age:
        message = f"It was last read {span(age)} ago; the limit is {span(max_age)}.{cause}"
        yield Finding("fail", "source_stale", name, message, advice)
    elif state.error:
        yield Finding("warn", "source_failing", name, cause.strip(), advice)
    # Measured up to the last success: a list that nobody has read is stale, which says nothing of its content.
    if community and state.last_success and state.last_change:
        unchanged = (now if now - state.last_success <= max_age else state.last_success) - state.last_change
        if unchanged > FROZEN_AFTER:
            message = f"Fetching works, but its content has not changed for {span(unchanged)}."
            yield Finding("fail", "source_frozen", name, message, "Check that its URL is not an abandoned copy.")


def exchange_rates(newest: date | None, now: datetime) -> Iterator[Finding]:
    advice = "Run `catalog sync ecb`."
    if newest is None:
        yield Finding("fail", "rates_stale", "exchange rates", "There are none, so nothing can be converted.", advice)
    elif (days := (now.date() - newest).days) > RATES_STALE_DAYS:
        yield Finding("fail", "rates_stale", "exchange rates", f"The newest are of {newest}, {days} days ago.", advice)


def nothing_approved() -> Finding:
    advice = "Run `catalog sync`, then `catalog approve --grade official,confirmed`."
    return Finding("fail", "nothing_approved", "catalog", "No price is approved.", advice)


def is_overdue(proposal: Proposal, max_pending: timedelta, now: datetime) -> bool:
    """An announced change may wait: the served price is right until its date."""
    return proposal.candidate.valid_from <= now and now - proposal.opened_at > max_pending


def overdue(in_use: list[Item], unused: int, max_pending: timedelta, now: datetime) -> Iterator[Finding]:
    for item in in_use[:NAMED_CHANGES]:
        yield waiting(entry_name(*item.key), item, max_pending, now)
    advice = "Review them with `catalog proposals --kind change`."
    waited = f"waited longer than {span(max_pending)}"
    if (more := len(in_use) - NAMED_CHANGES) > 0:
        yield Finding(
            "fail", "change_overdue", "queue", f"{plural(more, 'more change')} to prices in use {waited}.", advice
        )
    if unused:
        message = f"{plural(unused, 'change')} to prices that nobody has asked for {waited}."
        yield Finding("warn", "unused_changes", "queue", message, advice)


def waiting(name: str, item: Item, max_pending: timedelta, now: datetime) -> Finding:
    proposal, candidate = item.proposal, item.proposal.candidate
    change = describe(item.approved, candidate.price)
    advice = f"Run `catalog approve {proposal.id}` or `catalog reject {proposal.id}`."
    if proposal.status == "drift":
        return Finding("warn", "drifting", name, f"The sources have drifted from the approved price: {change}.", advice)
    if candidate.valid_from > now:
        message = f"A change announced for {stamp(candidate.valid_from)} awaits review: {change}."
        return Finding("warn", "change_coming", name, message, advice)
    message = f"A change has awaited review for {span(now - proposal.opened_at)}: {change}."
    if is_overdue(proposal, max_pending, now):
        return Finding("fail", "change_overdue", name, message, advice)
    return Finding("warn", "change_pending", name, message, advice)


def model(name: str, entry: Entry, version: Version, now: datetime) -> Iterator[Finding]:
    state, info = entry.state, entry.state.info
    if state.unlisted_since:
        message = f"No source has listed it since {stamp(state.unlisted_since)}."
        yield Finding("warn", "unlisted", name, message, "Check that the host still offers it, and at this price.")
    if info.deprecated_on and info.deprecated_on <= (now + SOON).date():
        yield Finding(
            "warn", "retiring", name, f"Its retirement date is {info.deprecated_on}.", "Move to its successor."
        )
    elif info.deprecated:
        yield Finding("warn", "retiring", name, "It is deprecated.", "Move to its successor.")
    for coming in entry.timeline.after(now)[:1]:
        if coming.valid_from <= now + SOON:
            message = f"Its price changes on {stamp(coming.valid_from)}: {describe(version.price, coming.price)}."
            yield Finding("warn", "change_coming", name, message, "Check your budget before that date.")
