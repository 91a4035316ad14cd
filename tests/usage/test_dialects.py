import json
from decimal import Decimal

import pytest
from msgspec.structs import astuple
from openai.types.chat import ChatCompletion
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from catalog import BadInput
from catalog.usage import Reported
from tests.support import price, rates
from tests.usage.fixture import BASE, ask, chat, entry, gemini, message, outcome, written

N = None
RESPONSES = {"input_tokens": 100, "output_tokens": 50, "total_tokens": 150}
CONVERSE = {"inputTokens": 10, "outputTokens": 5, "cacheReadInputTokens": 20, "cacheWriteInputTokens": 30}
INTERACTION = {
    "total_input_tokens": 100,
    "total_cached_tokens": 40,
    "total_output_tokens": 5,
    "total_thought_tokens": 7,
}
THOUGHTFUL = {"promptTokenCount": 100, "candidatesTokenCount": 5, "thoughtsTokenCount": 7}
COHERE = {
    "billed_units": {"input_tokens": 9.0, "output_tokens": 8.0},
    "tokens": {"input_tokens": 99},
    "cached_tokens": 5,
}
LIFETIMES = {"caching_tokens": 60, "caching_token_details": {"caching_5m_tokens": 20, "caching_1h_tokens": 40}}


def responses(usage=None, **body):
    return {"model": "m", "usage": RESPONSES | (usage or {}), **body}


@pytest.mark.parametrize(
    ("response", "counts"),
    [
        (chat(100, 50), (100, N, N, N, 50, N)),
        (chat(100, 50, sent={"cached_tokens": 0}, made={"reasoning_tokens": 0}), (100, 0, N, N, 50, 0)),
        (chat(100, 50, sent={"cached_tokens": 30, "cache_write_tokens": 20}), (50, 30, 20, N, 50, N)),
        (chat(100, 50, usage={"num_cached_tokens": 30}, sent={"cached_tokens": 0}), (70, 30, N, N, 50, N)),
        (chat(100, 50, usage={"prompt_cache_hit_tokens": 30, "prompt_cache_miss_tokens": 70}), (70, 30, N, N, 50, N)),
        (chat(100, 50, usage={"cache_creation_input_tokens": 60}), (40, N, 60, N, 50, N)),
        (chat(100, 50, sent=LIFETIMES), (40, N, 60, 40, 50, N)),
        ({"usage": {"prompt_tokens": "3", "total_tokens": "3"}}, (3, N, N, N, N, N)),
        ({"usage": {"total_tokens": 17}}, (17, N, N, N, N, N)),
        (responses({"input_tokens_details": {"cached_tokens": 30}}), (70, 30, N, N, 50, N)),
        (message(10, 5, cache_read_input_tokens=20, **written(1, 2)), (10, 20, 3, 2, 5, N)),
        ({"usage": CONVERSE | {"cacheDetails": [{"ttl": "1h", "inputTokens": 30}]}}, (10, 20, 30, 30, 5, N)),
        (gemini(**THOUGHTFUL, cachedContentTokenCount=40, toolUsePromptTokenCount=3), (63, 40, N, N, 12, 7)),
        (gemini(promptTokenCount=9, totalTokenCount=9), (9, N, N, N, 0, N)),
        ({"usage_metadata": {"prompt_token_count": 9, "thoughts_token_count": 2}}, (9, N, N, N, 2, 2)),
        ({"usage": INTERACTION}, (60, 40, N, N, 12, 7)),
        ({"usage": COHERE}, (9, N, N, N, 8, N)),
    ],
)
def test_each_shape_gives_the_same_six_counts(response, counts):
    answer = ask(response, model="other")
    assert (astuple(answer.usage), answer.flags) == (counts, [])


