"""xAI's own model list. Every price is a whole number of ticks, 10^10 to the dollar, for one token, image or search."""

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import AliasQuote, Feed, FeedError, Http, Info, Quote, Request, Source
from catalog.pricing.hosts import tier_start
from catalog.pricing.money import EXACT, tidy
from sources._collector import Collector, collect, read_rates
from sources._values import Row, document, limit, price_of, whole

HOST = "xai"
_PAGE = "https://docs.x.ai/docs/models"
_TICKS = 10**10
_LONG = "_long_context"
_METERS = {
    "prompt_text_token_price": "input",
    "completion_text_token_price": "output",
    "cached_prompt_text_token_price": "cache_read",
    "prompt_image_token_price": "input_image",
    "image_price": "images_out",
    "search_price": "web_search",
}


class _List(Struct):
    data: list[Raw] | None = None  # /v1/models
    models: list[Raw] | None = None  # /v1/language-models


_read_list = Decoder(_List).decode


def fetch(http: Http, request: Request) -> bytes:
    if not (key := request.key.strip()):
        raise FeedError("XAI_API_KEY is not set")
    return http.get(request.url, headers={"Authorization": f"Bearer {key}"}, whole_feed=True)


def parse(data: bytes) -> Feed:
    found = document(data, _read_list)
    return collect(found.data or found.models or [], HOST, _read)


def _read(collector: Collector, model: str, record: Row) -> None:
    aliases = record.get("aliases")
    for name in aliases if isinstance(aliases, list) else ():
        if isinstance(name, str):
            collector.alias(AliasQuote(HOST, name, model, official=True))
    # The API is built on protobuf, where 0 is how a field is absent.
    prices = {name: value for name, value in record.items() if "_price" in name and value not in (0, "0", None)}
    long = {name.removesuffix(_LONG): prices.pop(name) for name in list(prices) if name.endswith(_LONG)}
    rates = read_rates(collector, prices, _METERS)
    if long:
        if not (size := whole(record.get("long_context_threshold") or 0, "long_context_threshold")):
            raise BadInput("it has long-context prices but no threshold")
        rates += read_rates(collector, long, _METERS, context_from=tier_start(HOST, size))
    if price := price_of("USD", [replace(rate, amount=tidy(EXACT.divide(rate.amount, _TICKS))) for rate in rates]):
        info = Info(context_limit=limit(record.get("context_length")), url=_PAGE)
        # Batch and tool prices are not in the API.
        collector.add(model, Quote(HOST, model, price, official=True, partial=True, info=info))


source = Source("https://api.x.ai/v1/models", parse, fetch, key_env="XAI_API_KEY")
