"""A sync: the sources' readings become quotes, and each affected entry is decided once, all in one transaction."""

from collections.abc import Callable, Iterable
from datetime import timedelta

from msgspec.structs import replace

from catalog.curation.readings import Reading
from catalog.curation.settle import Curator
from catalog.curation.summary import Summary
from catalog.pricing.exchange import rates_text
from catalog.pricing.feed import EntryKey, Feed, Quote
from catalog.pricing.times import EPOCH, midnight
from catalog.records import Dossier, Grade, Report, Standing
from catalog.settings import Settings
from catalog.store import codec, proposals, sources
from catalog.store.database import Database
from catalog.store.ledger import Ledger, transaction
from catalog.store.sources import Outcome, SourceState

AUTO_APPROVE_RULE = "rule:auto-approve"
# A source that was switched off must not outrank the others for ever, but one run without it must change nothing.
RETIRE_AFTER = timedelta(days=30)
REPORTED_ROWS = 200


def apply(
    database: Database,
    settings: Settings,
    readings: list[Reading],
    by: str,
    *,
    approve: tuple[Grade, ...] = (),
    force: bool = False,
    enabled: list[str] | None = None,
) -> Summary:
    """The caller holds the sync lock. `enabled` is given by live syncs, which retire other sources' old quotes."""
    with transaction(database, max(reading.seen for reading in readings)) as ledger:
        states = sources.states(ledger.connection)
        failing = {name for name, state in states.items() if state.error}
        affected: dict[int, Dossier] = {}
        results = []
        for reading in sorted(readings, key=lambda reading: reading.source):
            state = states.setdefault(reading.source, SourceState(reading.source))
            outcome = _take(ledger, settings, state, reading, force, affected)
            sources.record(ledger.connection, state, outcome)
            results.append((state, outcome))
        if any(outcome != "failed" for _, outcome in results):
            ledger.clock = ledger.now
            for state in states.values():
                is_off = enabled is not None and state.name not in enabled
                if is_off and state.entries and ledger.now - (state.last_success or EPOCH) > RETIRE_AFTER:
                    _retire(ledger, state, affected)

        rules = repr(settings.rules)
        timed = sources.announcing_entries(ledger.connection) if rules == ledger.rules else ledger.entry_ids.values()
        ledger.rules = rules
        curator = Curator(ledger, settings.rules)
        curator.settle([*affected.values(), *ledger.open(timed)])
        _auto_approve(curator, approve or settings.auto_approve, by if approve else AUTO_APPROVE_RULE)

        left_open = {p.id: p for _, p in ledger.proposed.values() if p.closed_at is None}
        summary = Summary(
            results,
            curator.counts,
            {number: "drifting" if p.status == "drift" else p.candidate.kind for number, p in left_open.items()},
            set(ledger.closed),
            curator.cross_checks,
            [state.name for state, outcome in results if outcome == "failed" and state.name not in failing],
        )
        read = ", ".join(state.name for state, outcome in results if outcome != "failed") or "no source"
        errors = "; ".join(f"{state.name} failed: {state.error}" for state in summary.failed)
        ledger.log(by, "sync", f"Read {read}: {summary.headline}", errors)
    return summary


def _take(
    ledger: Ledger, settings: Settings, state: SourceState, reading: Reading, force: bool, affected: dict[int, Dossier]
) -> Outcome:
    feed = reading.feed
    state.last_attempt = reading.seen
    state.error = reading.error or (_why_broken(feed, state, force) if feed else "")
    if state.error:
        return "failed"
    if reading.digest != state.digest:
        state.last_change = reading.seen
    state.last_success, state.etag, state.digest, state.reader = (
        reading.seen,
        reading.etag,
        reading.digest,
        reading.reader,
    )
    if feed is None:
        return "unchanged"
    state.entries = len(feed.quotes) or len(feed.exchange_rates)
    skipped = [f"{row.row}: {row.reason}" for row in feed.skipped]
    state.report = Report(_first_rows(skipped), _first_rows(feed.notes), feed.unknown_fields, len(skipped))
    if hosts := set(settings.hosts):
        # Another host's stored prices become unlisted, which says that nothing keeps them current any more.
        feed = replace(
            feed,
            quotes=[quote for quote in feed.quotes if quote.host in hosts],
            aliases=[alias for alias in feed.aliases if alias.host in hosts],
            skipped=[row for row in feed.skipped if row.host in hosts],
        )
    _take_quotes(ledger, reading, feed, affected)
    _take_aliases(ledger, reading, feed)
    if feed.exchange_rates:
        known = sources.exchange_days(ledger.connection, min(feed.exchange_rates))
        for day, rates in feed.exchange_rates.items():
            if (text := rates_text(rates)) != known.get(day):
                ledger.add_exchange_day(day, text)
    if feed.rows:
        sources.keep_document(ledger.connection, reading.source, reading.body, feed.rows)
    return "changed"


