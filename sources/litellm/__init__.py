"""LiteLLM's price file: a community list of `{key: row}`, in USD per single unit."""

from msgspec.json import encode

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import AliasQuote, Feed, Info, Quote, Source
from catalog.pricing.hosts import tier_start
from sources._collector import NO_KNOWN_FIELD, Collector, is_name
from sources._values import ROW_ERRORS, Row, day, document, efforts, limit, members, read_row, says_free, web_address
from sources.litellm.fields import price_fields
from sources.litellm.keys import Place, place_of, without_prefix
from sources.litellm.prices import Priced, read_prices

URL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"


def parse(data: bytes) -> Feed:
    return _Reader().read(data)


class _Reader:
    def __init__(self) -> None:
        self.collector = Collector()
        self.prices: dict[bytes, Priced] = {}  # most rows repeat another's price
        self.places: dict[str, Place] = {}
        self.aliases: list[tuple[str, str]] = []

    def read(self, data: bytes) -> Feed:
        for key, raw in document(data, members):
            place = None
            try:
                row = read_row(raw)
                if isinstance(target := row.get("alias_of"), str):
                    self.aliases.append((key, target))
                elif place := place_of(key, row):
                    self._add(key, place, row)
            except ROW_ERRORS as error:
                host, model, main = (place.host, place.model, place.main) if place else ("", "", True)
                self.collector.skip(key, error, host, model, main=main)
        for key, target in self.aliases:
            if place := self.places.get(target):
                name = without_prefix(key, place.label)
                self.collector.alias(AliasQuote(place.host, name, place.model), place.main)
            else:
                self.collector.feed.notes.append(f"alias {key!r:.80} was left out: {target!r:.80} is not a model")
        return self.collector.finish()

    def _add(self, key: str, place: Place, row: Row) -> None:
        host, model = place.host, place.model
        if not place.size and is_name(model):
            self.places[key] = place
            self.collector.feed.rows[key] = (host, model)
        fields, mode = price_fields(row), row.get("mode")
        same = encode((fields, mode, tier_start(host, 0), place.size))
        priced = self.prices.get(same) or self.prices.setdefault(same, read_prices(host, fields, str(mode), place.size))
        if priced.unknown:
            self.collector.unknown(priced.unknown)
        if price := priced.price:
            info = Info(
                context_limit=limit(row.get("max_input_tokens")),
                efforts=efforts(row.get("reasoning_effort_levels")),
                deprecated_on=day(row.get("deprecation_date")),
                url=web_address(row.get("source")),
            )
            quote = Quote(host, model, price, scheduled=priced.scheduled, free=says_free(model, price), info=info)
            self.collector.add(key, quote, place.main)
        elif priced.unknown:
            raise BadInput(NO_KNOWN_FIELD)


source = Source(URL, parse, community=True)
