"""The provider array of pydantic's genai-prices."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from catalog.exports.genai_prices.prices import Block, Sheet, block, sheet
from catalog.exports.genai_prices.providers import provider
from catalog.exports.result import Export, LeftOut, json_export
from catalog.exports.served import EMBEDS, Listing, in_dollars, listings
from catalog.pricing.price import STANDARD
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.times import midnight
from catalog.usage.hosts import DEFAULT, RULES

# How `price_context` names a service, besides by `service_tier`.
_CONTEXTS = {"batch": {"processing": "batch"}, "fast": {"speed": "fast"}}


def export(snapshot: Snapshot, now: datetime) -> Export:
    builder = _Builder(snapshot, now)
    spellings: dict[tuple[str, str], list[Listing]] = defaultdict(list)
    for listing in listings(snapshot, now):
        spellings[listing.host, listing.name.lower()].append(listing)
    models: dict[str, list[dict[str, Any]]] = defaultdict(list)
    left_out: dict[tuple[str, str], str] = {}
    for (host, _), (listing, *others) in spellings.items():
        try:
            model = builder.model(listing)
            if any(_prices(builder.model(other)) != _prices(model) for other in others):
                raise LeftOut("its name differs only in letter case from one at another price")
            models[host].append(model)
        except LeftOut as reason:
            left_out |= {each.key: str(reason) for each in (listing, *others)}
    document = [provider(host, snapshot.by_host) | {"models": found} for host, found in models.items()]
    return json_export(document, sum(map(len, models.values())), left_out)


def _prices(model: dict[str, Any]) -> object:
    return model["prices"], model.get("price_variants")


class _Builder:
    def __init__(self, snapshot: Snapshot, now: datetime) -> None:
        self.snapshot, self.now = snapshot, now
        self.sheet = cache(sheet)  # most models share their price with others
        self.blocks: dict[tuple[int, str, frozenset[str]], Block] = {}

    def model(self, listing: Listing) -> dict[str, Any]:
        history, info = self._history(listing), listing.entry.state.info
        model: dict[str, Any] = {"id": listing.name, "match": {"equals": listing.name}}
        if info.context_limit:
            model["context_window"] = info.context_limit
        if info.deprecated:
            model["deprecated"] = True
        prices = []
        for since, each in history:
            prices.append(since | {"prices": self._block(each, STANDARD, each.meters)})
            prices += [{"constraint": hours, "prices": block(each.tiers, a, each.meters)} for hours, a in each.windows]
        model["prices"] = prices if len(prices) > 1 else prices[0]["prices"]
        if variants := self._variants(listing.host, history):
            model["price_variants"] = variants
        return model

    def _history(self, listing: Listing) -> list[tuple[dict[str, Any], Sheet]]:
        """The unbroken run of versions around now that the client can hold, each with its constraint.

        A constraint is a date or hours, never both, so only the oldest of the run can have a time window.
        """
        run = {listing.current: self._sheet(listing, listing.current)}
        for step, end in ((-1, -1), (1, len(listing.versions))):
            for position in range(listing.current + step, end, step):
                try:
                    found = self._sheet(listing, position)
                except LeftOut:
                    break
                if (found if step > 0 else run[position + 1]).windows:
                    break
                run[position] = found
        # Of several versions in one day, the last has the day.
        days = {self._first_day(listing.starts[position]): run[position] for position in sorted(run)}
        return [({"constraint": {"start_date": day}} if n else {}, each) for n, (day, each) in enumerate(days.items())]

    def _first_day(self, start: datetime) -> date:
        """The client knows whole days. A price that starts within one gets it only once it has begun."""
        is_early = start > self.now and start != midnight(start) and start.date() < date.max
        return start.date() + timedelta(days=is_early)

    def _sheet(self, listing: Listing, position: int) -> Sheet:
        # A past version is converted as on its first day.
        on = listing.starts[position] if position < listing.current else self.now
        price = in_dollars(self.snapshot, listing.versions[position].price, on, self.now)
        return self.sheet(price, EMBEDS.search(listing.entry.model) is not None)

    def _block(self, each: Sheet, service: str, meters: frozenset[str]) -> Block:
        key = (id(each), service, meters)  # the cache of sheets keeps each alive
        if key not in self.blocks:
            self.blocks[key] = block(each.tiers, each.services.get(service) or each.services[STANDARD], meters)
        return self.blocks[key]

    def _variants(self, host: str, history: list[tuple[dict[str, Any], Sheet]]) -> list[dict[str, Any]]:
        """The first variant that fits wins, key by key. So the newest comes first, and hides all of the older ones."""
        services = {service for _, each in history for service in each.services} - {STANDARD}
        variants = []
        for service in sorted(services, key=lambda name: (name != "batch", name)):
            words = [service, *(word for word, ours in RULES.get(host, DEFAULT).services.items() if ours == service)]
            contexts = [{"service_tier": word} for word in words] + (
                [_CONTEXTS[service]] if service in _CONTEXTS else []
            )
            dated: list[dict[str, Any]] = []
            meters: frozenset[str] = frozenset()
            for since, each in history:
                if dated or service in each.services:
                    meters |= each.meters
                    dated.append(since | {"prices": self._block(each, service, meters)})
            variants += [{"when": context} | variant for context in contexts for variant in reversed(dated)]
        return variants
