import pytest

from catalog.pricing.feed import Info
from tests.sources.documents import only, parse, prices, skipped
from tests.support import price, rates

FLAT = {"input": 2, "output": 10}


def read(row, host="acme", model="m"):
    return parse("models-dev", {host: {"doc": "https://acme.example/prices", "models": {model: row}}})


def tiered(size, **more):
    return {"cost": {**FLAT, "tiers": [{"input": 4, "output": 15, "tier": {"type": "context", "size": size}}], **more}}


def test_a_model_gives_its_rates_and_facts():
    cost = {**FLAT, "cache_read": 0.2, "cache_write": 2.5, "reasoning": 12, "input_audio": 30, "output_audio": 60}
    row = {
        "cost": cost,
        "name": "Model\x00M",
        "limit": {"context": 400000},
        "status": "deprecated",
        "canonical_model_id": "lab/m",
        "reasoning_options": [{"type": "toggle"}, {"type": "effort", "values": ["high", None, "low"]}],
    }
    quote = only(read(row, host="Acme", model="eu/M 1"))
    assert (quote.key, quote.price, quote.official) == (("acme", "eu/M 1", ""), price(**cost), False)
    url = "https://acme.example/prices"
    assert quote.info == Info("Model M", 400000, ("low", "high"), True, canonical="lab/m", url=url)


@pytest.mark.parametrize(
    ("host", "size", "start"),
    [("acme", 272000, 272001), ("acme", 200001, 200001), ("acme", 262144, 262145), ("xai", 200000, 200000)],
)
def test_a_tier_starts_above_its_round_size_except_at_xai(host, size, start):
    assert only(read(tiered(size), host)).price == price(rates(context_from=start, input=4, output=15), **FLAT)


def test_hosts_with_the_same_row_keep_their_own_boundary():
    feed = parse("models-dev", {host: {"models": {"m": tiered(200000)}} for host in ("acme", "xai")})
    assert [quote.price.tiers for quote in feed.quotes] == [(0, 200001), (0, 200000)]


def test_context_over_200k_counts_only_without_tiers():
    legacy = {"context_over_200k": {"input": 4, "output": 15}}
    assert only(read(tiered(272000, **legacy))).price.tiers == (0, 272001)
    assert only(read({"cost": FLAT | legacy})).price.tiers == (0, 200001)


def test_a_mode_is_named_by_the_service_tier_it_sends():
    modes = {
        "fast": {"cost": {"input": 4}, "provider": {"body": {"service_tier": "priority"}}},
        "ultrafast": {"cost": {"input": 12}, "provider": {"body": {"speed": "ultrafast"}}},
        "pro": {"provider": {"body": {}}},
    }
    expected = price(rates(service="priority", input=4), rates(service="ultrafast", input=12), **FLAT)
    assert only(read({"cost": FLAT, "experimental": {"modes": modes}})).price == expected


def test_zeros_that_mean_not_applicable_are_no_rates():
    zeros = {"cache_read": 0, "cache_write": 0, "reasoning": 0}
    assert only(read({"cost": FLAT | zeros})).price == price(**FLAT, cache_read=0)
    assert only(read({"cost": {"input": 0.02, "output": 0}, "type": "embedding"})).price == price(input="0.02")
    assert only(read({"cost": {"input": 0.02, "output": 0}})).price == price(input="0.02", output=0)


@pytest.mark.parametrize(("model", "cost", "free"), [("m", 0, False), ("m:free", 0, True), ("m-free", 1, False)])
def test_zero_is_free_only_where_the_id_says_so(model, cost, free):
    assert only(read({"cost": {"input": cost, "output": cost}}, model=model)).free is free


def test_float_noise_is_removed():
    assert only(read({"cost": {"input": 0.19999999999999998}})).price == price(input="0.2")


@pytest.mark.parametrize(
    "bad",
    [
        "text",
        {"cost": []},
        {"cost": {"input": -1}},
        {"cost": {"input": "NaN"}},
        {"cost": {"input": True}},
        {"cost": {"input": 1e300}},
        {"cost": {"per_minute": 1}},
        {"cost": {**FLAT, "tiers": [{"input": 4, "tier": {"type": "output", "size": 5}}]}},
    ],
)
def test_a_bad_row_is_skipped_and_an_unpriced_one_passed_over(bad):
    feed = parse("models-dev", {"acme": {"models": {"bad": bad, "unpriced": {}, "m": {"cost": FLAT}}}})
    assert (list(prices(feed)), skipped(feed)) == (["acme/m"], [("acme", "bad")])


def test_a_bad_provider_or_name_is_skipped():
    models = {"models": {"m": {"cost": FLAT}, " m\n": {"cost": FLAT}}}
    feed = parse("models-dev", {"a/b": models, "broken": 7, "acme": models})
    assert (list(prices(feed)), skipped(feed)) == (["acme/m"], [("", ""), ("broken", ""), ("acme", "")])


def test_bad_facts_do_not_cost_the_price():
    row = {"cost": FLAT, "name": "cut \ud83d", "limit": {"context": "big"}, "reasoning_options": 5, "type": []}
    quote = only(read(row))
    assert (quote.price, quote.info.name, quote.info.context_limit) == (price(**FLAT), "cut", None)


def test_unknown_fields_are_counted_by_row():
    row = {"cost": {**FLAT, "input_smell": 3}}
    assert parse("models-dev", {"acme": {"models": {"a": row, "b": row}}}).unknown_fields == {"input_smell": 2}
