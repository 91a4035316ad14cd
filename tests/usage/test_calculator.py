import decimal
import gc
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from catalog import BadInput
from catalog.pricing.lookup import Range
from catalog.pricing.money import plain, to_json
from catalog.pricing.timeline import Alias
from catalog.pricing.times import moment
from catalog.usage import FLAGS, cost, tariffs
from catalog.usage.dialects import DIALECTS
from tests.support import ROOT, price, rates
from tests.usage.fixture import AT, BASE, LONG, ask, chat, entry, gemini, message, outcome, snapshot, written
from tests.usage.test_dialects import COHERE, CONVERSE, INTERACTION, LIFETIMES, SEARCH, STREAMS, THOUGHTFUL, responses

MILLION = chat(1_000_000, 0)
ROUTER = (
    entry("m", price(input=3)),
    entry("m", price(input=2), upstream="a", provider="A"),
    entry("m", price(input=1), upstream="a/flex", provider="A", service="flex"),
    entry("m", price(input=4), upstream="b/us", provider="B"),
    entry("m", price(input=5), upstream="b/eu", provider="B"),
)


def test_the_answer_as_json():
    answer = json.loads(to_json(ask(chat(10_000, sent={"cached_tokens": 8000}, made={"reasoning_tokens": 600}))))
    assert answer["lines"] == [
        {"meter": "input", "quantity": 2000, "rate": "2", "amount": "0.004"},
        {"meter": "cache_read", "quantity": 8000, "rate": "0.2", "amount": "0.0016"},
        {"meter": "output", "quantity": 1000, "rate": "10", "amount": "0.01"},
    ]
    wanted = {"total": "0.0156", "currency": "USD", "version": 1, "revision": 3, "reasoning_share": 0.6, "flags": []}
    assert wanted.items() <= answer.items()


@given(st.decimals(allow_nan=False, allow_infinity=False, min_value=0, max_value=10**20), st.integers(-30, 5))
def test_amounts_are_written_without_exponent_or_trailing_zeros(value, shift):
    value = value.scaleb(shift)
    assert plain(value) == f"{value.normalize():f}"


def test_reasoning_is_billed_once_at_its_own_rate():
    answer = ask(chat(made={"reasoning_tokens": 600}), entry("m", price(reasoning=20, **BASE)))
    assert [(line.meter, line.quantity) for line in answer.lines] == [
        ("input", 1000),
        ("output", 400),
        ("reasoning", 600),
    ]


def test_there_is_no_reasoning_share_where_no_model_ran():
    assert ask(chat(0, 0, made={"reasoning_tokens": 0})).reasoning_share is None
    assert ask(chat(made={"reasoning_tokens": 0})).reasoning_share == 0


@pytest.mark.parametrize(
    ("response", "options", "status", "reason"),
    [
        ({"model": "m", "usage": None}, {}, "pending", "no_usage"),
        (gemini(trafficType="ON_DEMAND"), {}, "pending", "no_usage"),
        ({"model": "m", "usage": {"cost_in_usd_ticks": 5}}, {}, "unpriced", "no_counts"),
        (chat(model=""), {}, "unpriced", "no_model"),
        (chat(), {"at": "2025-01-01"}, "unpriced", "not_yet"),
        (chat(service_tier="flex"), {}, "unpriced", "no_service"),
        (chat(), {"currency": "JPY"}, "unpriced", "no_exchange_rate"),
        (chat(), {"revision": 9}, "unpriced", "unknown_revision"),
        (chat(), {"upstream": "a"}, "unpriced", "unknown"),
        (message(server_tool_use={"web_search_requests": 1}), {}, "unpriced", "no_rate"),
    ],
)
def test_unknown_is_never_zero(response, options, status, reason):
    answer = ask(response, **options)
    assert (answer.status, answer.reason, answer.total, answer.lines) == (status, reason, None, []) and answer.detail


