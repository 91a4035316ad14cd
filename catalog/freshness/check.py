"""Gathers the facts for a freshness check from the database and the snapshot."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection

from catalog import registry
from catalog.freshness import rules
from catalog.freshness.files import entry_key
from catalog.freshness.report import Finding, Freshness, Held, Question
from catalog.options import duration
from catalog.pricing.errors import NoPrice
from catalog.pricing.lookup import near_names
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.times import utcnow
from catalog.records import Dossier
from catalog.settings import Settings
from catalog.store import demand, dossiers, proposals, sources

RATES_SOURCE = "ecb"


def check(connection: Connection, snapshot: Snapshot, settings: Settings, question: Question) -> Freshness:
    max_age, max_pending, now = duration(question.max_age), duration(question.max_pending), utcnow()
    findings: list[Finding] = []
    prices: dict[str, Held] = {}
    if question.models:
        watched: set[str] = set()
        for name in dict.fromkeys(question.models):
            findings += _model(connection, snapshot, name, max_pending, now, prices, watched)
    else:
        watched = set(registry.enabled(settings.sources))
        findings += _queue(connection, settings, max_pending, now) if snapshot.approved else [rules.nothing_approved()]
    states = sources.states(connection, including=watched)
    for name in sorted(watched):
        findings += rules.source(states[name], registry.is_community(name), max_age, now)
    if RATES_SOURCE in watched:
        findings += rules.exchange_rates(snapshot.exchange.newest, now)
    return Freshness.of(snapshot.revision, now, findings, prices)


def _queue(connection: Connection, settings: Settings, max_pending: timedelta, now: datetime) -> Iterator[Finding]:
    changes = proposals.items(connection, proposals.ids_of(connection, proposals.Filter(kind="change")))
    late = [item for item in changes if rules.is_overdue(item.proposal, max_pending, now)]
    asked = demand.in_use(connection)
    in_use = [item for item in late if item.key in asked or item.key[0] in settings.hosts]
    return rules.overdue(in_use, len(late) - len(in_use), max_pending, now)


def _model(
    connection: Connection,
    snapshot: Snapshot,
    name: str,
    max_pending: timedelta,
    now: datetime,
    prices: dict[str, Held],
    watched: set[str],
) -> list[Finding]:
    """Also adds the model's price to `prices`, and the sources behind it to `watched`."""
    host, model, upstream = entry_key(name)
    try:
        entry, version = snapshot.find(host, model, now, upstream)
    except NoPrice as error:
        near = near_names(snapshot, host, model, upstream) if error.reason == "unknown" else error.near
        advice = NoPrice(error.reason, str(error), near).with_suggestions
        return [Finding("fail", "no_price", name, "It has no approved price.", advice)]
    prices[name] = Held(entry.model, version.price)
    findings = list(rules.model(name, entry, version, now))
    if dossier := dossiers.dossier(connection, entry.key):
        watched |= _sources_behind(dossier)
        for item in proposals.items(connection, [proposal.id for proposal in dossier.open]):
            findings.append(rules.waiting(name, item, max_pending, now))
    if version.price.currency != "USD":
        watched.add(RATES_SOURCE)
    return findings


def _sources_behind(dossier: Dossier) -> set[str]:
    """Beside the host's own full price list, the community lists are only evidence."""
    complete = [standing for standing in dossier.quotes if standing.quote.official and not standing.quote.partial]
    return {standing.source for standing in complete or dossier.quotes}
