"""OpenAI's two shapes, and the many hosts that copy them: chat (with embeddings and xAI's gRPC) and Responses."""

from collections import Counter
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from catalog.usage.counts import Call, Count, Dialect, Name, Usage, long_writes
from catalog.usage.dialects.extras import Charged, count_tools, reported
from catalog.usage.hosts import Rules

_CUT_OFF = frozenset({"length", "model_length", "max_tokens", "REASON_MAX_LEN", "REASON_MAX_CONTEXT"})
_HOSTED = frozenset(
    {"web_search_call", "x_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"}
)
_NOT_SEARCHES = ("open_page", "find_in_page", "find")


class _Lifetimes(Struct, gc=False):
    ttl_30m_tokens: Count = None
    ttl_12h_tokens: Count = None
    caching_5m_tokens: Count = None
    caching_1h_tokens: Count = None
    ephemeral_5m_input_tokens: Count = None
    ephemeral_1h_input_tokens: Count = None


class _Media(Struct, gc=False):
    audio_tokens: Count = None
    image_tokens: Count = None
    video_tokens: Count = None


class _InputDetails(_Media):
    cached_tokens: Count = None
    cache_write_tokens: Count = None
    caching_tokens: Count = None
    cache_creation_tokens: Count = None
    cached_tokens_details: _Media | None = None
    cache_write_tokens_details: _Lifetimes | None = None
    caching_token_details: _Lifetimes | None = None
    cache_creation_token_details: _Lifetimes | None = None


class _OutputDetails(_Media):
    reasoning_tokens: Count = None


_NO_MEDIA, _NO_INPUT, _NO_OUTPUT = _Media(), _InputDetails(), _OutputDetails()
_FIVE_NONES = (None,) * 5


class _Usage(Charged):
    total_tokens: Count = None
    server_tool_use_details: dict[str, Count] | None = None
    server_side_tool_usage_details: dict[str, Count] | None = None


class _ChatUsage(_Usage):
    prompt_tokens: Count = None
    completion_tokens: Count = None
    prompt_tokens_details: _InputDetails | None = None
    completion_tokens_details: _OutputDetails | None = None
    service_tier: Name = None
    reasoning_tokens: Count = None
    prompt_image_tokens: Count = None
    server_side_tools_used: list[str] | None = None
    # Other hosts' names for the cache counts. In this shape all of them lie inside `prompt_tokens`.
    cached_tokens: Count = None
    num_cached_tokens: Count = None
    cached_prompt_text_tokens: Count = None
    prompt_cache_hit_tokens: Count = None
    prompt_cache_miss_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    # Perplexity
    search_context_size: Name = None
    num_search_queries: Count = None
    citation_tokens: Count = None


class _Choice(Struct, gc=False):
    finish_reason: Name = None


class _Part(Struct, gc=False):
    model: Name
    usage: _ChatUsage


class _Breakdown(Struct, gc=False):
    models: Annotated[list[_Part], Meta(max_length=1000)] | None = None


class _Chat(Struct, gc=False):
    model: Name = None
    usage: _ChatUsage = field(default_factory=_ChatUsage)
    service_tier: Name = None
    provider: Name = None
    created: Any = None
    choices: list[_Choice] | None = None
    outputs: list[_Choice] | None = None  # gRPC
    usage_breakdown: _Breakdown | None = None


def _chat(body: _Chat, rules: Rules) -> Call:
    usage, model = body.usage, body.model or ""
    sent, made = usage.prompt_tokens_details or _NO_INPUT, usage.completion_tokens_details or _NO_OUTPUT
    prompt, output, total = usage.prompt_tokens, usage.completion_tokens, usage.total_tokens
    reasoning = usage.reasoning_tokens if made.reasoning_tokens is None else made.reasoning_tokens
    flags: list[str] = []

    read = sent.cached_tokens
    synonyms = (
        usage.cached_tokens,
        usage.num_cached_tokens,
        usage.cached_prompt_text_tokens,
        usage.prompt_cache_hit_tokens,
        usage.cache_read_input_tokens,
    )
    if synonyms != _FIVE_NONES:
        read = max([count for count in (read, *synonyms) if count is not None])
        if usage.prompt_cache_miss_tokens is not None and read + usage.prompt_cache_miss_tokens != prompt:
            flags.append("total_mismatch")
    if read and rules.unreliable_cache and model.startswith(rules.unreliable_cache):
        flags.append("cache_count_unreliable")

    if output is None:
        if body.choices:
            flags.append("count_missing")
        elif prompt is None:
            prompt = total  # a rerank has only a total
    if sent.audio_tokens and rules.audio_outside_prompt:
        prompt = (prompt or 0) + sent.audio_tokens
        flags.append("media_billing_uncertain")
    gap = None if total is None else total - (prompt or 0) - (output or 0)
    if gap or (reasoning and rules.reasoning != "in_output"):
        output, reasoning = _place_reasoning(output, reasoning, gap, rules, flags)

    counts = Usage(prompt, read, usage.cache_creation_input_tokens, None, output, reasoning)
    call = Call(counts, prompt or 0, flags, model, body.service_tier or usage.service_tier, False, body.created)
    _finish(call, usage, sent, made, body.provider, rules)
    for choice in body.choices or body.outputs or ():
        if choice.finish_reason in _CUT_OFF:
            call.cut_off = True
    if usage.prompt_image_tokens and counts.input:
        call.count("input_image", min(usage.prompt_image_tokens, counts.input))
    if usage.server_side_tools_used:
        count_tools(call, Counter(usage.server_side_tools_used))
    if usage.search_context_size or usage.num_search_queries or usage.citation_tokens:
        _count_research(call, usage)
    if rules.always_searches and not call.more and model.startswith(rules.always_searches):
        call.count("web_search", 1)
        flags.append("search_assumed")
    if rules.hidden_tools and model.startswith(rules.hidden_tools):
        flags.append("tool_fees_unknown")
    if body.usage_breakdown and body.usage_breakdown.models:
        _count_parts(call, body.usage_breakdown.models, rules)
    return call