def test_free_tokens_do_not_make_a_model_free_that_is_paid_by_the_image():
    assert outcome(ask(chat(), entry("m", price(input=0, output=0)))) == ("priced", "0")
    assert outcome(ask(chat(), entry("m", price(input=0, output=0, images_out="0.04")))) == ("unpriced", None)


def test_doubts_about_the_price_are_flagged_for_their_dates_only():
    doubtful = snapshot(entry(first_seen="2026-03-01", disputed_from="2026-06-01"))
    flags = [cost(doubtful, "ACME", chat(), at=at).flags for at in ("2026-02-01", "2026-04-01", "2026-07-01")]
    assert flags == [["backdated"], [], ["disputed"]]


def test_a_region_has_its_own_rates_or_is_a_guess():
    regional = entry("m", price(rates(region="us", input="2.2", output=11), **BASE))
    assert outcome(ask(message(inference_geo="us"), regional)) == ("priced", "0.0132")
    assert outcome(ask(message(inference_geo="not_available"), regional)) == ("priced", "0.012")
    assert outcome(ask(message(), regional, region="EU")) == ("estimated", "0.012", "region_unknown")


@pytest.mark.parametrize(
    ("flat", "sizes", "variant", "expected"),
    [
        (None, {"low": 1, "high": 3}, "Low", ("priced", "1")),
        (None, {"low": 1, "high": 3}, None, ("estimated", "3", "variant_unknown")),
        (None, {"low": 2, "high": 2}, None, ("priced", "2")),
        (2, {"high": 3}, None, ("estimated", "2", "variant_unknown")),
        (2, {"high": 3}, "high", ("priced", "3")),
    ],
)
def test_variants(flat, sizes, variant, expected):
    sized = price(
        *(rates(variant=size, web_search=fee) for size, fee in sizes.items()), **{"web_search": flat} if flat else {}
    )
    assert outcome(ask(None, entry("m", sized), usage={"web_search": 1}, model="m", variant=variant)) == expected


def test_a_request_fee_is_paid_once():
    turn = {"type": "message", "input_tokens": 500, "output_tokens": 500}
    for response in (chat(), message(iterations=[turn, turn])):
        assert outcome(ask(response, entry("m", price(request=1, **BASE)))) == ("priced", "1.012")


@pytest.mark.parametrize(
    ("body", "options", "upstream", "expected", "spread"),
    [
        ({"provider": "a"}, {}, "a", ("priced", "2"), None),
        ({"provider": "A", "service_tier": "flex"}, {}, "a/flex", ("priced", "1"), None),
        ({"provider": "B"}, {}, "b/eu", ("estimated", "5", "upstream_ambiguous"), Range(4, 5)),
        ({"provider": "B"}, {"upstream": "b/us"}, "b/us", ("priced", "4"), None),
        ({"provider": "C"}, {}, None, ("estimated", "3", "upstream_unknown"), Range(2, 5)),
        ({}, {"upstream": "c"}, None, ("unpriced", None), None),
    ],
)
def test_upstreams(body, options, upstream, expected, spread):
    answer = ask(MILLION | body, *ROUTER, **options)
    assert (answer.upstream, outcome(answer), answer.range) == (upstream, expected, spread)


def test_upstreams_in_other_currencies_are_compared_after_conversion():
    euros = entry("m", price(currency="EUR", input="4.8"), upstream="b/fr", provider="B")
    answer = ask(MILLION | {"provider": "B"}, *ROUTER, euros, at="2026-12-19")
    assert (answer.upstream, answer.currency, answer.range) == ("b/fr", "USD", Range(4, Decimal("5.28")))


def test_routers_that_change_the_models_name():
    assert ask(chat(model="aki/m", provider="aki"), host="eurouter").model == "m"
    assert (ask(chat(), host="requesty").flags, ask(chat(), host="requesty", model="m").flags) == (
        ["upstream_unknown"],
        [],
    )


