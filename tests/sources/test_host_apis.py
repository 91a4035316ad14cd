"""Requesty, Cortecs, EUrouter and xAI."""

import pytest

from catalog.pricing.feed import AliasQuote
from catalog.pricing.hosts import link
from tests.sources.documents import only, parse, prices, skipped
from tests.support import price, rates


def test_requesty_bands_start_above_their_threshold():
    first = {"input_price": 3e-6, "output_price": 1.5e-5, "cached_price": 2.94e-9, "caching_price": 3.75e-6}
    bands = [
        {"prompt_tokens_threshold": 0, **first, "caching_5m_price": 3.75e-6, "caching_1h_price": 6e-6},
        {"prompt_tokens_threshold": 200000, "input_price": 6e-6, "output_price": 2.25e-5, "caching_5m_price": 7.5e-6},
    ]
    record = {"id": "cloud/m:flex@eu", "model_lab": "lab", "model_canonical_name": "m", "discount_percentage": 50}
    quote = only(parse("requesty", {"data": [{**record, **first, "pricing": bands}]}))
    assert (quote.key, quote.official, quote.info.canonical) == (("requesty", "cloud/m:flex@eu", ""), True, "lab/m")
    long = rates(context_from=200001, input=6, output=22.5, cache_write=7.5)
    assert quote.price == price(long, input=3, output=15, cache_read="0.00294", cache_write=3.75, cache_write_1h=6)


def test_requesty_without_bands_or_a_cache():
    record = {"id": "m", "input_price": 1e-6, "output_price": 2e-6, "cached_price": 0, "caching_price": 0}
    feed = parse("requesty", {"data": [record | {"smell_price": 1}]})
    assert (only(feed).price, feed.unknown_fields) == (price(input=1, output=2), {"smell_price": 1})


def euros(each, **more):
    return {"pricing": {"currency": "EUR", "input_token": each, "output_token": 9, **more}}


def test_cortecs_gives_the_listed_entry_and_its_upstreams_in_euros():
    details = {"north": euros(1.5, cache_read_cost=0.1, audio_cost=1.851e-5), "south": euros(-1)}
    feed = parse("cortecs", {"data": [{"id": "m", **euros(1.25), "providers_details": details}]})
    assert prices(feed) == {
        "cortecs/m": price(currency="EUR", input=1.25, output=9),
        "cortecs/m/north": price(currency="EUR", input=1.5, output=9, cache_read=0.1, audio_seconds_in="0.00001851"),
    }
    assert (skipped(feed), feed.quotes[1].info.provider) == ([("cortecs", "m")], "north")


@pytest.mark.parametrize(
    ("model", "linked"),
    [
        ("claude-4-5-sonnet", "claude-sonnet-4-5"),
        ("claude-opus4-8", "claude-opus-4-8"),
        ("claude-opus-5.5", "claude-opus-5-5"),
        ("claude-3-7-sonnet", "claude-3-7-sonnet"),
        ("mistral-large-4-0", "mistral-large-4"),
    ],
)
def test_cortecs_ids_link_to_the_makers(model, linked):
    quote = only(parse("cortecs", {"data": [{"id": model, **euros(1)}]}))
    assert (quote.model, link(quote.info.canonical or model)) == (model, linked)


def test_eurouter_takes_the_currency_of_each_record_and_never_guesses_it():
    pricing = {"prompt": "0.0000001", "completion": "0.00000025", "request": "0", "input_cache_read": "0"}
    records = [
        {"id": "a", "pricing": pricing | {"currency": "USD", "discount": 0}},
        {"id": "b", "pricing": pricing | {"currency": "eur", "discount": 0.1}},
        {"id": "c", "pricing": pricing},
        {"id": "d", "pricing": None},
    ]
    feed = parse("eurouter", {"data": records})
    amounts = {"input": 0.1, "output": 0.25}
    assert prices(feed) == {"eurouter/a": price(**amounts), "eurouter/b": price(currency="EUR", **amounts)}
    assert skipped(feed) == [("eurouter", "c")]
    assert feed.notes == ["eurouter/b: its discount is taken as already applied"]


GROK = {"id": "m", "prompt_text_token_price": 12500, "completion_text_token_price": 25000}


@pytest.mark.parametrize("envelope", ["data", "models"])
def test_xai_prices_are_ticks_and_its_tier_includes_the_threshold(envelope):
    long = {"long_context_threshold": 200000, "prompt_text_token_price_long_context": 25000}
    record = GROK | long | {"cached_prompt_text_token_price": 2000, "search_price": 0, "aliases": ["m-latest", "m"]}
    feed = parse("xai", {envelope: [record, {"id": "video"}]})
    quote = only(feed)
    assert quote.price == price(rates(context_from=200000, input=2.5), input=1.25, output=2.5, cache_read=0.2)
    assert (quote.official, quote.partial) == (True, True)
    assert feed.aliases == [AliasQuote("xai", "m-latest", "m", official=True)]


def test_xai_images_and_absent_long_context_prices():
    records = [
        GROK | {"long_context_threshold": 0, "prompt_text_token_price_long_context": 0},
        {"id": "image", "image_price": 200000000},
        GROK | {"id": "bad", "prompt_text_token_price_long_context": 25000},
    ]
    feed = parse("xai", {"data": records})
    assert prices(feed) == {"xai/m": price(input=1.25, output=2.5), "xai/image": price(images_out=0.02)}
    assert skipped(feed) == [("xai", "bad")]
