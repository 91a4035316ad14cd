"""Faults that other calculators have shipped. Those that need a sync or a review go through a real catalog."""

import json
from datetime import date
from decimal import Decimal

import pytest

from catalog.pricing.lookup import Range
from catalog.pricing.timeline import Alias
from catalog.pricing.times import moment
from catalog.usage import Reported, cost
from tests.harness import TRUSTED, models_dev
from tests.support import price, rates
from tests.usage.fixture import BASE, HIGH, LONG, ask, chat, entry, message, outcome, snapshot, written

CACHED = chat(10_000, sent={"cached_tokens": 8000})
MILLION = chat(1_000_000, 0)
LISTED = {"input": 2, "output": 10, "cache_read": 0.2}


def test_cached_tokens_are_not_counted_twice():
    assert outcome(ask(CACHED)) == ("priced", "0.0156")


def test_cache_reported_apart_from_the_input():
    assert outcome(ask(message(2000, cache_read_input_tokens=8000))) == ("priced", "0.0156")


def test_a_missing_cache_rate_is_the_input_rate_and_flagged():
    assert outcome(ask(CACHED, entry("m", price(input=2, output=10)))) == ("estimated", "0.03", "cache_rate_missing")


def test_a_cache_rate_of_zero_is_not_missing():
    assert outcome(ask(CACHED, entry("m", price(input=2, output=10, cache_read=0)))) == ("priced", "0.014")


def test_one_hour_writes_have_their_own_rate():
    assert outcome(ask(message(0, 0, **written(6000, 4000)))) == ("priced", "0.031")


def test_reasoning_is_not_added_twice():
    assert outcome(ask(chat(made={"reasoning_tokens": 600}))) == ("priced", "0.012")


def test_reasoning_outside_the_completion_is_not_dropped():
    response = chat(made={"reasoning_tokens": 600}, usage={"total_tokens": 2600})
    assert outcome(ask(response)) == ("estimated", "0.018", "reasoning_added")
    assert outcome(ask(response, host="xai")) == ("priced", "0.018")


def test_stream_counters_are_not_summed():
    events = [
        {"type": "message_start", "message": message(1000, 1)},
        {"type": "message_delta", "usage": message()["usage"]},
    ]
    assert outcome(ask(stream="".join(f"data: {json.dumps(event)}\n\n" for event in events))) == ("priced", "0.012")


def test_hidden_iterations_are_billed():
    iterations = [{"type": "compaction", **message(50_000, 2000)["usage"]}, {"type": "message", **message()["usage"]}]
    assert outcome(ask(message(iterations=iterations))) == ("priced", "0.132")


def test_a_tier_applies_to_the_whole_request():
    assert outcome(ask(chat(300_000), entry("m", LONG))) == ("priced", "1.215")


def test_the_tier_boundary():
    assert outcome(ask(chat(200_000, 0), entry("m", LONG))) == ("priced", "0.4")
    assert outcome(ask(chat(200_001, 0), entry("m", LONG))) == ("priced", "0.800004")
    inclusive = price(rates(context_from=200_000, **HIGH), **BASE)
    assert outcome(ask(chat(200_000, 0), entry("m", inclusive))) == ("priced", "0.8")


def test_cached_tokens_count_towards_the_tier():
    response = message(10_000, 0, cache_read_input_tokens=185_000, **written(0, 10_000))
    assert outcome(ask(response, entry("m", LONG))) == ("priced", "0.194")


def test_the_served_tier_counts_and_not_the_requested_one():
    both = entry("m", price(rates(service="priority", input=4, output=20), **BASE))
    assert outcome(ask(chat(service_tier="default"), both, service="priority")) == (
        "priced",
        "0.012",
        "service_differs",
    )
    assert outcome(ask(chat(service_tier="priority"), both)) == ("priced", "0.024")


def test_a_batch_keeps_its_cache_rate():
    both = entry("m", price(rates(service="batch", input=1, output=5, cache_read="0.1"), **BASE))
    assert outcome(ask(CACHED | {"service_tier": "default"}, both, service="batch")) == ("priced", "0.0078")


def test_image_tokens_are_not_billed_as_text():
    response = chat(0, 1200, made={"image_tokens": 1000})
    assert ask(response, entry("m", price(output_image=100, **BASE))).total == Decimal("0.102")
    assert (ask(response).total, ask(response).reason) == (None, "no_rate")


@pytest.mark.parametrize(("searches", "total"), [(3, "0.042"), (0, "0.012")])
def test_tool_fees(searches, total):
    response = message(server_tool_use={"web_search_requests": searches})
    assert outcome(ask(response, entry("m", price(web_search="0.01", **BASE)))) == ("priced", total)


def test_peak_hours():
    peak = snapshot(entry("m", price(rates(window="Mon-Fri 01:00-04:00", input=4), **BASE)))
    times = ("2027-01-04T01:00", "2027-01-04T04:00", "2027-01-02T02:00")
    assert [cost(peak, "acme", MILLION, at=at).total for at in times] == [4, 2, 2]


def test_a_router_charges_its_upstream():
    router = (entry(), entry(upstream="a", provider="A"), entry("m", price(input=5), upstream="b", provider="B"))
    assert outcome(ask(MILLION | {"provider": "B"}, *router)) == ("priced", "5")
    unknown = ask(MILLION, *router)
    assert (unknown.status, unknown.range) == ("estimated", Range(2, 5))


@pytest.mark.parametrize(("fee", "own_key", "amount"), [(0.05, True, "1.05"), (1, False, "1")])
def test_own_key_routing(fee, own_key, amount):
    usage = {"cost": fee, "is_byok": own_key, "cost_details": {"upstream_inference_cost": 1}}
    assert ask(chat(usage=usage)).reported == Reported(Decimal(amount), "USD")


