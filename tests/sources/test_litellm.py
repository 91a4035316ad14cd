from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from catalog.pricing.feed import AliasQuote, Info, Scheduled
from tests.sources.documents import only, parse, prices, skipped
from tests.support import price, rates

FLAT = {"input": 2, "output": 10}


def row(label="acme", input=2e-6, **fields):
    return {"litellm_provider": label, "input_cost_per_token": input, "output_cost_per_token": 1e-5, **fields}


def price_for(**fields):
    return only(parse("litellm", {"m": row(**fields)})).price


def units(mode, **fields):
    return only(parse("litellm", {"m": {"litellm_provider": "acme", "mode": mode, **fields}})).price


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("cache_creation_input_token_cost_above_1hr", rates(cache_write_1h=4)),
        (
            "cache_creation_input_token_cost_above_12hr_above_272k_tokens_batches",
            rates(cache_write_12h=4, context_from=272001, service="batch"),
        ),
        (
            "input_cost_per_audio_token_above_77k_tokens_novel",
            rates(input_audio=4, context_from=77001, service="novel"),
        ),
        ("cache_read_input_image_token_cost_flex", rates(cache_read_image=4, service="flex")),
        ("input_cost_per_token_cache_hit", rates(cache_read=4)),
        ("explicit_cache_read_input_token_cost", rates(cache_read_explicit=4)),
        ("output_cost_per_reasoning_token", rates(reasoning=4)),
        ("output_cost_per_video_token", rates(output_video=4)),
        ("input_cost_per_request", rates(request="4e-6")),
        ("ocr_cost_per_page_batches", rates(pages="4e-6", service="batch")),
        ("output_cost_per_image_0.5K", rates(images_out="4e-6", variant="0.5k")),
        ("input_cost_per_video_per_second", rates(video_seconds_in="4e-6")),
        ("file_search_cost_per_1k_calls", rates(file_search="4e-9")),
    ],
)
def test_field_names_are_read_by_their_grammar(field, expected):
    assert price_for(**{field: 4e-6}) == price(expected, **FLAT)


@pytest.mark.parametrize(
    "field", ["input_dbu_cost_per_token", "cache_creation_input_token_cost_above_3hr", "output_cost_per_image_per_step"]
)
def test_fields_outside_the_grammar_are_reported(field):
    feed = parse("litellm", {"m": row(**{field: 1})})
    assert (only(feed).price, feed.unknown_fields) == (price(**FLAT), {field: 1})


def test_the_tier_at_xai_includes_its_boundary():
    feed = parse("litellm", {f"{h}/m": row(h, input_cost_per_token_above_200k_tokens=4e-6) for h in ("acme", "xai")})
    assert [quote.price.tiers for quote in feed.quotes] == [(0, 200001), (0, 200000)]


def test_ranges_become_tiers_and_replace_the_flat_rate():
    tiers = [
        {"range": [0, 32000.0], "input_cost_per_token": 1e-6},
        {"range": [32000.0, 1e6], "input_cost_per_token": 3e-6},
    ]
    assert price_for(tiered_pricing=tiers) == price(rates(context_from=32001, input=3), input=1, output=10)


def test_result_ranges_clips_and_search_sizes_are_variants():
    by_results = [{"max_results_range": [0, 25], "input_cost_per_query": 0.005}]
    assert units("search", tiered_pricing=by_results) == price(rates(query="0.005", variant="0-25 results"))
    clips = {"5s": {"720p": 0.2}}
    assert units("video_generation", output_cost_per_video_clip=clips) == price(
        rates(videos_out=0.2, variant="5s/720p")
    )
    sizes = {"search_context_size_low": 0.005, "search_context_size_high": 0.012}
    low, high = rates(web_search=0.005, variant="low"), rates(web_search=0.012, variant="high")
    assert price_for(search_context_cost_per_query=sizes) == price(low, high, **FLAT)
    assert price_for(search_context_cost_per_query=dict.fromkeys(sizes, 0.01)) == price(**FLAT, web_search=0.01)


