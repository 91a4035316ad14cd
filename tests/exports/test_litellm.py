"""The LiteLLM export, with the real LiteLLM as its judge."""

import json
from datetime import date, timedelta

import pytest

from catalog.exports.build import export
from catalog.exports.litellm.providers import PROVIDERS
from catalog.pricing.errors import NoPrice
from catalog.pricing.exchange import ExchangeDay
from catalog.pricing.timeline import Alias
from catalog.pricing.times import moment
from sources.litellm.keys import place_of
from tests.exports.support import FULL, NOW, SMALL, entry, ours, snapshot, stored, token_calls
from tests.support import price, rates

FLAT = price(input=2, output=10)
CHAT = {"litellm_provider": "groq", "mode": "chat", "input_cost_per_token": 9e-6, "output_cost_per_token": 9e-6}
ANOTHER = entry("groq/another", FLAT)


def rows(catalog, document=None, now=NOW, **options):
    return json.loads(export("litellm", catalog, now, document and stored(document), **options).body)


@pytest.mark.parametrize("host", ["openai", "anthropic", "groq", "google-vertex", "amazon-bedrock", "xai", "alibaba"])
@pytest.mark.parametrize("name", FULL)
def test_litellm_bills_what_the_catalog_does(real_litellm, host, name):
    catalog, provider = snapshot(entry(f"{host}/m", FULL[name])), PROVIDERS[host]
    calls = [call | {"key": f"{provider}/m", "provider": provider} for call in token_calls(FULL[name], NOW)]
    costs = real_litellm(export("litellm", catalog, NOW).body, calls)
    assert costs == pytest.approx([float(ours(catalog, host, "m", call)) for call in calls], rel=1e-9)


def test_regions_services_and_fast_mode_reach_litellm(real_litellm):
    special = price(
        rates(region="us", input=2.2, output=11),
        rates(service="fast", input=4, output=20),
        rates(service="flex", input=1, output=5),
        input=2,
        output=10,
    )
    body = export("litellm", snapshot(entry("openai/m", special), entry("anthropic/claude-m", special)), NOW).body
    gpt, claude = ({"key": k, "provider": p, "usage": SMALL} for k, p in (("m", "openai"), ("claude-m", "anthropic")))
    calls = [
        gpt | {"options": {"data_residency": "us"}},
        gpt | {"service": "flex"},
        claude | {"usage_fields": {"inference_geo": "us"}},
        claude | {"usage_fields": {"speed": "fast"}},
    ]
    assert real_litellm(body, calls) == pytest.approx([0.0132, 0.006, 0.0132, 0.024])


def test_a_listed_row_keeps_its_key_and_capabilities_and_loses_every_price():
    listed = CHAT | {
        "supports_vision": True,
        "input_cost_per_token_flex": 1e-6,
        "fedramp_uplift_multiplier": 1.1,
        "scheduled_pricing": [{"effective_at": "2027-01-01T00:00:00Z", "input_cost_per_token": 1}],
        "provider_specific_entry": {"us": 1.1, "fast": 2, "schema": "v2", "image": {"x_cost_per_image": 1, "n": 2}},
    }
    assert rows(snapshot(entry("groq/m", FLAT)), {"m": listed}) == {
        "m": {
            "litellm_provider": "groq",
            "mode": "chat",
            "supports_vision": True,
            "provider_specific_entry": {"schema": "v2", "image": {"n": 2}},
            "input_cost_per_token": 2e-6,
            "output_cost_per_token": 1e-5,
            "cache_read_input_token_cost": 2e-6,
        }
    }


def test_small_rates_are_plain_exact_numbers():
    body = export("litellm", snapshot(entry("groq/m", price(input="0.2", output="0.0000012345"))), NOW).body
    assert b'"input_cost_per_token":0.0000002,"output_cost_per_token":0.0000000000012345,' in body


