"""Small catalogs, and calls that reach every rate of a price."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count
from unittest import mock

import httpx2
from genai_prices import UpdatePrices, Usage

from catalog.exports.build import export
from catalog.pricing.snapshot import Snapshot, Update
from catalog.pricing.timeline import Entry, State, Version
from catalog.pricing.times import midnight, moment
from catalog.pricing.windows import spans
from catalog.usage.calculator import cost
from sources import litellm as litellm_source
from tests.support import price, rates

NOW = datetime(2026, 9, 2, 12, tzinfo=UTC)  # a Wednesday
SMALL = {"input": 1000, "output": 1000}
FULL = {
    "flat": price(input=2, output=10),
    "caches": price(input=2, output=10, cache_read="0.2", cache_write="2.5", cache_write_1h=4),
    "free cache": price(input=2, output=10, cache_read=0),
    # The higher tiers and the batch lack cache rates, which must not be taken from the base.
    "tiers": price(
        rates(context_from=128_001, input=4, output=15),
        rates(context_from=262_144, input=8, output=20, cache_read="0.8"),
        rates(service="batch", input=1, output=5),
        rates(service="batch", context_from=128_001, input=2, output=7),
        rates(service="batch", context_from=262_144, input=4, output=9),
        input=2,
        output=10,
        cache_read="0.2",
        cache_write="2.5",
    ),
    "nights": price(rates(window="Mon-Sun 00:00-01:00,22:00-24:00", input=1), input=2, output=10, cache_write=3),
    "weekends": price(rates(window="Sat-Sun 00:00-24:00", input=1, output=5), input=2, output=10),
}
_ids = count(1)


def entry(name, first=None, later=(), upstream="", **state):
    """`entry("acme/m", price(...), {"2026-10-01": price(...)})`. The first price holds from 2026-01-01."""
    dated = ({"2026-01-01": first} if first else {}) | dict(later)
    versions = [Version(next(_ids), 1, moment(start), price) for start, price in dated.items()]
    return Entry(*name.split("/", 1), upstream, versions, [(1, State(**state))])


def snapshot(*entries, aliases=(), exchange=()):
    return Snapshot(Update([NOW], list(entries), list(aliases), list(exchange)))


def stored(document):
    """LiteLLM's list as a sync keeps it."""
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    return body, litellm_source.parse(body).rows


def ours(catalog, host, model, call, now=NOW):
    """The catalog's own total in dollars, or None."""
    options = {name: call[name] for name in ("service", "region", "variant") if name in call}
    return cost(
        catalog, host, model=model, usage=call["usage"], at=call.get("at", now), currency="USD", **options
    ).total


def token_calls(price, now):
    """Plain and cached calls for each service, on both sides of each tier's start and of each window's edges."""
    meters = {rate.meter for rate in price.rates}
    if "input" not in meters:
        return
    answer = {"output": 700, "reasoning": 300} if "output" in meters else {}
    monday = midnight(now) + timedelta(days=7 - now.weekday())
    edges = {edge for window in price.windows for span in spans(window) for edge in span}
    times = [monday + timedelta(minutes=edge - step) for edge in sorted(edges) for step in (0, 1)] or [now]
    for service in price.services:
        for prompt in sorted({1000, *(tier - step for tier in price.tiers[1:] for step in (0, 1))}):
            mixes = [{"input": prompt}]
            if answer:
                written = {"cache_write": 200} | ({"cache_write_1h": 50} if "cache_write_1h" in meters else {})
                mixes.append({"input": prompt - 600, "cache_read": 400} | written)
            if "input_audio" in meters and service == "standard":
                mixes.append({"input": prompt, "input_audio": 500})
            yield from ({"usage": mix | answer, "service": service, "at": at} for mix in mixes for at in times)


def real_genai_prices(body):
    """The client's own reading of a download. Nothing is sent."""
    url = "http://127.0.0.1:9/"
    with mock.patch("httpx2.get", return_value=httpx2.Response(200, content=body, request=httpx2.Request("GET", url))):
        return UpdatePrices(url=url).fetch()


def genai_prices_of(catalog, now=NOW):
    return real_genai_prices(export("genai-prices", catalog, now).body)


_GENAI_COUNTS = {
    "reasoning": ["output_reasoning_tokens"],
    "cache_read_audio": ["cache_audio_read_tokens"],
    "seconds_in": ["audio_seconds", "input_audio_seconds"],
    "characters_in": ["input_characters"],
    "query": ["rerank_searches"],
    "pages": ["input_document_pages"],
    "web_search": ["web_searches"],
}


def genai_cost(client, host, model, call, now=NOW):
    counts = dict(call["usage"])
    if "input" in counts:
        counts["input"] += counts.get("cache_read", 0) + counts.get("cache_write", 0)
    if "cache_read_audio" in counts:
        counts["input_audio"] = counts.get("input_audio", 0) + counts["cache_read_audio"]
    usage = Usage(**{key: n for meter, n in counts.items() for key in _GENAI_COUNTS.get(meter, [f"{meter}_tokens"])})
    service = call.get("service", "standard")
    context = {"batch": {"processing": "batch"}, "fast": {"speed": "fast"}}.get(service, {"service_tier": service})
    return client.calc(usage, model, host, None, moment(call.get("at", now)), context).total_price
