"""The parsers on real captures. `pytest -s` prints the coverage that the docs give.

Coverage is counted from the documents themselves, without the parsers' tables or reports: a price field is covered if
its value is the amount of a rate in its entry's quote, for the right kind of meter.
"""

import gzip
import json
import re
from collections import Counter
from decimal import Decimal
from functools import cache

import pytest

from catalog.pricing.meters import METERS
from tests.sources.documents import JSON_NAMES, NAMES, parse, prices
from tests.support import FEEDS, SHARED, needs_captures

pytestmark = needs_captures
MILLION = 10**6


def captures(name):
    return sorted((FEEDS / name).glob("2*"))


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@cache
def feed_of(name, stem=""):
    return parse(name, content([path for path in captures(name) if path.name.startswith(stem)][-1]))


def numbers(node, path=""):
    """Every number under a node, with the dotted names that lead to it."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from numbers(value, f"{path}.{key}".lstrip("."))
    elif isinstance(node, list):
        for value in node:
            yield from numbers(value, path)
    elif not isinstance(node, bool) and re.fullmatch(r"\d[\d.]*(E-\d+)?", str(node)):
        yield path, Decimal(node)


def models_of(name, document, feed):
    """Each model's entry and the part of the document that is about it."""
    if name == "models-dev":
        yield from (((host, model, ""), row) for host in document for model, row in document[host]["models"].items())
    elif name == "litellm":
        not_models = re.compile(r"sample_spec|-month-commitment/|^(fireworks|together)-ai-|(\d|max)-x-(\d|max)")
        for key, row in document.items():
            if not not_models.search(key):
                yield (*feed.rows.get(key, ("", key)), ""), row
    elif name == "openrouter-endpoints":
        for model, answer in document["endpoints"].items():
            yield from ((("openrouter", model, row["tag"]), row) for row in answer["data"]["endpoints"])
    else:
        for row in document["data"]:
            yield (name, row["id"], ""), {key: value for key, value in row.items() if key != "providers_details"}
            yield from (((name, row["id"], tag), each) for tag, each in row.get("providers_details", {}).items())


NOT_AMOUNTS = re.compile(r"tier\.size|range|weekdays|threshold|min_prompt|utc_|discount|multiplier|free_|^metadata")
FEE = re.compile("request|search|query")
OTHER_UNIT = re.compile(
    r"_per_(?!(\w+_)?token)(image|pixel|character|second|video|audio|page|credit|session|unit|billable|text)"
    r"|audio_cost|image_price"
)
# What a token price is multiplied by to be per million.
SCALES = {"models-dev": 1, "cortecs": 1, "xai": Decimal("1e-4")}


def fields_of(name, stated, quote):
    """What became of a row's token, request and search fields."""
    found = [quote.price, *[later.price for later in quote.scheduled]] if quote and quote.price else []
    amounts = {(METERS[rate.meter].kind, rate.amount) for price in found for rate in price.rates}
    for path, number in stated:
        if not OTHER_UNIT.search(path):
            kind, value = ("fee", number) if FEE.search(path) else ("token", number * SCALES.get(name, MILLION))
            is_rate = any(kind == other and abs(value - amount) <= value / 10**9 for other, amount in amounts)
            yield "rates" if is_rate else "missed" if number else "zeros left out"


@pytest.mark.parametrize("name", JSON_NAMES)
def test_nearly_every_model_and_price_field_of_the_newest_capture_is_covered(name):
    feed = feed_of(name)
    quotes = {quote.key: quote for quote in feed.quotes}
    rows = list(models_of(name, json.loads(content(captures(name)[-1]), parse_float=Decimal), feed))
    listings = Counter(key for key, _ in rows)
    models, fields, lost = Counter(), Counter(), Counter()
    for key, row in rows:
        if stated := [(p, n) for p, n in numbers(row) if re.search("cost|pric", p) and not NOT_AMOUNTS.search(p)]:
            own = Counter(fields_of(name, stated, quotes.get(key)))
            # A row that lost to another row for its entry did not become a quote.
            is_quoted = key in quotes and not (listings[key] > 1 and own["missed"])
            models[is_quoted] += 1
            (fields if is_quoted else lost).update(own)
    print(f"\n{name}: {models[True]} of {models.total()} rows; their fields: {dict(fields)}; the others': {dict(lost)}")
    assert models[True] >= 0.97 * models.total()
    # A zero that means "does not apply" is not a price.
    assert fields["rates"] >= 0.99 * (fields["rates"] + fields["missed"]) > 0


@pytest.mark.parametrize("name", NAMES)
def test_every_capture_is_read_with_few_rows_skipped(name):
    for path in captures(name):
        feed = parse(name, content(path))
        assert len(feed.skipped) <= 0.02 * len(feed.quotes), path.name


def test_a_base_price_that_follows_the_clock_gives_the_same_quote():
    def quotes(stem):
        feed = feed_of("openrouter-endpoints", stem)
        return [quote for quote in feed.quotes if quote.model == "deepseek/deepseek-v4-flash-vision-exp"]

    [off_peak], [peak] = quotes("2026-08-21T2346Z"), quotes("2026-08-22T0115Z")
    assert off_peak == peak
    assert [rate.amount for rate in peak.price.rates if rate.meter == "input"] == [Decimal("0.44"), Decimal("0.22")]


@pytest.mark.parametrize(
    ("name", "entry", "meter", "conditions", "expected"),
    [
        ("litellm", "anthropic/claude-sonnet-5", "cache_write_1h", (0, "standard"), "4"),
        ("litellm", "openai/gpt-6.1-sol", "input", (0, "batch"), "1"),
        ("models-dev", "openai/gpt-6.1-sol", "input", (272001, "standard"), "4"),
        ("models-dev", "xai/grok-4.6", "input", (200000, "standard"), "4"),
        ("openrouter-endpoints", "openrouter/deepseek/deepseek-v3.2/sambanova", "input", (0, "standard"), "3"),
        ("cortecs", "cortecs/claude-opus-5.5", "input", (0, "standard"), "3.949"),
        ("xai", "xai/grok-4.5", "cache_read", (200000, "standard"), "0.6"),
    ],
)
def test_known_prices(name, entry, meter, conditions, expected):
    assert prices(feed_of(name))[entry].amounts[meter, *conditions, "", "", ""] == Decimal(expected)


def test_the_ecbs_xml_equals_its_history():
    history = feed_of("ecb").exchange_rates
    assert len(history) == 7142
    for stem in ("2017-03-03", "2026-05-28"):
        assert all(rates.items() <= history[day].items() for day, rates in feed_of("ecb", stem).exchange_rates.items())


def test_geminis_cache_write_at_openrouter_reproduces_a_recorded_charge():
    bodies = map(json.loads, (SHARED / "usage" / "bodies.jsonl").read_text().splitlines())
    [call] = [body for body in bodies if body["host"] == "openrouter" and "write-overlaps-read" in body["tags"]]
    listed = prices(feed_of("openrouter", "2026-02-22"))[f"openrouter/{call['body']['model']}"]
    each = listed.card_under(0, "standard", "", ()).each
    total = sum(call["expect"][meter] * each[meter] for meter in ("input", "cache_read", "cache_write", "output"))
    assert total == pytest.approx(Decimal(call["reported_cost"]["amount"]), rel=Decimal("1e-9"))
