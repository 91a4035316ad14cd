from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from catalog.pricing.feed import AliasQuote
from tests.sources.documents import only, parse, prices, skipped
from tests.support import price, rates

BASE = {"prompt": "0.000002", "completion": "0.00001"}
PEAK = {"prompt": "0.000004", "completion": "0.00002"}
FLAT = {"input": 2, "output": 10}


def listing(*records):
    return parse("openrouter", {"data": [{"id": "lab/m", "pricing": BASE} | record for record in records]})


def price_for(**pricing):
    return only(listing({"pricing": BASE | pricing})).price


def upstreams(*rows):
    answer = {"data": {"id": "lab/renamed", "endpoints": [{"pricing": BASE} | row for row in rows]}}
    return parse("openrouter-endpoints", {"endpoints": {"lab/m": answer}})


def test_reasoning_at_the_output_rate_rises_with_the_tier():
    tier = {"min_prompt_tokens": 200_000, "completion": "0.000015"}
    found = price_for(completion="0.00001", internal_reasoning="0.00001", overrides=[tier])
    assert [rate.amount for rate in found.rates if rate.meter == "reasoning"] == [10, 15]


def test_every_field_is_read_in_its_meters_unit_and_the_discount_is_not_applied_again():
    found = price_for(
        input_cache_read="0.0000000208333333333333",
        input_cache_write="0.0000025",
        input_cache_write_1h="0.000004",
        internal_reasoning="0.000003",
        audio="0.00003",
        audio_output="0.00006",
        input_audio_cache="0.000001",
        image="0.000002",
        image_output="0.00012",
        web_search="0.01",
        request="0.005",
        discount=0.5,
    )
    caches = {"cache_read": "0.02083333333", "cache_write": 2.5, "cache_write_1h": 4, "cache_read_audio": 1}
    media = {"input_audio": 30, "output_audio": 60, "input_image": 2, "output_image": 120}
    assert found == price(**FLAT, **caches, **media, reasoning=3, web_search=0.01, request=0.005)


def test_image_prices_too_large_for_a_token_are_per_image_and_zeros_do_not_apply():
    found = price_for(image="0.0048", image_output="0.04", request="0", internal_reasoning="0")
    assert found == price(**FLAT, images_in=0.0048, images_out=0.04)


def test_minus_one_is_no_fixed_price():
    quote = only(listing({"pricing": {"prompt": "-1", "completion": "-1"}}))
    assert (quote.price, quote.official, quote.free) == (None, True, False)


def test_only_a_free_id_makes_zero_free():
    zero = {"pricing": {"prompt": "0", "completion": "0"}}
    assert [quote.free for quote in listing(zero, zero | {"id": "lab/m:free"}).quotes] == [False, True]


def test_overrides_inherit_and_later_ones_win():
    steps = [{"min_prompt_tokens": 32000, **PEAK}, {"min_prompt_tokens": 128000, "prompt": "0.000006"}]
    found = price_for(input_cache_read="0.0000002", web_search="0.01", overrides=steps)
    assert found == price(
        rates(context_from=32001, input=4, output=20, cache_read=0.2),
        rates(context_from=128001, input=6, output=20, cache_read=0.2),
        **FLAT,
        cache_read=0.2,
        web_search=0.01,
    )