def test_a_given_model_wins_and_another_served_one_is_noted():
    answer = ask(chat(model="n"), entry(), entry("n", price(input=1, output=1)), model="m")
    assert outcome(answer) == ("priced", "0.012", "model_differs")


@pytest.mark.parametrize(("reported", "flags"), [(0.012, ()), (0.01201, ()), (0.0121, ("reported_differs",))])
def test_the_reported_cost_stands_beside_the_total(reported, flags):
    assert outcome(ask(chat(usage={"cost": reported}))) == ("priced", "0.012", *flags)


def test_the_time_is_the_given_one_or_the_responses_or_now():
    noon = datetime(2026, 9, 1, 12, tzinfo=UTC)
    seconds = int(noon.timestamp())
    for response in (chat(created=seconds), chat(created=seconds * 1000), responses(created_at=float(seconds))):
        assert ask(response, at=None).at == noon
    assert ask(gemini(**THOUGHTFUL) | {"createTime": "2026-09-01T12:00:00.000Z"}, at=None).at == noon
    assert ask(chat(created=seconds), at=date(2026, 2, 1)).at == moment("2026-02-01")
    assert outcome(ask(chat(), at=None)) == ("priced", "0.012")
    for at in ("01/02/2026", 20260901, float("inf")):
        with pytest.raises(BadInput):
            ask(chat(), at=at)


def test_plain_counts():
    usage = {"input": 2000, "cache_read": "8000", "cache_write_1h": 1000, "output": 1000, "reasoning": 600}
    assert outcome(ask(usage=usage, model="m")) == ("priced", "0.0196")
    timed = entry("m", price(seconds_in="0.0001"))
    assert outcome(ask(None, timed, usage={"seconds_in": 1.5}, model="m")) == ("priced", "0.00015")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"usage": {}}, "no count"),
        ({"usage": {"prompt_tokens": 1}}, "not a meter"),
        ({"usage": {"input": -1}}, "whole number"),
        ({"usage": {"input": 1.5}}, "whole number"),
        ({"usage": {"input": 10**13}}, "1,000,000,000,000"),
        ({"usage": {"output": 1, "reasoning": 2}}, "includes reasoning"),
        ({}, "exactly one"),
        ({"usage": {"input": 1}, "response": chat()}, "exactly one"),
        ({"response": chat(), "currency": "euro"}, "not a currency"),
    ],
)
def test_malformed_questions(options, cause):
    with pytest.raises(BadInput, match=cause):
        ask(**options)


def test_the_applications_decimal_context_changes_nothing():
    def answers():
        rated = entry("m", price(currency="EUR", input="1.23456", output="7.654321", seconds="0.123456"))
        questions = ({"response": chat(12_345, 6789, usage={"cost": 0.0739412})}, {"usage": {"seconds": "12.3456"}})
        return [
            to_json(ask(q.pop("response", None), rated, model="m", at="2026-12-19", currency="USD", **q))
            for q in questions
        ]

    expected = answers()
    with decimal.localcontext(prec=2, capitals=0, traps=[decimal.Inexact, decimal.FloatOperation]):
        assert answers() == expected


def changing():
    peak = price(rates(window="Mon-Fri 01:00-04:00", input=7), **BASE)
    aliases = [Alias("acme", "x", target, moment(at), 1) for target, at in (("m", "2026-02-01"), ("n", "2026-05-01"))]
    return snapshot(
        entry("m", LONG, ("2026-03-01", peak), ("2026-06-01", price(input=1)), disputed_from="2026-04-01"),
        entry("n", price(input=3), first_seen="2026-07-01"),
        entry("n", LONG, ("2026-08-01", peak), upstream="a", provider="A", unlisted_since="2026-09-01"),
        aliases=aliases,
    )


