"""The genai-prices export, with the real genai-prices as its judge."""

import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.exports.build import export
from catalog.pricing.exchange import ExchangeDay
from catalog.pricing.timeline import Alias
from catalog.pricing.times import moment
from catalog.usage.calculator import cost
from tests.exports.support import FULL, NOW, SMALL, entry, genai_cost, genai_prices_of, ours, snapshot, token_calls
from tests.support import SHARED, needs_captures, price, rates

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # how the client reports a key that it skips
FLAT = FULL["flat"]
MILLION = {"input": 1_000_000}


def costs(catalog, moments, model="m", now=NOW, **call):
    client = genai_prices_of(catalog, now)
    return [genai_cost(client, "acme", model, {"usage": MILLION, "at": at} | call) for at in moments]


def assert_agrees(catalog, calls):
    client = genai_prices_of(catalog)
    assert [genai_cost(client, "acme", "m", call) for call in calls] == [ours(catalog, "acme", "m", c) for c in calls]


@pytest.mark.parametrize("name", [name for name in FULL if name != "weekends"])
def test_the_client_bills_what_the_catalog_does(name):
    assert_agrees(snapshot(entry("acme/m", FULL[name])), list(token_calls(FULL[name], NOW)))


AMOUNTS = st.decimals(0, 100, places=3)
CARDS = st.fixed_dictionaries(
    {"input": AMOUNTS, "output": AMOUNTS},
    optional=dict.fromkeys(("cache_read", "cache_write", "cache_write_1h", "reasoning", "input_audio"), AMOUNTS),
)
PRICES = st.builds(
    lambda tiers, services, cards: price(
        *(
            rates(context_from=tier, service=service, **card)
            for (tier, service), card in zip([(t, s) for t in tiers for s in services], cards, strict=False)
        )
    ),
    st.sampled_from([[0], [0, 200_000], [0, 32_001]]),
    st.sampled_from([["standard"], ["standard", "batch"], ["standard", "flex"]]),
    st.lists(CARDS, min_size=4, max_size=4),
)


@given(PRICES, PRICES, PRICES)
def test_any_history_is_billed_as_the_catalog_does(past, present, future):
    dated = {"2026-01-01": past, "2026-06-01": present, "2026-12-01": future}
    calls = [call | {"at": at} for at, each in dated.items() for call in token_calls(each, NOW)]
    assert_agrees(snapshot(entry("acme/m", later=dated)), calls)


@pytest.mark.parametrize(
    ("approved", "usage"),
    [
        (price(input=2, output=10, request="0.005", web_search="0.01"), SMALL | {"web_search": 3}),
        (price(input=2, output=10, output_image=100), {"input": 1, "output": 1200, "output_image": 1000}),
        (price(input=2, output=10, cache_read_audio=1), {"input": 1, "cache_read": 9, "cache_read_audio": 5}),
        (price(seconds_in="0.0001"), {"seconds_in": 90}),
        (price(characters_in="0.000015"), {"characters_in": 500}),
        (price(pages="0.001"), {"pages": 7}),
        (price(query="0.002"), {"query": 2}),
    ],
)
def test_fees_media_and_units(approved, usage):
    assert_agrees(snapshot(entry("acme/m", approved)), [{"usage": usage}])


def test_a_price_that_starts_within_a_day_is_not_used_before_it_begins():
    catalog = snapshot(entry("acme/m", FLAT, {"2026-09-02T16:00Z": price(input=1, output=10)}))
    assert costs(catalog, [NOW, "2026-09-03"]) == [2, 1]
    assert costs(catalog, ["2026-09-01T23:59Z", "2026-09-02T16:00Z"], now=moment("2026-09-02T16:00Z")) == [2, 1]


def test_hours_never_leak_into_another_version():
    ended = snapshot(entry("acme/m", FULL["nights"], {"2026-06-01": price(input=3, output=10)}))
    assert costs(ended, ["2026-05-01T23:00Z", "2026-05-01T12:00Z", "2026-06-01T23:00Z"]) == [1, 2, 3]
    coming = snapshot(entry("acme/m", price(input=3, output=10), {"2026-10-01": FULL["nights"]}))
    assert costs(coming, ["2026-09-02T23:00Z"]) == [3]
    assert costs(coming, ["2026-10-01T12:00Z", "2026-10-01T23:00Z"], now=moment("2026-10-01")) == [2, 1]


def test_an_alias_has_the_history_of_what_it_meant():
    aliases = [Alias("acme", "latest", to, moment(at), 1) for to, at in (("m", "2026-02-01"), ("n", "2026-10-01"))]
    catalog = snapshot(entry("acme/m", FLAT), entry("acme/n", price(input=3, output=10)), aliases=aliases)
    assert costs(catalog, ["2026-09-30", "2026-10-01"], "latest") == [2, 3]


def test_an_alias_of_an_alias_has_the_history_of_what_that_meant():
    steps = (("prod", "latest", "2026-01-01"), ("latest", "m", "2026-01-01"), ("latest", "n", "2026-10-01"))
    aliases = [Alias("acme", name, to, moment(at), 1) for name, to, at in steps]
    m = entry("acme/m", FLAT, {"2026-06-01": price(input=1, output=10)})
    catalog = snapshot(m, entry("acme/n", price(input=3, output=10)), aliases=aliases)
    assert costs(catalog, ["2026-05-31", "2026-06-01", "2026-10-01"], "prod") == [2, 1, 3]