@pytest.mark.parametrize(
    ("host", "response", "flag", "counts"),
    [
        ("acme", chat(10, 5, sent={"cached_tokens": 30}), "cache_exceeds_prompt", (10, N, N, N, 5, N)),
        ("acme", chat(10, 5, made={"reasoning_tokens": 6}), "reasoning_exceeds_output", (10, N, N, N, 5, N)),
        ("acme", chat(10, 5, usage={"total_tokens": 40}), "total_mismatch", (10, N, N, N, 5, N)),
        ("acme", chat(0, 0), "zero_prompt", (0, N, N, N, 0, N)),
        ("acme", {"usage": {"completion_tokens": 5}}, "count_missing", (N, N, N, N, 5, N)),
        ("acme", chat(10, 5, made={"audio_tokens": 6}), "media_exceeds_total", (10, N, N, N, 5, N)),
        ("google", chat(10, 5, usage={"total_tokens": 40}), "reasoning_added", (10, N, N, N, 30, 25)),
        ("xai", chat(10, 5, made={"reasoning_tokens": 2}), "total_mismatch", (10, N, N, N, 5, 2)),
        ("azure", chat(10, 5, model="grok", sent={"cached_tokens": 3}), "cache_count_unreliable", (7, 3, N, N, 5, N)),
        (
            "mistral",
            chat(10, 5, sent={"audio_tokens": 20}, usage={"total_tokens": 35}),
            "media_billing_uncertain",
            (30, N, N, N, 5, N),
        ),
        (
            "acme",
            message(1, 1, **written(5, 5) | {"cache_creation_input_tokens": 20}),
            "cache_split_mismatch",
            (1, N, 20, N, 1, N),
        ),
    ],
)
def test_a_broken_invariant_makes_an_estimate(host, response, flag, counts):
    rated = entry("m", price(input=1, output=1, cache_read=1, cache_write=1, input_audio=1, output_audio=1), host=host)
    answer = ask(response, rated, host=host, model="m")
    assert (answer.status, answer.flags, astuple(answer.usage)) == ("estimated", [flag], counts)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (chat(-1), "prompt_tokens"),
        (chat(10**13), "prompt_tokens"),
        (chat(1.5), "prompt_tokens"),
        (chat(usage={"completion_tokens": "many"}), "completion_tokens"),
        (chat(usage={"completion_tokens": True}), "completion_tokens"),
        ({"usage": {"words": 5}}, "no known dialect"),
        ({"usage": [1]}, "not an object"),
        (chat()["usage"], "bare usage object"),
        ("text", "not str"),
    ],
)
def test_unreadable_usage_is_an_error_that_names_the_cause(response, cause):
    with pytest.raises(BadInput, match=cause):
        ask(response)


def test_a_named_dialect_decides_and_must_fit():
    either = responses({"cache_read_input_tokens": 30})
    assert (ask(either).usage.cache_read, ask(either, dialect="OpenAI-Responses").usage.cache_read) == (30, None)
    for dialect, cause in (("anthropic-messages", "not in the dialect"), ("latin", "is not a dialect")):
        with pytest.raises(BadInput, match=cause):
            ask(chat(), dialect=dialect)


@pytest.mark.parametrize(
    ("host", "usage", "reported"),
    [
        ("openrouter", {"cost": 0.1}, ("0.1", "USD")),
        ("xai", {"cost_in_usd_ticks": "4680000"}, ("0.000468", "USD")),
        ("xai", {"cost_in_usd_ticks": 0}, ("0", "USD")),
        ("azure", {"cost_in_usd_ticks": 0}, None),
        ("cortecs", {"cost": 136}, ("0.000136", "EUR")),
        ("eurouter", {"cost": 0.5, "cost_currency": "eur"}, ("0.5", "EUR")),
        ("perplexity", {"cost": {"total_cost": 0.00522}}, ("0.00522", "USD")),
        ("acme", {"cost": -1}, None),
        ("acme", {"cost": "NaN"}, None),
        ("acme", {"cost": 0, "is_byok": True}, None),
    ],
)
def test_the_reported_cost_is_read_in_the_unit_of_its_host(host, usage, reported):
    assert ask(chat(usage=usage), host=host).reported == (reported and Reported(Decimal(reported[0]), reported[1]))


def test_audio_and_cached_audio_have_their_own_rates():
    response = gemini(
        promptTokenCount=1000,
        cachedContentTokenCount=300,
        promptTokensDetails=[{"modality": "AUDIO", "tokenCount": 600}, {"modality": "IMAGE", "tokenCount": 400}],
        cacheTokensDetails=[{"modality": "AUDIO", "tokenCount": 200}, {"modality": "IMAGE", "tokenCount": 100}],
    )
    answer = ask(response, entry("m", price(input_audio=8, cache_read_audio=1, **BASE)))
    quantities = {"input": 300, "cache_read": 100, "input_audio": 400, "cache_read_audio": 200}
    assert ({line.meter: line.quantity for line in answer.lines}, answer.status) == (quantities, "priced")
    assert outcome(ask(response)) == ("estimated", "0.00146", "audio_rate_missing")


def test_the_realtime_and_images_apis_count_media_their_own_way():
    rated = entry("m", price(input_audio=8, cache_read_audio=1, output_audio=20, output_image=40, **BASE))
    sent = {"audio_tokens": 60, "cached_tokens": 30, "cached_tokens_details": {"audio_tokens": 20}}
    spoken = responses({"input_token_details": sent, "output_token_details": {"audio_tokens": 50}})
    assert outcome(ask(spoken, rated)) == ("priced", "0.001402")
    assert outcome(ask(responses(data=[{"b64_json": ""}]), rated)) == ("priced", "0.0022")
    drawn = {"model": "m", "data": [{}, {}], "usage": {"cost_in_usd_ticks": 400_000_000}}
    assert outcome(ask(drawn, entry("m", price(images_out="0.02")))) == ("priced", "0.04")


