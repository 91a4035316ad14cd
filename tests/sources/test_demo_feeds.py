from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.sources.documents import NAMES, parse, prices


@pytest.fixture(scope="module")
def feeds(samples):
    return {name: [parse(name, path.read_bytes()) for path in paths] for name, paths in samples.items()}


def inputs(feed):
    return {name: found.rates[0].amount for name, found in prices(feed).items()}


@pytest.mark.parametrize("name", NAMES)
def test_every_source_has_four_clean_documents(name, samples, feeds):
    assert [path.stem for path in samples[name]] == ["2026-10-04", "2026-11-03", "2026-12-03", "2027-01-02"]
    assert all((feed.skipped, feed.notes, feed.unknown_fields) == ([], [], {}) for feed in feeds[name])


def test_the_lists_agree_until_today(feeds):
    for ours, theirs in zip(feeds["models-dev"][:-1], feeds["litellm"][:-1], strict=True):
        assert all(set(found.rates) <= set(prices(theirs)[name].rates) for name, found in prices(ours).items())
    assert [inputs(feed)["openai/gpt-5.6-luna"] for feed in feeds["litellm"][:3]] == [1, Decimal("0.8"), Decimal("0.2")]


def test_today_brings_each_kind_of_news(feeds):
    def news(name):
        before, now = map(inputs, feeds[name][-2:])
        return {
            model: now[model] / before[model] if model in before else "new"
            for model in now
            if now[model] != before.get(model)
        }

    in_both = {
        "mistral/codestral-latest": Decimal("1.1"),
        "openai/gpt-4o": Decimal("0.6"),
        "anthropic/claude-haiku-5-5": "new",
    }
    assert news("models-dev") == in_both
    assert news("litellm") == in_both | {"groq/openai/gpt-oss-120b": Decimal("2.2"), "cohere/command-a-03-2025": 1000}
    announced = [(quote.model, quote.scheduled[0].at) for quote in feeds["litellm"][-1].quotes if quote.scheduled]
    assert announced == [("gemini-2.5-flash-lite", datetime(2027, 2, 1, tzinfo=UTC))]


def test_the_samples_show_every_kind_of_price(feeds):
    today = {name: prices(found[-1]) for name, found in feeds.items()}
    sonnet = [
        {r.meter: r.amount for r in today[name]["anthropic/claude-sonnet-5"].rates if r.service == "standard"}
        for name in NAMES[:2]
    ]
    assert [(found["input"], found["output"], found.get("cache_write_1h")) for found in sonnet] == [
        (2, 10, None),
        (2, 10, 4),
    ]
    assert today["litellm"]["deepseek/deepseek-v4-pro"].windows == ("Mon-Sun 16:00-24:00",)
    assert today["xai"]["xai/grok-4.6"] == today["models-dev"]["xai/grok-4.6"]
    assert today["xai"]["xai/grok-4.6"].tiers == (0, 200000)
    assert "openrouter/deepseek/deepseek-v3.2/sambanova" in today["openrouter-endpoints"]
    assert today["cortecs"]["cortecs/claude-opus-5"].currency == "EUR"
    assert [alias.name for alias in feeds["litellm"][-1].aliases] == ["claude-sonnet-latest"]
    assert max(feeds["ecb"][-1].exchange_rates) == date(2027, 1, 1)  # the Friday before