def test_only_passthrough_keeps_unreviewed_rows_and_never_a_free_or_overruled_one():
    document = {
        "groq/waiting": CHAT,
        "groq/old-name": {"alias_of": "groq/waiting"},
        "groq/zero": CHAT | {"input_cost_per_token": 0, "output_cost_per_token": 0},
        "groq/half": CHAT | {"output_cost_per_token": None},
        "groq/negative": CHAT | {"input_cost_per_token": -1},
        "groq/text": CHAT | {"input_cost_per_token": "1e-6"},
        "groq/unpriced": {"litellm_provider": "groq", "mode": "image_generation"},
        "groq/overruled": CHAT,
    }
    catalog = snapshot(ANOTHER, entry("groq/overruled", price(input=1, output=1, request=1)))
    assert list(rows(catalog, document)) == ["groq/another"]
    passed = rows(catalog, document, passthrough=True)
    assert list(passed) == ["groq/waiting", "groq/old-name", "groq/another"]
    assert passed["groq/waiting"] == CHAT | {"cache_read_input_token_cost": 9e-6}


@pytest.mark.parametrize(
    ("name", "approved", "reason"),
    [
        ("groq/m", price(input=2), "lacks an input or an output"),
        ("groq/m", price(rates(context_from=1001, input=4), input=2, output=10), "lacks an input or an output"),
        ("groq/m", price(rates(service="batch", input=1, output=5)), "lacks standard rates"),
        ("groq/m", price(input=0, output=0, images_out=1), "unit that the client does not count"),
        ("groq/m", price(rates(context_from=1001, input=4, output=4), input=0, output=0), "for free"),
        ("groq/m", price(input=2, output=10, request=1), "fee on each request"),
        ("groq/m", price(rates(region="eu", input=3, output=10), input=2, output=10), "not one multiple"),
        ("groq/m", price(FULL["tiers"].rates, rates(window="Mon 01:00-02:00", input=1)), "time windows"),
        ("groq/m", price(*(rates(context_from=n, input=1, output=1) for n in range(600))), "more than 500"),
        ("groq/m", price(currency="EUR", input=2, output=10), "no current ECB rate"),
        ("groq/whisper-9", FLAT, "by which field"),
        ("groq/groq/another", FLAT, "another model's"),
        ("xai/m", price(input=2, output=10, reasoning=20), "ignores one of its rates"),
        ("perplexity/m", FULL["tiers"], "ignores one of its rates"),
        ("acme/m", FLAT, "no provider"),
    ],
)
def test_a_price_that_litellm_would_get_wrong_is_left_out(name, approved, reason):
    result = export("litellm", snapshot(ANOTHER, entry(name, approved)), NOW)
    assert list(json.loads(result.body)) == ["groq/another"]
    assert reason in result.left_out[tuple(name.split("/", 1))]


def test_an_approved_zero_and_an_embedding_are_exported():
    found = rows(snapshot(entry("groq/free", price(input=0, output=0)), entry("groq/embed-1", price(input=1))))
    assert found["groq/free"]["output_cost_per_token"] == 0
    assert found["groq/embed-1"]["mode"] == "embedding"


def test_other_modes_are_priced_in_the_fields_that_the_list_uses(real_litellm):
    image = {"litellm_provider": "openai", "mode": "image_generation"}
    document = {
        "paint": image | {"input_cost_per_image": 0.9},
        "hd/1024-x-1024/paint": image | {"input_cost_per_image": 0.9},
        "by-tokens-here": image | {"input_cost_per_image": 0.9},
    }
    approved = price(rates(variant="hd/1024x1024", images_out="0.08"), images_out="0.04")
    catalog = snapshot(entry("openai/paint", approved), entry("openai/by-tokens-here", FLAT))
    result = export("litellm", catalog, NOW, stored(document))
    call = {"key": "paint", "provider": "openai", "usage": {"images_out": 2}}
    assert real_litellm(result.body, [call, call | {"options": {"quality": "hd"}}]) == [0.08, 0.16]
    assert list(result.left_out) == [("openai", "by-tokens-here")]