QUESTIONS = st.tuples(
    st.sampled_from(["m", "M", "n", "x", "X"]),
    st.datetimes(datetime(2025, 12, 1), datetime(2026, 10, 1)),  # noqa: DTZ001
    st.sampled_from([1, 200_000, 200_001]),
    st.sampled_from([None, "A"]),
    st.sampled_from([None, 1, 2]),
)


@given(st.lists(QUESTIONS, min_size=30, max_size=60))
@settings(max_examples=40)
def test_an_answer_does_not_depend_on_earlier_questions(questions):
    used = changing()
    for model, at, prompt, provider, revision in questions:
        response = chat(prompt, 0, model=model, provider=provider)
        first, second = (cost(s, "acme", response, at=at, revision=revision) for s in (used, changing()))
        assert first == second


def test_kept_tariffs_are_limited_and_go_with_their_snapshot(monkeypatch):
    monkeypatch.setattr(tariffs, "_MAX_KEPT", 10)
    prices = snapshot()
    assert {cost(prices, "acme", chat(provider=str(n)), at=AT).total for n in range(50)} == {Decimal("0.012")}
    key = id(prices)
    assert len(tariffs._shelves[key].books["acme", "m"].tariffs) <= 10
    del prices
    gc.collect()
    assert key not in tariffs._shelves


SEEDS = [
    chat(sent={"cached_tokens": 5, "audio_tokens": 7, **LIFETIMES}, made={"reasoning_tokens": 9, "image_tokens": 2}),
    chat(usage={"cost": 1, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}, created=1_790_000_000),
    chat(usage={"search_context_size": "low"}, usage_breakdown={"models": [chat()]}, provider="A", choices=[{}]),
    responses({"input_tokens_details": {"cached_tokens": 1}}, output=[SEARCH], tool_usage={"x": {"num_requests": 1}}),
    message(**written(1, 2), iterations=[{"type": "compaction", **message()["usage"]}], server_tool_use={"x": 1}),
    gemini(**THOUGHTFUL, cachedContentTokenCount=3, promptTokensDetails=[{"modality": "AUDIO", "tokenCount": 5}]),
    *({"model": "m", "usage": usage} for usage in (COHERE, CONVERSE, INTERACTION)),
    *STREAMS.values(),
]
JUNK = st.one_of(
    st.integers(0, 3000),
    st.integers(-1, 10**13),
    st.floats(),
    st.sampled_from(
        [None, True, "", "7", "sNaN", "1e999999999", "\ud800", [], [None], [{}], {}, {"type": []}, 10**400]
    ),
)


def mutated(data, value):
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 9)):
        place = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[place] = mutated(data, value[place])
        return value
    return data.draw(JUNK)


@given(st.data())
@settings(max_examples=1500)
def test_a_damaged_response_gives_a_clear_error_or_a_sound_answer(data):
    host, body = data.draw(st.sampled_from(["acme", "xai", "mistral", "perplexity"])), data.draw(st.sampled_from(SEEDS))
    kind = "stream" if isinstance(body, list) else "response"
    for _ in range(data.draw(st.integers(1, 3))):
        body = mutated(data, body)
    rated = entry("m", price(output_image=1, web_search=1, reasoning=3, **BASE), host=host)
    try:
        answer = cost(snapshot(rated), host, **{kind: body})
    except BadInput:
        return
    assert all(count is None or count >= 0 for count in astuple(answer.usage))
    assert all(line.quantity > 0 and line.amount >= 0 for line in answer.lines)
    assert (outcome(answer)[1] is None) == (answer.status in ("unpriced", "pending"))
    assert FLAGS.keys() >= set(answer.flags)
    assert "\\ud800" in repr(body) or to_json(answer)  # JSON cannot bring a lone surrogate in, nor take it out


@pytest.mark.parametrize("name", [*FLAGS, *DIALECTS])
def test_the_manual_names_every_flag_and_dialect(name):
    assert f"`{name}`" in (ROOT / "docs" / "costs.md").read_text()