def _why_broken(feed: Feed, state: SourceState, force: bool) -> str:
    if feed.exchange_rates:
        return ""  # rates only accumulate, so a short file loses nothing
    if not feed.quotes:
        return "the document holds no prices"
    if 2 * len(feed.quotes) < state.entries and not force:
        return (
            f"only {len(feed.quotes):,} entries, fewer than half of the last run's {state.entries:,}; "
            f"if that is right, run `catalog sync {state.name} --force`"
        )
    return ""


def _first_rows(rows: list[str]) -> list[str]:
    return [row[:400] for row in rows[:REPORTED_ROWS]]


def _take_quotes(ledger: Ledger, reading: Reading, feed: Feed, affected: dict[int, Dossier]) -> None:
    source = reading.source
    stored = sources.quote_texts(ledger.connection, source)
    changed: dict[EntryKey, tuple[Quote, str]] = {}
    for quote in feed.quotes:
        text, key = codec.text(quote), quote.key
        if stored.pop(key, None) != text:
            changed[key] = (quote, text)
    is_unreadable = _unreadable(feed)
    dropped = [key for key in stored if not is_unreadable(*key[:2])]

    for dossier in _dossiers(ledger, [*changed, *dropped], affected):
        old = dossier.standing.get(source)
        if dossier.key in changed:
            quote, text = changed[dossier.key]
            ledger.set_quote(dossier, source, Standing.after(old, source, quote, reading.seen), text)
        else:
            ledger.set_quote(dossier, source, replace(old, until=reading.seen) if old and old.quote.official else None)


def _take_aliases(ledger: Ledger, reading: Reading, feed: Feed) -> None:
    stored = sources.aliases(ledger.connection, reading.source)
    for alias in {(alias.host, alias.name): alias for alias in feed.aliases}.values():
        is_first = (alias.host, alias.name) not in stored
        if stored.pop((alias.host, alias.name), None) != alias.target:
            start = (EPOCH if alias.fixed else midnight(reading.seen)) if is_first else reading.seen
            ledger.add_alias(alias.host, alias.name, alias.target, start, reading.source, alias.official)
    is_unreadable = _unreadable(feed)
    for (host, name), target in stored.items():
        if target is not None and not is_unreadable(host, name) and not is_unreadable(host, target):
            ledger.add_alias(host, name, None, reading.seen, reading.source)


def _unreadable(feed: Feed) -> Callable[[str, str], bool]:
    """What the feed could not read has not been dropped from it."""
    skipped = {(row.host, row.model) for row in feed.skipped}
    return lambda host, model: (host, model) in skipped or (host, "") in skipped


def _retire(ledger: Ledger, state: SourceState, affected: dict[int, Dossier]) -> None:
    for dossier in _dossiers(ledger, sources.quote_texts(ledger.connection, state.name), affected):
        ledger.set_quote(dossier, state.name, None)
    _take_aliases(ledger, Reading(state.name, ledger.seen, ""), Feed())
    state.entries, state.digest, state.etag = 0, "", ""
    sources.save(ledger.connection, state)


def _dossiers(ledger: Ledger, keys: Iterable[EntryKey], affected: dict[int, Dossier]) -> list[Dossier]:
    ids = ledger.entry_ids
    for key in (keys := sorted(keys)):
        if key not in ids:
            ids[key] = ledger.create(key).id
    found = ledger.open(ids[key] for key in keys)
    affected.update((dossier.id, dossier) for dossier in found)
    return found


def _auto_approve(curator: Curator, grades: tuple[Grade, ...], by: str) -> None:
    if not grades:
        return
    ledger = curator.ledger
    ledger.open(proposals.entries_of(ledger.connection, proposals.Filter(grades=grades, bulk_only=True)))
    due = list(ledger.opened.values())
    # One proposal an entry at a time: approving a price puts those announced after it on a new footing.
    while due:
        approved = []
        for dossier in due:
            ready = [
                p
                for p in dossier.open
                if p.status == "pending" and p.candidate.grade in grades and not p.candidate.alone
            ]
            if ready:
                curator.approve(dossier, min(ready, key=lambda proposal: proposal.candidate.valid_from), by)
                approved.append(dossier)
        curator.settle(approved)
        due = approved
