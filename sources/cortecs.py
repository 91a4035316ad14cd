"""Cortecs: each model's listed price and those of its upstreams, in euros per million tokens."""

import re

from catalog.pricing.feed import Feed, Info, Quote, Source
from sources._collector import Collector, collect, model_list, read_rates
from sources._values import ROW_ERRORS, Row, limit, price_of, table, text

HOST = "cortecs"
_PAGE = "https://cortecs.ai"
_METERS = {
    "input_token": "input",
    "output_token": "output",
    "cache_read_cost": "cache_read",
    "cache_write_cost": "cache_write",
    "audio_cost": "audio_seconds_in",
}
# Ids that differ from the maker's by more than punctuation.
_CLAUDE = re.compile(r"claude-(?:(?P<version>\d+[-.]\d+)-)?(?P<family>[a-z]+)(?P<joined>\d+(?:[-.]\d+)?)?")
_RENAMED = {
    "mistral-large-4-0": "mistral/mistral-large-4",
    "nemotron-nano-v2-12b": "nvidia/nemotron-nano-12b-v2-vl",
    "nvidia-nemotron-3-nano-30b-a3b": "nvidia/nemotron-3-nano-30b-a3b",
    "qwen3-vl-235b-a22b": "alibaba/qwen3-vl-235b-a22b-instruct",
    "voxtral-small-2507": "mistral/voxtral-small-24b-2507",
}


def parse(data: bytes) -> Feed:
    return collect(model_list(data), HOST, _read)


def _read(collector: Collector, model: str, record: Row) -> None:
    for upstream, details in [("", record), *table(record.get("providers_details"), "providers_details").items()]:
        row = f"{model} via {upstream}" if upstream else model
        try:
            _add(collector, row, model, upstream, table(details, "an upstream"))
        except ROW_ERRORS as error:
            collector.skip(row, error, HOST, model, upstream)


def _add(collector: Collector, row: str, model: str, upstream: str, details: Row) -> None:
    pricing = dict(table(details.get("pricing"), "pricing"))
    currency = text(pricing.pop("currency", None))
    rates = read_rates(collector, pricing, _METERS, per_million=True)
    if price := price_of(currency, rates):
        context = limit(details.get("context_size"))
        info = Info(context_limit=context, canonical=_canonical(model), url=_PAGE, provider=text(upstream))
        collector.add(row, Quote(HOST, model, price, upstream, official=True, info=info))


def _canonical(model: str) -> str:
    match = _CLAUDE.fullmatch(model)
    version = (match["version"] or match["joined"] or "").replace(".", "-") if match else ""
    # Anthropic put the version first until Claude 4.
    if match and version and not version.startswith("3-"):
        return text(f"anthropic/claude-{match['family']}-{version}")
    return _RENAMED.get(model, "")


source = Source("https://api.cortecs.ai/v1/models?extended=true&currency=EUR", parse)