def test_rows_for_image_sizes_are_variants_of_their_model():
    def image(each):
        return {"litellm_provider": "acme", "mode": "image_generation", "input_cost_per_image": each}

    feed = parse("litellm", {"acme/hd/1024-x-1792/m": image(0.12), "acme/m": image(0.04)})
    assert only(feed).price == price(rates(images_out=0.12, variant="hd/1024x1792"), images_out=0.04)
    assert feed.rows == {"acme/m": ("acme", "m")}


def test_a_price_per_second_equals_one_per_minute_and_is_billed_once():
    per_second = units("audio_transcription", input_cost_per_second=0.0001, output_cost_per_second=0.0001)
    assert per_second == price(seconds_in=Decimal("0.006") / 60)
    assert units("audio_transcription", input_cost_per_second=0.0, output_cost_per_second=1e-4) == per_second


def test_zeros_that_mean_not_applicable_are_no_rates():
    assert price_for(cache_creation_input_token_cost=0, cache_read_input_token_cost=0) == price(**FLAT, cache_read=0)
    assert units("embedding", input_cost_per_token=2e-8, output_cost_per_token=0.0) == price(input="0.02")
    assert units("rerank", input_cost_per_token=0, input_cost_per_query=0.002) == price(query="0.002")


def test_multipliers_become_rates_and_combine():
    found = price_for(
        provider_specific_entry={"us": 1.1, "fast": 2, "max_speed": 1.15},
        search_context_cost_per_query={"search_context_size_low": 0.01},
    )
    assert found == price(
        rates(region="us", input=2.2, output=11),
        rates(service="fast", input=4, output=20),
        rates(service="fast", region="us", input=4.4, output=22),
        web_search=0.01,
        **FLAT,
    )
    uplifts = ["regional_processing_uplift_multiplier_eu", "regional_endpoint_uplift_multiplier"]
    assert price_for(**dict.fromkeys([*uplifts, "fedramp_uplift_multiplier"], 1.1)).regions == (
        "eu",
        "fedramp",
        "regional",
    )


@pytest.mark.parametrize(
    ("when", "window"),
    [
        ({"hours_utc": "22:00-02:00"}, "Mon-Sun 00:00-02:00,22:00-24:00"),
        ({"windows": [{"hours_utc": "00:00-00:00", "weekdays": [6, "Sunday"]}]}, "Sat-Sun 00:00-24:00"),
        ({"windows": [{"hours_utc": ["22:00-02:00"], "weekdays": [1]}]}, "Mon 00:00-02:00,22:00-24:00"),
        (
            {"windows": [{"hours_utc": "00:00-00:00", "weekdays": [1]}], "weekday_timezone": "Asia/Shanghai"},
            "Mon 00:00-16:00; Sun 16:00-24:00",
        ),
    ],
)
def test_off_peak_rates_get_a_window(when, window):
    block = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5, **when}
    assert price_for(off_peak_pricing=block) == price(rates(window=window, input=1), **FLAT)


def test_scheduled_changes_add_up_to_whole_prices():
    changes = [
        {"effective_at": "2031-01-01T08:00:00Z", "cache_read_input_token_cost": None},
        {"effective_at": "2020-01-01", "input_cost_per_token": 3e-6, "source": "https://acme.example"},
    ]
    quote = only(parse("litellm", {"m": row(cache_read_input_token_cost=2e-7, scheduled_pricing=changes)}))
    assert quote.price == price(**FLAT, cache_read=0.2)
    assert quote.scheduled == (
        Scheduled(datetime(2020, 1, 1, tzinfo=UTC), price(input=3, output=10, cache_read=0.2)),
        Scheduled(datetime(2031, 1, 1, 8, tzinfo=UTC), price(input=3, output=10)),
    )