def _count_parts(call: Call, parts: list[_Part], rules: Rules) -> None:
    """A compound model's counts add up several models with different prices."""
    call.legs = [_chat(_Chat(part.model, part.usage), rules) for part in parts]
    call.flags += [flag for leg in call.legs for flag in leg.flags]


def _place_reasoning(
    output: int | None, reasoning: int | None, gap: int | None, rules: Rules, flags: list[str]
) -> tuple[int | None, int | None]:
    """Output with its reasoning inside. `gap` is what the total holds besides the prompt and the output."""
    if reasoning and (
        gap == reasoning or (rules.reasoning, gap) in (("in_total", None), ("apart", None), ("apart", 0))
    ):
        if rules.reasoning not in ("in_total", "apart"):
            flags.append("reasoning_added")
        return (output or 0) + reasoning, reasoning
    if gap and gap > 0 and not reasoning and rules.reasoning == "only_in_total":
        flags.append("reasoning_added")
        return (output or 0) + gap, gap
    if gap or rules.reasoning == "in_total":
        flags.append("total_mismatch")
    return output, reasoning


def _count_research(call: Call, usage: _ChatUsage) -> None:
    call.variant = usage.search_context_size and usage.search_context_size.lower()
    if usage.citation_tokens:
        call.count("citation", usage.citation_tokens)
    # Deep research pays for each query. The other models pay one fee, which depends on the search's size.
    by_query = usage.citation_tokens or not call.variant
    call.count("web_search", usage.num_search_queries or 0 if by_query else 1)


class _ResponsesUsage(_Usage):
    input_tokens: Count = None
    input_tokens_details: _InputDetails | None = None
    output_tokens: Count = None
    output_tokens_details: _OutputDetails | None = None
    num_server_side_tools_used: Count = None
    # The Realtime and transcription APIs
    input_token_details: _InputDetails | None = None
    output_token_details: _OutputDetails | None = None


class _Item(Struct, gc=False):
    type: Name = None
    action: Any = None


class _ToolCount(Struct, gc=False):
    num_requests: Count = None
    total_tokens: Count = None


class _Incomplete(Struct, gc=False):
    reason: Name = None


class _Response(Struct, gc=False):
    model: Name = None
    usage: _ResponsesUsage = field(default_factory=_ResponsesUsage)
    service_tier: Name = None
    provider: Name = None
    created_at: Any = None
    created: Any = None
    output: list[_Item] | None = None
    tool_usage: dict[str, _ToolCount | None] | None = None
    incomplete_details: _Incomplete | None = None
    data: Any = None  # the Images API


def _responses(body: _Response, rules: Rules) -> Call:
    usage = body.usage
    sent = usage.input_tokens_details or usage.input_token_details or _NO_INPUT
    made = usage.output_tokens_details or usage.output_token_details or _NO_OUTPUT
    prompt, output, total, reasoning = (
        usage.input_tokens,
        usage.output_tokens,
        usage.total_tokens,
        made.reasoning_tokens,
    )
    flags = ["count_missing"] if output is None and not body.data else []
    if total is not None and (gap := total - (prompt or 0) - (output or 0)):
        output, reasoning = _place_reasoning(output, reasoning, gap, rules, flags)

    counts = Usage(prompt, sent.cached_tokens, None, None, output, reasoning)
    cut_off = body.incomplete_details is not None and body.incomplete_details.reason == "max_output_tokens"
    call = Call(counts, prompt or 0, flags, body.model, body.service_tier, cut_off, body.created_at or body.created)
    _finish(call, usage, sent, made, body.provider, rules)
    if body.data and output and made is _NO_OUTPUT:
        call.count("output_image", output)
    if (body.output or body.tool_usage or usage.num_server_side_tools_used) and not (
        usage.server_side_tool_usage_details or usage.server_tool_use_details
    ):
        _count_hosted_tools(call, body)
    return call