def test_euros_are_converted_at_the_rate_of_each_versions_time():
    euros = price(currency="EUR", input=2, output=10)
    days = [ExchangeDay(date(2026, 1, 1), 1, "USD=1.2"), ExchangeDay(date(2026, 9, 1), 1, "USD=1.1")]
    catalog = snapshot(entry("acme/m", euros, {"2026-06-01": euros}), exchange=days)
    assert costs(catalog, ["2026-01-02", NOW]) == [Decimal("2.4"), Decimal("2.2")]


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([entry("acme/m", price(input=2))], "lacks an input or an output"),
        ([entry("acme/m", price(images_out=1))], "unit that the client does not count"),
        ([entry("acme/m", price(input=2, output=0, seconds_out=1))], "unit that the client does not count"),
        ([entry("acme/m", FULL["weekends"])], "time windows"),
        ([entry("acme/m", price(currency="EUR", input=2, output=10))], "no current ECB rate"),
        ([entry("acme/m", FLAT), entry("acme/M", price(input=3, output=10))], "letter case"),
    ],
)
def test_a_price_that_the_client_would_get_wrong_is_unknown_to_it(entries, reason):
    catalog = snapshot(entry("acme/m-mini", FLAT), *entries)
    assert reason in export("genai-prices", catalog, NOW).left_out["acme", "m"]
    with pytest.raises(LookupError):
        costs(catalog, [NOW])


@pytest.mark.parametrize(
    ("host", "model", "provider_id", "url"),
    [
        ("amazon-bedrock", "m", "aws", None),
        ("amazon-bedrock", "m", "bedrock", None),
        ("amazon-bedrock", "m", None, "https://bedrock-runtime.eu-west-1.amazonaws.com/model"),
        ("xai", "grok-9", "x-ai", None),
        ("xai", "grok-9", "xai", None),
        ("xai", "grok-9", None, None),
        ("xai", "xai/grok-9", "litellm", None),
        ("google", "gemini-9", "google-gla", None),
        ("google", "gemini-9", None, None),
        ("google-vertex", "gemini-9", None, "https://us-east5-aiplatform.googleapis.com/v1"),
        ("together", "m", "together", None),
        ("acme", "text-embed-1", "acme", None),
    ],
)
def test_callers_name_a_host_as_they_did(host, model, provider_id, url):
    names = [
        "amazon-bedrock/m",
        "xai/grok-9",
        "google/gemini-9",
        "google-vertex/gemini-9",
        "togetherai/m",
        "together/m",
    ]
    client = genai_prices_of(snapshot(entry("acme/text-embed-1", price(input=1)), *(entry(n, FLAT) for n in names)))
    assert client.find_provider_model(model, None, provider_id, url)[0].name == host


CHAT = {"prompt_tokens": 900, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 800}}
THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 30}}
CLAUDE = {"input_tokens": 9, "output_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 70}
HOURS = {"cache_creation": {"ephemeral_1h_input_tokens": 30, "ephemeral_5m_input_tokens": 40}}
GEMINI = {"promptTokenCount": 90, "cachedContentTokenCount": 80, "candidatesTokenCount": 5, "thoughtsTokenCount": 7}


@pytest.mark.parametrize(
    ("host", "flavor", "response"),
    [
        ("acme", "default", {"model": "m", "usage": CHAT | THOUGHT}),
        ("xai", "chat", {"model": "m", "usage": CHAT | THOUGHT | {"total_tokens": 980}}),
        ("anthropic", "default", {"model": "m", "usage": CLAUDE | HOURS}),
        ("google", "default", {"modelVersion": "m", "usageMetadata": GEMINI}),
    ],
)
def test_a_response_is_extracted_and_priced(host, flavor, response):
    catalog = snapshot(entry(f"{host}/m", FULL["caches"]))
    extracted = genai_prices_of(catalog).extract_usage(response, host, api_flavor=flavor)
    assert extracted.calc_price().total_price == cost(catalog, host, response, at=NOW).total


@needs_captures
def test_recorded_responses_give_their_expected_counts():
    flavors = {"openai-chat": "chat", "openai-responses": "responses", "openai-embeddings": "embeddings"}
    flavors |= {"anthropic-messages": "anthropic", "bedrock-converse": "default", "gemini": "default"}
    impossible = {"reasoning-exceeds-output", "write-overlaps-read"}  # labels that repair the response's counts
    records = [json.loads(line) for line in (SHARED / "usage" / "bodies.jsonl").read_text().splitlines()]
    records = [
        r for r in records if r["dialect"] in flavors and impossible.isdisjoint(r["tags"]) and r["expect"]["input"]
    ]
    client = genai_prices_of(snapshot(*(entry(f"{host}/m", FLAT) for host in {r["host"] for r in records})))
    assert len(records) > 850
    for record in records:
        provider = client.find_provider(None, record["host"], None)
        count = provider.extract_usage(record["body"], api_flavor=flavors[record["dialect"]])[1].reported_value
        found = {name: count(f"{name}_tokens") for name in ("cache_read", "cache_write", "cache_write_1h", "output")}
        found["input"] = count("input_tokens") - found["cache_read"] - found["cache_write"]
        found["reasoning"] = count("output_reasoning_tokens")
        assert found == {name: number or 0 for name, number in record["expect"].items()}, record["id"]