def test_euros_are_not_dollars():
    answer = ask(MILLION, entry("m", price(currency="EUR", input=2)), at="2026-12-19", currency="usd")
    assert (*outcome(answer), answer.currency) == ("priced", "2.2", "USD")
    assert (answer.fx.rate, answer.fx.date) == (Decimal("1.1"), date(2026, 12, 18))


@pytest.mark.parametrize("model", ["nope", "m-mini"])
def test_an_unknown_or_near_name_is_not_free(model):
    answer = ask(chat(model=model))
    assert (*outcome(answer), answer.reason, answer.usage.input) == ("unpriced", None, "unknown", 1000)


def test_a_region_is_not_stripped_from_the_id():
    assert ask(MILLION, entry(), entry("eu.m", price(input="2.2")), model="eu.m").total == Decimal("2.2")


@pytest.mark.parametrize("order", [1, -1])
def test_without_a_host_the_price_is_ambiguous(order):
    both = snapshot(*[entry(), entry("m", price(input=1, output=5), host="other")][::order])
    answer = cost(both, None, chat())
    assert (answer.total, answer.reason) == (None, "ambiguous") and "acme, other" in answer.detail


def test_an_alias_moves():
    moves = [
        Alias("acme", "m-latest", target, moment(at), 1) for target, at in (("m", "2026-01-01"), ("n", "2026-10-01"))
    ]
    moving = snapshot(entry(), entry("n", price(input=3)), aliases=moves)
    assert [cost(moving, "acme", MILLION, model="m-latest", at=at).total for at in ("2026-09-30", "2026-10-01")] == [
        2,
        3,
    ]


def test_history_is_not_rewritten_and_a_revision_answers_as_it_did():
    cut = snapshot(entry("m", price(input=2), ("2026-08-16T16:00", price(input=1))))
    assert [cost(cut, "acme", MILLION, at=at).total for at in ("2026-08-16T15:59:59", "2026-08-16T16:00")] == [2, 1]
    assert [cost(cut, "acme", MILLION, at="2026-08-17", revision=revision).total for revision in (1, 2)] == [2, 1]


def test_a_promotion_ends():
    promotion = snapshot(entry("m", price(input=1), ("2026-09-01", price(input=2))))
    assert [cost(promotion, "acme", MILLION, at=at).total for at in ("2026-08-31", "2026-09-01")] == [1, 2]


def served(server, response, at):
    server.service.refresh()
    return server.post("/v1/cost", json={"host": "acme", "at": at, "response": response}).json()


def tiered(size):
    return LISTED | {"tiers": [{"tier": {"type": "context", "size": size}, "input": 4, "output": 15}]}


def set_by_hand(catalog, server, valid_from, **amounts):
    body = {
        "currency": "USD",
        "valid_from": valid_from,
        "rates": [{"meter": m, "amount": a} for m, a in amounts.items()],
    }
    return server.post("/v1/prices/acme/m", json=body, headers=catalog.reviewer).raise_for_status().json()


def test_a_misleading_tier_name(catalog):
    listed = tiered(272_000) | {"context_over_200k": {"input": 4, "output": 15}}
    catalog.sync("2026-01-01", models_dev(acme={"m": listed}), "--approve", TRUSTED)
    assert served(catalog.serve(), chat(250_000, 0), "2026-09-01")["total"] == "0.5"


def test_a_rise_is_cancelled(catalog):
    server = catalog.serve()
    set_by_hand(catalog, server, "2026-01-01", input="1")
    set_by_hand(catalog, server, "2099-09-01", input="2")
    rise = served(server, MILLION, "2099-09-01")
    assert rise["total"] == "2"
    server.post(f"/v1/versions/{rise['version']}/withdraw", json={}, headers=catalog.reviewer).raise_for_status()
    assert served(server, MILLION, "2099-09-01")["total"] == "1"


def test_a_delisted_model_keeps_its_price(catalog):
    catalog.sync("2026-01-01", models_dev(acme={"m": LISTED, "n": LISTED}), "--approve", TRUSTED)
    catalog.sync("2026-11-01", models_dev(acme={"n": LISTED}))
    server = catalog.serve()
    answers = [served(server, chat(), at) for at in ("2026-10-15", "2026-11-15")]
    assert [(answer["total"], answer["flags"]) for answer in answers] == [("0.012", []), ("0.012", ["unlisted"])]


def test_a_price_set_by_hand_survives_a_sync(catalog):
    catalog.sync("2026-01-01", models_dev(acme={"m": LISTED}), "--approve", TRUSTED)
    server = catalog.serve()
    set_by_hand(catalog, server, "2026-02-01", input="1.5", output="10", cache_read="0.2")
    catalog.sync("2026-03-01", models_dev(acme={"m": LISTED, "n": LISTED}), "--approve", TRUSTED)
    answer = served(server, CACHED, "2026-09-01")
    assert (answer["status"], answer["total"]) == ("priced", "0.0146")


def test_a_removed_tier_is_gone_once_approved(catalog):
    catalog.sync("2026-01-01", models_dev(acme={"m": tiered(200_000)}), "--approve", TRUSTED)
    catalog.sync("2026-03-01", models_dev(acme={"m": LISTED}))
    server = catalog.serve()
    waiting = served(server, chat(300_000, 0), "2026-09-01")
    assert (waiting["total"], waiting["flags"]) == ("1.2", ["disputed"])
    catalog.run("approve", catalog.json("proposals")["items"][0]["id"])
    assert served(server, chat(300_000, 0), "2026-09-01")["total"] == "0.6"
