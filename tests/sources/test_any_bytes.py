"""What every parser promises, whatever it is given."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catalog.pricing.feed import FeedError, check_name
from catalog.pricing.money import to_json
from tests.sources.documents import JSON_NAMES, NAMES, parse
from tests.sources.test_ecb import CSV, zipped

quick = settings(derandomize=True, max_examples=120, deadline=None, database=None)
ODD_VALUES = [
    *(None, True, 0, -1, -0.0, 1.5, 2400, 1e300, 1e-300, 10**40, [], {}, [None], [[]], [{}], [0, 0], {"": {}}),
    *("", "0", "-1", "NaN", "Infinity", "1e999999999", "1_0", "٣", " x ", "a/b", "\x00", "\ud800", "x" * 400),
]
# Structures that the demo's samples lack.
RARE_FIELDS = {
    "litellm": {
        "litellm_provider": "acme",
        "mode": "image_generation",
        "input_cost_per_image": 0.04,
        "tiered_pricing": [{"range": [0, 10], "input_cost_per_token": 1e-6}],
        "provider_specific_entry": {"us": 1.1, "fast": 2, "image": {"output_cost_per_image_720p": 0.1}},
        "output_cost_per_video_clip": {"5s": {"720p": 0.2}},
        "search_context_cost_per_query": {"search_context_size_low": 0.01, "search_context_size_high": 0.02},
        "scheduled_pricing": [{"effective_at": "2030-01-01", "input_cost_per_image": 0.05}],
        "off_peak_pricing": {
            "weekday_timezone": "Asia/Tokyo",
            "windows": [{"hours_utc": ["01:00-02:00"], "weekdays": [1]}],
        },
    },
    "openrouter": {
        "id": "~lab/m",
        "canonical_slug": "lab/m-1",
        "alias_target": {"slug": "lab/n"},
        "expiration_date": "2030-01-01",
        "reasoning": {"supported_efforts": ["low"]},
        "pricing": {
            "prompt": "0.1",
            "image": "0.1",
            "overrides": [{"utc_start": 1, "utc_end": 2, "utc_days": ["monday"], "prompt": "0.2"}],
        },
    },
    "models-dev": {
        "experimental": {"modes": {"fast": {"cost": {"input": 1}, "provider": {"body": {"service_tier": "x"}}}}}
    },
    "requesty": {"id": "m", "pricing": [{"prompt_tokens_threshold": 9, "input_price": 1e-6, "caching_5m_price": 1e-6}]},
}


def check(name, data):
    """Nothing but `FeedError` is raised, and whatever comes back is fit to store."""
    with suppress(FeedError):
        feed = parse(name, data)
        assert len({quote.key for quote in feed.quotes}) == len(feed.quotes)
        for quote in feed.quotes:
            for part in filter(None, quote.key):
                check_name("name", part)
            assert quote.host == quote.host.lower() and "/" not in quote.host and quote.model
            for found in filter(None, [quote.price, *[later.price for later in quote.scheduled]]):
                assert all(rate.amount.is_finite() and not rate.amount.is_signed() for rate in found.rates)
        assert all(alias.name != alias.target for alias in feed.aliases)
        assert all(rate.is_finite() and rate > 0 for day in feed.exchange_rates.values() for rate in day.values())
        assert b"\\u0000" not in to_json(feed)


def places(node, path=()):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from places(node[key], (*path, key))


def changed(document, path, value, rename=False):
    document = node = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    if rename and isinstance(node, dict):
        node[str(value)] = node.pop(path[-1])
    else:
        node[path[-1]] = value
    return document


@pytest.mark.parametrize("name", JSON_NAMES)
@quick
@given(data=st.data())
def test_changed_values_and_keys_never_break_a_parser(name, samples, data):
    document = json.loads(samples[name][-1].read_bytes())
    for _ in range(3):
        path = data.draw(st.sampled_from(list(places(document))))
        document = changed(document, path, data.draw(st.sampled_from(ODD_VALUES)), data.draw(st.booleans()))
    check(name, document)


@pytest.mark.parametrize("name", RARE_FIELDS)
def test_no_odd_value_in_a_rare_field_breaks_a_parser(name):
    row = RARE_FIELDS[name]
    document = {"litellm": {"m": row}, "models-dev": {"acme": {"models": {"m": row}}}}.get(name, {"data": [row]})
    assert len(parse(name, document).quotes) == 1
    for path in places(document):
        for value in ODD_VALUES:
            check(name, changed(document, path, value))
            check(name, changed(document, path, value, rename=True))


@pytest.mark.parametrize("name", [*NAMES, "ecb zip"])
@quick
@given(data=st.data())
def test_changed_bytes_never_break_a_parser(name, samples, data):
    original = zipped(CSV) if name == "ecb zip" else samples[name][-1].read_bytes()
    start = data.draw(st.integers(0, len(original)))
    patch = data.draw(st.binary(max_size=4))
    end = start + data.draw(st.sampled_from([len(patch), 0, 20, len(original)]))
    check(name.split()[0], original[:start] + patch + original[end:])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "data",
    [b"", b"{}", b"[]", b"null", b'{"data": []}', b'{"error": {"code": 429}}', b'{"data": [', b"\xff\xfe{\x00"],
)
def test_a_document_without_prices_is_refused(name, data):
    with pytest.raises(FeedError):
        parse(name, data)


@pytest.mark.parametrize("name", NAMES)
def test_html_is_named_as_the_cause(name):
    with pytest.raises(FeedError, match="HTML"):
        parse(name, b"\n<!DOCTYPE html><html><body>Sign in</body></html>")


@pytest.mark.parametrize("name", JSON_NAMES)
def test_deep_nesting_is_refused(name):
    with pytest.raises(FeedError, match="nested too deeply"):
        parse(name, b'{"data": ' + b"[" * 100_000 + b"]" * 100_000 + b"}")


@pytest.mark.parametrize("name", NAMES)
def test_a_byte_order_mark_and_outer_blank_lines_change_nothing(name, samples):
    data = samples[name][-1].read_bytes()
    assert parse(name, b"\xef\xbb\xbf\r\n" + data + b"\r\n") == parse(name, data)