def _count_hosted_tools(call: Call, body: _Response) -> None:
    """Where the usage object has no tool counts, they are in `tool_usage`, or else the output shows them."""
    used: dict[str, int | None] = {}
    for item in body.output or ():
        if item.type in _HOSTED and not (type(item.action) is dict and item.action.get("type") in _NOT_SEARCHES):
            used[item.type] = (used.get(item.type) or 0) + 1
    for tool, count in (body.tool_usage or {}).items():
        if count and (times := count.num_requests or count.total_tokens):
            used[f"{tool}_call"] = times
    if used:
        count_tools(call, used)
    if (stated := body.usage.num_server_side_tools_used) and stated > sum(times or 0 for times in used.values()):
        call.flags.append("tool_fees_unknown")


def _finish(
    call: Call, usage: _Usage, sent: _InputDetails, made: _OutputDetails, provider: str | None, rules: Rules
) -> None:
    """What both shapes share. `call.usage.input` arrives as the whole prompt, and leaves as its uncached part."""
    counts, flags = call.usage, call.flags
    if sent.cache_write_tokens is not None:
        counts.cache_write = sent.cache_write_tokens or counts.cache_write or 0
    if sent.caching_tokens is not None or sent.cache_creation_tokens is not None:
        counts.cache_write = counts.cache_write or sent.caching_tokens or sent.cache_creation_tokens or 0
    if split := sent.cache_write_tokens_details or sent.caching_token_details or sent.cache_creation_token_details:
        _split_writes(call, split)
    if counts.cache_read or counts.cache_write:
        _take_out_cache(call, rules)
    if sent.audio_tokens or sent.image_tokens or sent.video_tokens or made.audio_tokens or made.image_tokens:
        _count_media(call, sent, made)
    if usage.cost is not None or usage.cost_in_usd_ticks is not None:
        call.reported = reported(usage, rules, flags)
    if tools := usage.server_side_tool_usage_details or usage.server_tool_use_details:
        count_tools(call, tools)
        if (tools.get("tool_calls_executed") or 0) > (tools.get("web_search_requests") or 0):
            flags.append("tool_fees_unknown")
    if provider:
        call.provider = provider
        if rules.upstream_in_model and call.model:
            call.model = call.model.removeprefix(f"{provider}/")


def _take_out_cache(call: Call, rules: Rules) -> None:
    counts = call.usage
    left = call.prompt - (counts.cache_read or 0)
    if left < 0:
        counts.cache_read, left = None, call.prompt
        call.flags.append("cache_exceeds_prompt")
    if counts.cache_write and not (call.model or "").startswith(rules.writes_overlap):
        if counts.cache_write <= left:
            left -= counts.cache_write
        else:
            call.flags.append("cache_exceeds_prompt")
    if counts.input is not None:
        counts.input = left


def _split_writes(call: Call, split: _Lifetimes) -> None:
    counts = call.usage
    if split.ttl_30m_tokens is not None or split.ttl_12h_tokens is not None:
        half_day = long_writes(counts.cache_write, split.ttl_12h_tokens, split.ttl_30m_tokens, call.flags)
        call.lifetime_known = half_day is not None
        if half_day:
            call.count("cache_write_12h", half_day)
    elif split.caching_5m_tokens is not None or split.caching_1h_tokens is not None:
        long, short = split.caching_1h_tokens, split.caching_5m_tokens
        counts.cache_write_1h = long_writes(counts.cache_write, long, short, call.flags)
    else:
        long, short = split.ephemeral_1h_input_tokens, split.ephemeral_5m_input_tokens
        counts.cache_write_1h = long_writes(counts.cache_write, long, short, call.flags)


def _count_media(call: Call, sent: _InputDetails, made: _OutputDetails) -> None:
    cached, fresh_left = sent.cached_tokens_details or _NO_MEDIA, call.usage.input or 0
    for kind, tokens, read in (
        ("audio", sent.audio_tokens, cached.audio_tokens),
        ("image", sent.image_tokens, cached.image_tokens),
        ("video", sent.video_tokens, None),
    ):
        if not tokens:
            continue
        if read is None:  # what the uncached part cannot hold came from the cache
            read = min(max(tokens - fresh_left, 0), call.usage.cache_read or 0)
        if read and kind != "video":
            call.count(f"cache_read_{kind}", read)
        if tokens > read:
            call.count(f"input_{kind}", tokens - read)
            fresh_left = max(fresh_left - (tokens - read), 0)
    if made.audio_tokens:
        call.count("output_audio", made.audio_tokens)
    if made.image_tokens:
        call.count("output_image", made.image_tokens)


CHAT = Dialect(_Chat, _chat)
RESPONSES = Dialect(_Response, _responses)
