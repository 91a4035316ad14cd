"""The catalog: a search of what is served, and each model's page."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from litestar import Response, get
from msgspec import Struct

from catalog.api.common import Call, service_of
from catalog.curation.compare import describe
from catalog.pricing import browse
from catalog.pricing.errors import NoPrice
from catalog.pricing.feed import EntryKey
from catalog.pricing.hosts import MAKERS
from catalog.pricing.lookup import entry_named
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.timeline import Alias, Entry, Timeline, alias_at
from catalog.pricing.times import utcnow
from catalog.records import Approved, Dossier, NotFound
from catalog.review import paging
from catalog.review.calculator import calculate
from catalog.review.chart import step_chart
from catalog.review.forms import Form, query_of
from catalog.review.links import price_page
from catalog.review.page import render
from catalog.review.rate_table import RateTable
from catalog.store import dossiers
from catalog.views import EntryView, entry_view

_LAST = Decimal("Infinity")


class Step(Struct):
    """A version in its entry's history."""

    version: Approved
    standing: str  # in force, upcoming, past, replaced or withdrawn
    change: str
    may_revert: bool


@get("/catalog", sync_to_thread=True)
def search(request: Call) -> Response[str]:
    query, snapshot, now = query_of(request), service_of(request).refresh(), utcnow()
    found = browse.search(snapshot, query["host"], query["q"])
    found = sorted(found, key=lambda entry: entry.host not in MAKERS)  # a maker's own price before its resellers'
    page = paging.Paging.of(query.number("page"), len(found))
    return render(
        request,
        "catalog.html",
        q=query["q"],
        host=query["host"].lower(),
        hosts=list(dict.fromkeys(entry.host for entry in snapshot.approved)),
        entries=[entry_view(entry, now) for entry in found[page.start : page.end]],
        page=page,
        revision=snapshot.revision,
    )


@get("/model", sync_to_thread=True)
def model(request: Call) -> Response[str]:
    query, service, now = query_of(request), service_of(request), utcnow()
    snapshot = service.refresh()
    try:
        entry = entry_named(snapshot, *key_of(query))
    except NoPrice as error:
        return render(request, "no_model.html", 404, key=key_of(query), near=_near(snapshot, query, error))
    with service.database.read() as connection:
        dossier = dossiers.dossier(connection, entry.key)
    if dossier is None:
        raise NotFound("The catalog no longer has this model.")
    timeline = entry.timeline
    shown = timeline.at(now) or next(iter(timeline.versions), None)
    upstreams = [other for other in snapshot.upstreams.get((entry.host, entry.model), ()) if other is not entry]
    elsewhere = [other for other in snapshot.by_link.get(entry.state.link, ()) if other is not entry]
    prices = [version.price for version in timeline.versions]
    return render(
        request,
        "model.html",
        entry=entry,
        standing=entry.state.status(now) if shown else "no price",
        price_page=price_page(snapshot, entry.key),
        means=alias_at(snapshot.aliases.get((entry.host, entry.model), ()), now, None),
        open=[(one, describe(shown.price if shown else None, one.candidate.price)) for one in dossier.open],
        shown=shown,
        valid_to=timeline.end_of(shown) if shown else None,
        table=RateTable.of(shown.price) if shown else None,
        chart=step_chart(timeline, now),
        history=history(dossier, now),
        upstreams=_cheapest_first(upstreams, now),
        unpriced_upstreams=[other for other in upstreams if not other.timeline.versions],
        elsewhere=_cheapest_first(elsewhere, now),
        aliases=_aliases_of(snapshot, entry, now),
        calculation=calculate(snapshot, entry.key, prices, query) if shown else None,
        now=now,
    )


def key_of(form: Form) -> EntryKey:
    return (form["host"].lower(), form["model"], form["upstream"])


def history(dossier: Dossier, now: datetime) -> list[Step]:
    """The latest start first. Each version is set against what was served for its start when it was made."""
    timeline, steps = dossier.timeline, []
    current = timeline.at(now)
    for version in sorted(dossier.versions, key=lambda version: (version.valid_from, version.id), reverse=True):
        if version.withdrawn:
            standing = "withdrawn"
        elif timeline.at(version.valid_from) is not version:
            standing = "replaced"
        else:
            standing = "in force" if version is current else "upcoming" if version.valid_from > now else "past"
        before = Timeline(dossier.versions, version.revision - 1).at(version.valid_from)
        before = before or next((v for v in dossier.versions if v.id == version.provenance.replaces), None)
        change = describe(before.price if before else None, version.price, most=3)
        may_revert = version.valid_from <= now and current is not None and current.price != version.price
        steps.append(Step(version, standing, change, may_revert))
    return steps


def _near(snapshot: Snapshot, query: Form, error: NoPrice) -> list[EntryKey]:
    """The suggestions are upstreams, models or hosts. Only those that lead to a page are kept."""
    host, name, _ = key_of(query)
    keys = (key for near in error.near for key in ((host, name, near), (host, near, ""), (near, name, "")))
    return [key for key in keys if key in snapshot.entries]


def _cheapest_first(entries: Iterable[Entry], now: datetime) -> list[EntryView]:
    """Within each currency, by the mix of tokens that the comparison of hosts uses. Unlisted ones come last."""

    def order(view: EntryView) -> tuple[object, ...]:
        costs = [view.rates[meter] * tokens for meter, tokens in browse.DEFAULT_MIX.items() if meter in view.rates]
        cost = sum(costs) if costs else _LAST
        return (view.status == "unlisted", view.currency != "USD", view.currency, cost, view.host, view.model)

    return sorted((entry_view(entry, now) for entry in entries if entry.timeline.versions), key=order)


def _aliases_of(snapshot: Snapshot, entry: Entry, now: datetime) -> list[Alias]:
    """Those that hold now, or will once their date has come."""
    found = []
    for (host, _), dated in snapshot.aliases.items():
        if host == entry.host:
            holding = (alias_at(dated, at, None) for at in (now, max(now, *(alias.valid_from for alias in dated))))
            found += [alias for alias in dict.fromkeys(holding) if alias and alias.target == entry.model]
    return sorted(found, key=lambda alias: alias.name)


HANDLERS = [search, model]