def test_twelve_hour_writes():
    details = {"cache_write_tokens": 100, "cache_write_tokens_details": {"ttl_30m_tokens": 60, "ttl_12h_tokens": 40}}
    answer = ask(responses({"input_tokens_details": details}), entry("m", price(cache_write_12h=5, **BASE)))
    assert outcome(answer) == ("priced", "0.00085")


def test_a_write_of_unknown_lifetime_is_an_estimate_where_lifetimes_differ():
    response = chat(1000, 0, sent={"cache_write_tokens": 1000})
    assert outcome(ask(response)) == ("estimated", "0.0025", "cache_lifetime_unknown")
    assert outcome(ask(response, entry("m", price(cache_write="2.5")))) == ("priced", "0.0025")


def test_gemini_at_openrouter_pays_for_a_write_on_top_of_the_read():
    response = chat(100, 0, model="google/gemini-x", sent={"cached_tokens": 40, "cache_write_tokens": 40})
    assert astuple(ask(response, host="openrouter").usage)[:3] == (60, 40, 40)


SEARCH, PAGE = ({"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page"))
GROUNDED = [{"groundingMetadata": {"webSearchQueries": ["a", "b"]}}]


@pytest.mark.parametrize(
    ("host", "response", "searches", "flags"),
    [
        ("openai", responses(output=[SEARCH, SEARCH, PAGE, {"type": "function_call"}]), 2, []),
        ("openai", responses(output=[SEARCH], tool_usage={"web_search": {"num_requests": 3}}), 3, []),
        ("openai", responses(output=[{"type": "code_interpreter_call"}]), 0, ["tool_fees_unknown"]),
        ("openai", chat(model="gpt-4o-search-preview"), 1, ["search_assumed"]),
        ("xai", responses({"server_side_tool_usage_details": {"web_search_calls": 2}}, output=[SEARCH]), 2, []),
        ("xai", chat(usage={"server_side_tools_used": ["SERVER_SIDE_TOOL_WEB_SEARCH"] * 2}), 2, []),
        ("google", gemini("gemini-3-pro", GROUNDED, **THOUGHTFUL), 2, []),
        ("google", gemini("gemini-2.5-pro", GROUNDED, **THOUGHTFUL), 1, []),
        ("google", {"usage": INTERACTION | {"grounding_tool_count": [{"type": "google_search", "count": 4}]}}, 4, []),
        ("perplexity", chat(usage={"search_context_size": "low"}), 1, []),
    ],
)
def test_searches_are_found_wherever_a_host_puts_them(host, response, searches, flags):
    answer = ask(response, entry("m", price(web_search=1, **BASE), host=host), host=host, model="m")
    assert (int(answer.total), answer.flags) == (searches, flags)


def test_deep_research_pays_for_reasoning_citations_and_each_query():
    response = chat(usage={"reasoning_tokens": 5000, "citation_tokens": 2000, "num_search_queries": 3})
    rated = entry("m", price(reasoning=3, citation=2, web_search="0.005", **BASE), host="perplexity")
    assert outcome(ask(response, rated, host="perplexity")) == ("priced", "0.046")


def test_an_advisor_is_billed_at_its_own_price():
    advice = {"type": "advisor_message", "model": "big", "input_tokens": 1000, "output_tokens": 0}
    response = message(iterations=[{"type": "message", **message()["usage"]}, advice])
    answer = ask(response, entry(), entry("big", price(input=50)))
    assert (*outcome(answer), answer.usage.input) == ("priced", "0.062", 1000)
    assert [line.model for line in answer.lines] == [None, None, "big"]
    assert outcome(ask(response)) == ("unpriced", None)


def test_each_iteration_selects_its_own_tier():
    half = {"type": "message", "input_tokens": 150_000, "output_tokens": 0}
    tiered = entry("m", price(rates(context_from=200_001, input=4), input=2))
    assert outcome(ask(message(300_000, 0, iterations=[half, half]), tiered)) == ("priced", "0.6")
    assert "iterations_uncertain" in ask(message(150_000, 0, iterations=[half, half]), tiered).flags


def test_a_compound_model_is_billed_by_its_parts():
    response = chat(2000, 2000, model="groq/compound", usage_breakdown={"models": [chat(), chat(model="n")]})
    answer = ask(response, entry(host="groq"), entry("n", price(input=1, output=1), host="groq"), host="groq")
    assert (*outcome(answer), answer.model) == ("estimated", "0.014", "tool_fees_unknown", "groq/compound")


