"""EUrouter: OpenRouter's layout, per token, but each record names its own currency."""

from catalog.pricing.feed import Feed, Info, Quote, Source
from sources._collector import Collector, collect, model_list
from sources._openrouter_api import fetch_list, is_variable, read_pricing
from sources._values import Row, amount, efforts, inside, limit, says_free, table, text

HOST = "eurouter"
_PAGE = "https://www.eurouter.ai/"


def parse(data: bytes) -> Feed:
    return collect(model_list(data), HOST, _read)


def _read(collector: Collector, model: str, record: Row) -> None:
    pricing = dict(table(record.get("pricing"), "pricing"))
    # Nothing shows that a cache read of "0" is free here, and not a field that was filled in.
    if pricing.get("input_cache_read") is not None and not amount(pricing["input_cache_read"]):
        del pricing["input_cache_read"]
    variable = is_variable(pricing)
    # Dollars and euros are mixed, so a record without a currency is refused.
    price = None if variable else read_pricing(collector, pricing, text(pricing.get("currency")))
    if not price and not variable:
        return
    if pricing.get("discount") not in (None, 0, "0", "0.0"):
        collector.feed.notes.append(f"{HOST}/{model}: its discount is taken as already applied")
    info = Info(
        name=text(record.get("name")),
        context_limit=limit(record.get("context_length")),
        efforts=efforts(inside(record.get("reasoning"), "supported_efforts")),
        canonical=text(record.get("canonical_slug")),
        url=_PAGE,
    )
    collector.add(model, Quote(HOST, model, price, official=True, free=says_free(model, price), info=info))


source = Source("https://api.eurouter.ai/api/v1/models", parse, fetch_list)