@pytest.mark.parametrize(
    ("key", "label", "host", "model"),
    [
        ("m", "vertex_ai-language-models", "google-vertex", "m"),
        ("vertex_ai/lab/m", "vertex_ai-llama_models", "google-vertex", "lab/m"),
        ("gemini/m", "gemini", "google", "m"),
        ("bedrock/eu-west-1/m", "bedrock_converse", "amazon-bedrock", "eu-west-1/m"),
        ("groq/openai/m", "groq", "groq", "openai/m"),
        ("perplexity/openai/m", "perplexity", "perplexity-agent", "openai/m"),
    ],
)
def test_the_host_comes_from_the_label(key, label, host, model):
    feed = parse("litellm", {key: row(label)})
    assert (only(feed).key, feed.rows) == ((host, model, ""), {key: (host, model)})


def test_rows_that_are_not_models_or_have_no_price_are_not_errors():
    others = ["sample_spec", "fireworks-ai-up-to-4b", "acme/us/1-month-commitment/m"]
    document = dict.fromkeys(others, row()) | {"fallback_generalizations": {"rules": []}}
    facts = {"max_input_tokens": 9, "deprecation_date": "2027-02-01", "reasoning_effort_levels": ["low"]}
    feed = parse("litellm", document | {"m": row(**facts), "unpriced": {"litellm_provider": "acme"}})
    assert only(feed).info == Info(context_limit=9, efforts=("low",), deprecated_on=date(2027, 2, 1))
    assert list(feed.rows) == ["m", "unpriced"]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_model_listed_twice_at_two_prices_is_reported_and_neither_wins(order):
    feed = parse("litellm", dict(order([("m", row()), ("acme/m", row(input=3e-6))])))
    assert (feed.quotes, skipped(feed), feed.skipped[0].row) == ([], [("acme", "m")], "acme/m and m")


def test_a_repeated_json_key_is_listed_twice_too():
    rows = [b'"m": {"litellm_provider": "acme", "input_cost_per_token": %de-6}' % each for each in (2, 3)]
    feed = parse("litellm", b"{%b}" % b",".join(rows))
    assert (feed.quotes, skipped(feed)) == ([], [("acme", "m")])


def test_rows_that_differ_by_omission_are_joined():
    feed = parse("litellm", {"m": row(), "acme/m": row(cache_read_input_token_cost=2e-7)})
    assert only(feed).price == price(**FLAT, cache_read=0.2)


def test_the_main_label_wins_even_when_its_row_is_unreadable():
    other = {"azure_ai/m": row("azure_ai", input=3e-6)}
    feed = parse("litellm", other | {"azure/m": row("azure")})
    assert only(feed).price == price(**FLAT)
    assert "azure_ai/m" in feed.notes[0]
    feed = parse("litellm", other | {"azure/m": row("azure", input="two")})
    assert (feed.quotes, skipped(feed)) == ([], [("azure", "m")])


def test_an_alias_belongs_to_its_targets_host():
    aliases = {"bedrock/latest": {"alias_of": "global.m"}, "dangling": {"alias_of": "nope"}}
    feed = parse("litellm", aliases | {"global.m": row("bedrock_converse")})
    assert feed.aliases == [AliasQuote("amazon-bedrock", "latest", "global.m")]
    assert "dangling" in feed.notes[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"input": -1e-6},
        {"tiered_pricing": [{"input_cost_per_token": 1e-6}]},
        {"scheduled_pricing": [{"effective_at": "soon"}]},
        {"fedramp_uplift_multiplier": 0},
        {"off_peak_pricing": {"input_cost_per_token": 1e-6}},
        {"off_peak_pricing": {"hours_utc": "25:00-26:00"}},
        {"off_peak_pricing": {"hours_utc": "01:00-02:00", "weekday_timezone": "Nowhere/Land"}},
        {"off_peak_pricing": {"hours_utc": "01:00-02:00", "weekday_timezone": "Europe/Berlin"}},
    ],
)
def test_a_bad_row_is_skipped_alone(fields):
    feed = parse("litellm", {"bad": row(**fields), "m": row()})
    assert (list(prices(feed)), skipped(feed)) == (["acme/m"], [("acme", "bad")])


def test_a_tier_for_audio_alone_leaves_text_at_its_one_rate():
    tier = rates(context_from=200_001, input_audio=4, **FLAT)
    assert price_for(input_cost_per_audio_token_above_200k_tokens=4e-6) == price(tier, **FLAT)
