"""LiteLLM's cost map: that list's rows at the approved prices, and rows for the approved models that it lacks."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import pairwise

from catalog.exports.litellm import document
from catalog.exports.litellm.fields import TEXT_MODES, Row, price_fields
from catalog.exports.litellm.providers import BARE_KEYS, PROVIDERS, provider_of
from catalog.exports.result import Export, LeftOut, json_export
from catalog.exports.served import EMBEDS, Listing, in_dollars, listings
from catalog.pricing.price import Price, Rate
from catalog.pricing.snapshot import Snapshot

Place = tuple[str, str]  # host and model
Stored = tuple[bytes, dict[str, Place]]  # the list's last document, and the place of each of its rows

# Such models have calculators of their own, and without a row of the list nothing says which fields those read.
_NOT_TEXT = re.compile(r"whisper|transcri|tts|speech|rerank|dall-e|imagen|gpt-image|flux|(?<![a-z])(?:veo|sora)", re.I)
_SIZE_KEY = re.compile(r"((?:[a-z]+/)?(?:\d+|max)-x-(?:\d+|max)(?:/\w+-steps)?)/(.+)")
_MISREAD = "LiteLLM reads its name as another model's"
_HOSTS = {provider: host for host, provider in PROVIDERS.items()} | {"azure_ai": "azure", "perplexity": "perplexity"}


def export(snapshot: Snapshot, now: datetime, stored: Stored | None = None, passthrough: bool = False) -> Export:
    body, places = stored or (b"{}", {})
    return _Builder(snapshot, now, document.read(body), places).build(passthrough)


class _Builder:
    def __init__(self, snapshot: Snapshot, now: datetime, listed: dict[str, Row], places: dict[str, Place]) -> None:
        self.snapshot, self.now = snapshot, now
        self.rules = listed.pop(document.RULES, None)
        self.listed = listed
        self.places = {key: place for key, place in places.items() if key in listed}
        self.listings = {listing.key: listing for listing in listings(snapshot, now)}
        self.fields = cache(price_fields)  # most models share their price with others
        self.rows: dict[str, Row] = {}
        self.tried: set[Place] = set()
        self.left_out: dict[Place, str] = {}
        self.key_of = {place: key for key, place in self.places.items()}
        self.sized = {match[2] for key in listed if "-x-" in key and (match := _SIZE_KEY.fullmatch(key))}

    def build(self, passthrough: bool) -> Export:
        aliases = {key: target for key, row in self.listed.items() if isinstance(target := row.get("alias_of"), str)}
        for key, row in self.listed.items():
            if key not in aliases and not self._overlay(key, row) and passthrough:
                self._pass(key, row)
        for key, target in aliases.items():
            self._alias(key, target, passthrough)
        for place, listing in self.listings.items():
            if place not in self.tried:
                self._add(listing)
        rules = {document.RULES: document.rules_for(self.rules, self.rows)} if self.rules else {}
        return json_export(self.rows | rules, len(self.rows), self.left_out)

    def _overlay(self, key: str, row: Row) -> bool:
        """False where the catalog has no price for the row."""
        if key in self.places:
            if listing := self.listings.get(self.places[key]):
                self._put(key, row, listing, is_listed=True)
            return listing is not None
        provider = provider_of(str(row.get("litellm_provider")))
        match = _SIZE_KEY.fullmatch(key.removeprefix(f"{provider}/"))
        if not match or not (listing := self.listings.get((_HOSTS.get(provider, ""), match[2]))):
            return False
        # Without this row LiteLLM falls to the model's own, as the calculator does for a size that has no rate.
        with suppress(LeftOut):
            self.rows[key] = self._row(row, listing, True, lambda price: _of_size(price, match[1].replace("-x-", "x")))
        return True

    def _pass(self, key: str, row: Row) -> None:
        if passed := document.passed_through(row):
            self.rows[key] = passed

    def _alias(self, key: str, target: str, passthrough: bool) -> None:
        """LiteLLM sends the target's id for its own aliases, so one stays an alias while the catalog agrees."""
        if target not in self.places:
            return
        host = self.places[target][0]
        listing = self.listings.get((host, key)) or self.listings.get((host, key.partition("/")[2]))
        meant = self.listings.get(self.places[target])
        if listing and not (meant and _from_now(meant) == _from_now(listing)):
            self._put(key, self.listed[target], listing, is_listed=True)
        elif target in self.rows and (listing or passthrough):
            self.rows[key] = {"alias_of": target}
            self.tried.update([listing.key] if listing else [])

    def _add(self, listing: Listing) -> None:
        host, name = listing.key
        provider = PROVIDERS.get(host)
        is_bare = provider in BARE_KEYS and "/" not in name and name not in self.listed and name not in self.rows
        key = name if is_bare and name not in (document.RULES, "sample_spec") else f"{provider}/{name}"
        if provider is None:
            self.left_out[host, name] = "LiteLLM has no provider for its host"
        elif key in self.listed or key in self.rows or name.startswith(f"{provider}/"):
            self.left_out[host, name] = _MISREAD
        elif like := self.key_of.get((host, listing.entry.model)):  # an alias can do what its target can
            self._put(key, self.listed[like] | {"litellm_provider": provider}, listing, is_listed=True)
        elif _NOT_TEXT.search(listing.entry.model):
            self.left_out[host, name] = "the list does not show by which field LiteLLM bills it"
        else:
            row: Row = {"litellm_provider": provider, "mode": "embedding" if EMBEDS.search(name) else "chat"}
            if limit := listing.entry.state.info.context_limit:
                row["max_input_tokens"] = limit
            self._put(key, row, listing, is_listed=False)

    def _put(self, key: str, row: Row, listing: Listing, is_listed: bool) -> None:
        self.tried.add(listing.key)
        try:
            self.rows[key] = self._row(row, listing, is_listed, lambda price: price)
        except LeftOut as reason:
            self.left_out[listing.key] = str(reason)

    def _row(self, row: Row, listing: Listing, is_listed: bool, part: Callable[[Price], Price]) -> Row:
        """LiteLLM does not download again by itself, so a future price that it cannot hold costs the row too."""
        provider, mode = provider_of(str(row.get("litellm_provider"))), str(row.get("mode") or "chat")
        if self._is_shadowed(listing.name, provider, mode):
            raise LeftOut(_MISREAD)
        is_claude = provider == "anthropic" or "claude" in listing.entry.model
        steps = []
        for start, price in _from_now(listing):
            price = part(in_dollars(self.snapshot, price, self.now, self.now))
            fields = self.fields(price, provider, mode, is_claude)
            if mode not in TEXT_MODES and is_listed:
                fields = document.as_the_list_bills(fields, row)
            elif "input_cost_per_token" not in fields:
                raise LeftOut("it lacks an input or an output rate")
            steps.append((start, document.with_prices(row, fields)))
        result = steps[0][1]
        schedule = [
            # A step names only what changes, and null deletes a field.
            {"effective_at": start} | {n: after.get(n) for n in before | after if before.get(n) != after.get(n)}
            for (_, before), (start, after) in pairwise(steps)
        ]
        return result | {"scheduled_pricing": schedule} if schedule else result

    def _is_shadowed(self, name: str, provider: str, mode: str) -> bool:
        """LiteLLM drops a repeated prefix, and its common image calculator tries the maker's rows by size first."""
        maker, _, model = name.rpartition("/")
        if maker and mode.startswith("image") and model in self.sized and provider != "fal_ai":
            return True
        return maker == provider and name in self.listed


def _from_now(listing: Listing) -> list[tuple[datetime | None, Price]]:
    """The price in force, and the later ones with their starts."""
    later = zip(listing.starts[listing.current + 1 :], listing.versions[listing.current + 1 :], strict=True)
    return [(None, listing.versions[listing.current].price), *((start, version.price) for start, version in later)]


def _of_size(price: Price, size: str) -> Price:
    rates = [Rate(r.meter, r.amount, r.context_from, r.service) for r in price.rates if r.variant == size]
    if not rates:
        raise LeftOut("no rate for this size")
    return Price(price.currency, tuple(rates))