@pytest.mark.parametrize("base_now", [BASE, PEAK])
def test_the_quote_does_not_follow_the_clock_and_equals_litellms(base_now):
    windows = [{"utc_start": 430, "utc_end": 100, **BASE}, {"utc_start": 100, "utc_end": 430, **PEAK}]
    off_peak = {"hours_utc": "04:30-01:00", "input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5}
    row = {"litellm_provider": "acme", "input_cost_per_token": 4e-6, "output_cost_per_token": 2e-5}
    expected = price(rates(window="Mon-Sun 00:00-01:00,04:30-24:00", **FLAT), input=4, output=20)
    assert price_for(**base_now, overrides=windows) == expected
    assert only(parse("litellm", {"m": row | {"off_peak_pricing": off_peak}})).price == expected


@pytest.mark.parametrize(("day", "hour", "expected"), [(4, 1, 4), (4, 4, 2), (2, 2, 2)])
def test_peak_hours_can_be_limited_to_weekdays(day, hour, expected):
    weekdays = ["monday", "tuesday", "wednesday", "thursday", "friday"]
    found = price_for(overrides=[{"utc_start": 100, "utc_end": 400, "utc_days": weekdays, **PEAK}])
    assert found.card(datetime(2027, 1, day, hour, tzinfo=UTC)).rates["input"] == Decimal(expected)


@pytest.mark.parametrize(
    "override",
    [
        {"min_output_tokens": 5, **PEAK},
        {"region": "eu", **PEAK},
        {"utc_start": 100, **PEAK},
        {"utc_start": 175, "utc_end": 400, **PEAK},
        {"utc_days": ["someday"], **PEAK},
        {"utc_start": 100, "utc_end": 400, **BASE},  # the price at other hours is not in the document
    ],
)
def test_an_override_that_cannot_be_followed_skips_the_row(override):
    feed = listing({}, {"id": "lab/bad", "pricing": BASE | {"overrides": [override]}})
    assert (list(prices(feed)), skipped(feed)) == (["openrouter/lab/m"], [("openrouter", "lab/bad")])


def test_dated_slugs_and_moving_names_are_aliases():
    feed = listing(
        {"id": "lab/m:batch", "canonical_slug": "lab/m-20260101"},
        {"canonical_slug": "lab/m-20260101"},
        {"id": "lab/n:free", "canonical_slug": "lab/n"},
        {"id": "lab/o", "canonical_slug": "lab/m"},
        {"id": "~lab/latest", "canonical_slug": "~lab/latest", "alias_target": {"slug": "lab/m"}},
    )
    assert feed.aliases == [
        AliasQuote("openrouter", "lab/m-20260101", "lab/m", official=True, fixed=True),
        AliasQuote("openrouter", "~lab/latest", "lab/m", official=True),
    ]


def test_a_slug_with_two_targets_is_no_alias():
    feed = listing({"canonical_slug": "lab/dated"}, {"id": "lab/n", "canonical_slug": "lab/dated"})
    assert feed.aliases == []
    assert "lab/dated" in feed.notes[0]


def test_a_placeholder_expiry_is_no_date():
    feed = listing({"expiration_date": "2027-03-01"}, {"id": "lab/n", "expiration_date": "2098-12-31"})
    assert [quote.info.deprecated_on for quote in feed.quotes] == [date(2027, 3, 1), None]


def test_upstreams_are_entries_of_the_id_that_was_asked_for():
    quote = only(upstreams({"tag": "cloud/eu", "provider_name": "Cloud"}))
    assert (quote.key, quote.price, quote.official) == (("openrouter", "lab/m", "cloud/eu"), price(**FLAT), True)
    assert quote.info.provider == "Cloud"


@pytest.mark.parametrize(
    ("row", "service"),
    [
        ({"tag": "cloud/global/flex"}, "flex"),
        ({"tag": "cloud/fast"}, "priority"),
        ({"tag": "cloud/turbo"}, ""),
        ({"tag": "cloud/turbo", "service_tier": "priority"}, "priority"),
        ({"tag": "cloud/fast", "service_tier": None}, ""),
    ],
)
def test_an_upstreams_service_is_the_stated_one_or_its_tags(row, service):
    assert only(upstreams(row)).info.service == service


@pytest.mark.parametrize("order", [list, reversed])
def test_of_two_rows_under_one_tag_the_dearer_is_taken_and_reported(order):
    feed = upstreams(*order([{"tag": "cloud"}, {"tag": "cloud", "pricing": PEAK}]))
    assert only(feed).price == price(input=4, output=20)
    assert "lab/m via cloud" in feed.notes[0]


def test_a_bad_upstream_does_not_cost_the_others():
    feed = upstreams({"tag": "good"}, {"tag": "bad", "pricing": {"prompt": "-2"}}, {"tag": "bad"})
    assert (list(prices(feed)), skipped(feed)) == (["openrouter/lab/m/good"], [("openrouter", "lab/m")])