def test_future_versions_fall_due_inside_litellm(real_litellm):
    later = {"2026-10-01T08:00Z": price(input=3, output=10), "2026-11-01": FLAT}
    body = export("litellm", snapshot(entry("groq/m", FULL["tiers"], later)), NOW).body
    call = {"key": "groq/m", "provider": "groq", "usage": {"input": 1_000_000}}
    moments = ["2026-10-01T07:59Z", "2026-10-01T08:00Z", "2026-11-01"]
    assert [real_litellm(body, [call], moment(at))[0] for at in moments] == pytest.approx([8, 3, 2])


def test_euros_are_converted_until_the_rate_is_too_old():
    euros = entry("cortecs/m", price(currency="EUR", input=2, output=10))
    catalog = snapshot(euros, exchange=[ExchangeDay(date(2026, 9, 1), 1, "USD=1.1")])
    assert rows(catalog)["cortecs/m"]["input_cost_per_token"] == 2.2e-6
    with pytest.raises(NoPrice, match="no current ECB rate"):
        rows(catalog, now=NOW + timedelta(days=10))


def test_aliases_follow_the_catalog(real_litellm):
    document = {"groq/m": CHAT | {"supports_vision": True}} | {
        f"groq/{name}": {"alias_of": "groq/m"} for name in ("kept", "moved", "ended")
    }
    targets = {"kept": "m", "moved": "n", "ours": "m"}
    aliases = [Alias("groq", name, target, moment("2026-02-01"), 1) for name, target in targets.items()]
    catalog = snapshot(entry("groq/m", FLAT), entry("groq/n", price(input=3, output=10)), aliases=aliases)
    body = export("litellm", catalog, NOW, stored(document)).body
    found = json.loads(body)
    assert found["groq/kept"] == {"alias_of": "groq/m"}
    assert found["groq/ours"]["supports_vision"]
    assert "groq/ended" not in found
    calls = [{"key": f"groq/{name}", "provider": "groq", "usage": SMALL} for name in targets]
    assert real_litellm(body, calls) == pytest.approx([0.012, 0.013, 0.012])


def test_a_fallback_rule_still_completes_rows_but_makes_no_unknown_model_free(real_litellm):
    family = {"pattern": "^fam-\\d", "model_info": {"supports_vision": True}}
    routing = {"pattern": "^fam-", "model_info": {"litellm_provider": "openai"}}
    document = {
        "fam-1": CHAT | {"litellm_provider": "openai"},
        "fallback_generalizations": {"rules": [routing, family, family | {"fill_missing_for_providers": ["openai"]}]},
    }
    unknown = {"key": "fam-2", "provider": "openai", "usage": SMALL}
    assert real_litellm(json.dumps(document).encode(), [unknown]) == [0]

    body = export("litellm", snapshot(entry("openai/fam-1", FLAT)), NOW, stored(document)).body
    refusal, sees = real_litellm(body, [unknown, unknown | {"key": "fam-1", "ask": "supports_vision"}])
    assert "isn't mapped" in refusal
    assert sees is True
    assert json.loads(body)["fallback_generalizations"]["rules"][0] == routing


def test_an_odd_list_still_gives_a_map_that_loads(real_litellm):
    row = json.dumps(CHAT | {"comment": "cut \ud83d", "weight": 1.5}).replace("1.5", "1e999")
    document = f'\ufeff{{"version": "7", "groq/m": {row}, "x": {{"litellm_provider": [], "mode": {{}}}}}}'.encode()
    body = export("litellm", snapshot(entry("groq/m", FLAT)), NOW, stored(document), passthrough=True).body
    assert real_litellm(body, [{"key": "groq/m", "provider": "groq", "usage": SMALL}]) == pytest.approx([0.012])


def test_an_added_key_is_read_back_as_the_same_host():
    for host, provider in PROVIDERS.items():
        model = "maker/m" if host == "perplexity-agent" else "m"
        place = place_of(f"{provider}/{model}", {"litellm_provider": provider})
        assert (place.host, place.model) == (host, model)


def test_every_provider_is_one_that_litellm_has(real_litellm):
    body = export("litellm", snapshot(ANOTHER), NOW).body
    assert set(PROVIDERS.values()) <= set(real_litellm(body, [{"providers": True}])[0])
