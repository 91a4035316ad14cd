"""Requesty: one record for each upstream and region, under the id that callers send, in USD per token."""

from catalog.pricing.feed import Feed, Info, Quote, Source
from catalog.pricing.price import Rate
from sources._collector import Collector, collect, model_list, read_rates
from sources._values import Row, limit, price_of, says_free, tables, text, whole

HOST = "requesty"
_PAGE = "https://requesty.ai/solution/llm-routing/models"
_METERS = {
    "input_price": "input",
    "output_price": "output",
    "cached_price": "cache_read",
    "caching_price": "cache_write",
    "caching_1h_price": "cache_write_1h",
}


def parse(data: bytes) -> Feed:
    return collect(model_list(data), HOST, _read)


def _read(collector: Collector, model: str, record: Row) -> None:
    # The record's own prices repeat its first band, which older documents lack. A discount is already applied.
    bands = {0: _prices(record)}
    for band in tables(record.get("pricing"), "pricing"):
        above = whole(band.get("prompt_tokens_threshold"), "prompt_tokens_threshold")
        start = above + 1 if above else 0
        bands[start] = bands.get(start, {}) | _prices(band)
    rates: list[Rate] = []
    for start, fields in bands.items():
        rates += read_rates(collector, fields, _METERS, context_from=start)
    if any(rate.amount for rate in rates):
        # A model without a cache may give its read price as 0.
        rates = [rate for rate in rates if rate.amount or rate.meter != "cache_read"]
    if price := price_of("USD", rates):
        lab, name = text(record.get("model_lab")), text(record.get("model_canonical_name"))
        canonical = text(f"{lab}/{name}") if lab and name else name
        info = Info(context_limit=limit(record.get("context_window")), canonical=canonical, url=_PAGE)
        collector.add(model, Quote(HOST, model, price, official=True, free=says_free(model, price), info=info))


def _prices(fields: Row) -> Row:
    prices = {name: value for name, value in fields.items() if "_price" in name and value is not None}
    if five_minutes := prices.pop("caching_5m_price", None):
        prices["caching_price"] = five_minutes
    return prices


source = Source("https://router.requesty.ai/v1/models", parse)