@pytest.mark.parametrize(
    ("host", "response", "service"),
    [
        ("acme", chat(service_tier="on_demand"), "standard"),
        ("acme", chat(usage={"service_tier": "flex"}), "flex"),
        ("openai", chat(service_tier="fast"), "priority"),
        ("xai", chat(service_tier="SERVICE_TIER_DEFAULT"), "standard"),
        ("acme", message(service_tier="standard", speed="fast"), "fast"),
        ("acme", gemini(**THOUGHTFUL, trafficType="ON_DEMAND_FLEX"), "flex"),
        ("acme", {"usage": CONVERSE, "serviceTier": {"type": "priority"}}, "priority"),
    ],
)
def test_the_service_tier_is_found_wherever_a_host_puts_it(host, response, service):
    assert ask(response, host=host).service == service


@pytest.mark.parametrize(
    "response",
    [
        chat(choices=[{"finish_reason": "length"}]),
        responses(incomplete_details={"reason": "max_output_tokens"}),
        message() | {"stop_reason": "max_tokens"},
        gemini(candidates=[{"finishReason": "MAX_TOKENS"}], **THOUGHTFUL),
        {"usage": CONVERSE, "stopReason": "max_tokens"},
        {"usage": COHERE, "finish_reason": "MAX_TOKENS"},
    ],
)
def test_a_call_that_hit_the_length_limit_says_so(response):
    assert ask(response).cut_off and not ask(chat(choices=[{"finish_reason": "stop"}])).cut_off


def test_sdk_objects_are_read_like_their_json():
    body = chat(
        sent={"cached_tokens": 500}, usage={"cost": 0.5}, id="1", choices=[], created=1, object="chat.completion"
    )
    assert ask(ChatCompletion.model_validate(body)) == ask(body)

    class Counts(BaseModel):  # as in Google's SDK, whose attributes are not the JSON's names
        model_config = ConfigDict(alias_generator=to_camel)
        prompt_token_count: int

    class Content(BaseModel):
        model_config = Counts.model_config
        usage_metadata: Counts

    assert ask(Content.model_validate(gemini(promptTokenCount=7))).usage.input == 7


def sse(*events):
    return "".join(f"event: x\ndata: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)


def chunk(output=None, finish=None):
    return {"model": "m", "choices": [{"finish_reason": finish}], "usage": output and chat(1000, output)["usage"]}


def part(output, finish=None):
    return gemini(candidates=[{"finishReason": finish}], promptTokenCount=1000, candidatesTokenCount=output)


SMALL = {"input_tokens": 1000, "output_tokens": 1000}
STREAMS = {
    "chat": [chunk(), chunk(finish="stop"), chat(choices=[])],
    "running totals": [chunk(1), chunk(500), chunk(1000, "stop")],
    "groq": [chunk(), chunk(finish="stop") | {"x_groq": {"usage": chat()["usage"]}}],
    "responses": [
        {"type": "response.created", "response": {"model": "m", "usage": None}},
        {"type": "response.incomplete", "response": responses(SMALL | {"total_tokens": 2000})},
    ],
    "anthropic": [
        {"type": "message_start", "message": message(1000, 1)},
        {"type": "message_delta", "delta": {}, "usage": {"input_tokens": None, "output_tokens": 1000}},
    ],
    "gemini": [part(10), part(1000, "STOP")],
    "gemini, as its SDK dumps it": [
        {
            "candidates": [{"finish_reason": "STOP"}],
            "usage_metadata": {"prompt_token_count": 1000, "candidates_token_count": 1000},
        }
    ],
    "interactions": [
        {"event_type": "interaction.created", "interaction": {"model": "m"}},
        {
            "event_type": "interaction.completed",
            "interaction": {"usage": {"total_input_tokens": 1000, "total_output_tokens": 1000}},
        },
    ],
    "bedrock": [{"messageStop": {}}, {"metadata": {"usage": {"inputTokens": 1000, "outputTokens": 1000}}}],
    "cohere": [{"type": "message-start"}, {"type": "message-end", "delta": {"usage": {"billed_units": SMALL}}}],
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_is_priced_from_its_final_usage_and_pending_without_it(name):
    events, text = STREAMS[name], sse(*STREAMS[name])
    lines = "\n".join(map(json.dumps, events))
    for whole in (events, text, text.encode(), "\ufeff" + text.replace("\n", "\r\n"), lines, json.dumps(events)):
        assert outcome(ask(stream=whole, model="m")) == ("priced", "0.012")
    for broken in (events[:-1], sse(*events[:-1]), text[:-10], ""):
        assert outcome(ask(stream=broken, model="m")) == ("pending", None)


def test_a_later_chunk_without_usage_does_not_undo_it():
    assert outcome(ask(stream=": ping\n\n" + sse(chunk(1000), chunk(), "[DONE]"))) == ("priced", "0.012")


@pytest.mark.parametrize("stream", ["hello", sse("{", chunk()), sse([1]), sse({"type": "message_start"}), [1], 5])
def test_an_unreadable_stream_is_an_error(stream):
    with pytest.raises(BadInput):
        ask(stream=stream)
