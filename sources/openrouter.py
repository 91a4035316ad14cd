"""OpenRouter's model list: the price of each model's current top upstream, as strings in USD per token."""

from catalog.pricing.feed import AliasQuote, Feed, Info, Quote, Source
from sources._collector import Collector, collect, model_list
from sources._openrouter_api import fetch_list, is_variable, read_pricing
from sources._values import Row, day, efforts, inside, limit, says_free, table, text, web_address

HOST = "openrouter"
URL = "https://openrouter.ai/api/v1/models"
_NEVER = 2090  # expiry dates from this year on are placeholders


def parse(data: bytes) -> Feed:
    return collect(model_list(data), HOST, _read)


def _read(collector: Collector, model: str, record: Row) -> None:
    plain = model.partition(":")[0]
    # Responses name the dated slug, which a model shares with its `:batch` and `:free` entries.
    if isinstance(slug := record.get("canonical_slug"), str) and slug not in ("", model):
        collector.alias(AliasQuote(HOST, slug, plain, official=True, fixed=True))
    if isinstance(target := inside(record.get("alias_target"), "slug"), str):
        collector.alias(AliasQuote(HOST, model, target, official=True))
    pricing = table(record.get("pricing"), "pricing")
    variable = is_variable(pricing)
    price = None if variable else read_pricing(collector, pricing)
    if price or variable:
        expires = day(record.get("expiration_date"))
        info = Info(
            name=text(record.get("name")),
            context_limit=limit(record.get("context_length")),
            efforts=efforts(inside(record.get("reasoning"), "supported_efforts")),
            deprecated_on=expires if expires and expires.year < _NEVER else None,
            url=page_of(model),
        )
        collector.add(model, Quote(HOST, model, price, official=True, free=says_free(model, price), info=info))


def page_of(model: str) -> str:
    return web_address(f"https://openrouter.ai/{model}")


source = Source(URL, parse, fetch_list)
