"""The rules behind the pages: reading numbers, the editor, differences, the chart and links."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import Info
from catalog.pricing.meters import METERS
from catalog.pricing.price import Price, Rate
from catalog.pricing.snapshot import Snapshot, Update
from catalog.pricing.timeline import Entry, State, Timeline, Version
from catalog.records import Claim
from catalog.review.chart import step_chart
from catalog.review.difference import Difference
from catalog.review.editor import Editor
from catalog.review.forms import amount, whole
from catalog.review.links import price_page
from catalog.review.words import money
from tests.support import price, rates

START = datetime(2026, 1, 1, tzinfo=UTC)
amounts = st.decimals(0, 10**6, places=9)
any_rate = st.builds(
    Rate,
    st.sampled_from(list(METERS)),
    amounts,
    st.sampled_from([0, 200_001]),
    st.sampled_from(["standard", "batch"]),
    st.sampled_from(["", "Mon-Fri 01:00-04:00"]),
    st.sampled_from(["", "eu"]),
    st.sampled_from(["", "1024x1024"]),
)
prices = st.builds(
    Price.of, st.sampled_from(["USD", "EUR"]), st.lists(any_rate, min_size=1, max_size=15, unique_by=lambda r: r.key)
)


@pytest.mark.parametrize("text", ["1,5", "1,000", "1.000,5", "1 000", "1_000", "$2", "-1", "NaN", "٣", "1e999", "."])
def test_an_amount_that_could_be_misread_is_refused(text):
    with pytest.raises(BadInput):
        amount(text)


def test_plain_spellings_of_numbers_are_read():
    assert [amount(text) for text in (".5", "2.", "2.50", "2E-7")] == [Decimal(n) for n in ("0.5", "2", "2.5", "2e-7")]
    assert [whole(text) for text in ("200001", "200,001", "200 001")] == [200_001] * 3
    for text in ("1,5", "200.000", "0,500", "200k"):
        with pytest.raises(BadInput):
            whole(text)


@given(amounts)
def test_money_is_shown_with_every_digit(value):
    assert Decimal(money(value)) == value


@given(prices)
def test_the_editor_gives_back_the_price_that_it_was_filled_with(filled):
    editor = Editor.of(filled)
    assert editor.price() == filled
    assert not editor.differs_from(filled)


@given(prices, prices)
def test_no_change_is_folded_away_or_left_out_of_a_rows_count(old, new):
    difference = Difference.of(old, new)
    brief, changed = difference.brief(4), [line for line in difference.lines if line.moved]
    assert all(line in changed for line in difference.lines if line.old != line.new)
    assert all(line in difference.parts[0] for line in changed)
    assert sum(bool(line.moved) for line in brief.lines) + brief.hidden_moved == len(changed)


def test_a_row_shows_the_largest_step_and_the_contested_rate_however_far_down():
    common = {"input": 1, "output": 2, "cache_read": 3, "cache_write": 4}
    old, new, other = (price(rates(service="batch", input=a, output=b), **common) for a, b in ((1, 1), (1, 9), (5, 9)))
    brief = Difference.of(old, new, [Claim("list", other, START)]).brief(3)
    assert [line.rate.label for line in brief.lines] == ["input", "input (batch)", "output (batch)"]


def test_amounts_in_two_currencies_are_never_compared():
    (line,) = Difference.of(price(input=2, currency="EUR"), price(input=3)).lines
    assert (line.moved, line.relative) == ("converted", None)


@given(st.lists(prices, min_size=1, max_size=5), st.integers(-400, 400))
def test_the_chart_stays_in_its_frame_and_in_one_currency(history, days):
    versions = [Version(n, n, START + timedelta(days=30 * n), one) for n, one in enumerate(history)]
    chart = step_chart(Timeline(versions), START + timedelta(days=days))
    for series in chart.series:
        assert series.strokes
        for x1, y1, x2, y2 in series.strokes:
            assert 0 <= x1 <= x2 <= 100
            assert chart.top <= min(y1, y2) <= max(y1, y2) <= chart.bottom
            assert x1 == x2 or y1 == y2
        assert all(a is None for a, one in zip(series.amounts, history, strict=True) if one.currency != chart.currency)


@pytest.mark.parametrize("address", ["javascript:alert(1)", " javascript:x//https://a", "data:text/html,x", "//a.test"])
def test_only_a_web_address_from_a_feed_is_a_link(address):
    def linked(url):
        entry = Entry("acme", "m", "", [], [(1, State(Info(url=url)))])
        return price_page(Snapshot(Update([START], [entry])), entry.key)

    assert (linked(address), linked("https://a.test/prices")) == ("", "https://a.test/prices")
