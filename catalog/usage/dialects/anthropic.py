"""Anthropic's Messages. Cache counts lie outside `input_tokens`, and some iterations outside all top-level counts."""

from typing import Annotated

from msgspec import Meta, Struct, field

from catalog.usage.counts import Call, Count, Dialect, Name, Usage, long_writes
from catalog.usage.dialects.extras import Charged, count_tools, reported
from catalog.usage.hosts import Rules

_CUT_OFF = ("max_tokens", "model_context_window_exceeded")
_HIDDEN = ("compaction", "advisor_message")


class _Lifetimes(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = None
    ephemeral_5m_input_tokens: Count = None


class _OutputDetails(Struct, gc=False):
    thinking_tokens: Count = None


class _Iteration(Struct, gc=False):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation: _Lifetimes | None = None
    output_tokens: Count = None
    type: Name = None
    model: Name = None


class _Usage(Charged):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_creation: _Lifetimes | None = None
    output_tokens: Count = None
    output_tokens_details: _OutputDetails | None = None
    service_tier: Name = None
    inference_geo: Name = None
    speed: Name = None
    server_tool_use: dict[str, Count] | None = None
    iterations: Annotated[list[_Iteration], Meta(max_length=1000)] | None = None


class _Message(Struct, gc=False):
    model: Name = None
    usage: _Usage = field(default_factory=_Usage)
    stop_reason: Name = None
    provider: Name = None


def _messages(body: _Message, rules: Rules) -> Call:
    usage = body.usage
    call = _tokens(usage, [])
    call.model, call.provider, call.cut_off = body.model, body.provider, body.stop_reason in _CUT_OFF
    call.service = "fast" if usage.speed == "fast" else usage.service_tier
    if usage.inference_geo not in (None, "global", "not_available"):
        call.region = usage.inference_geo
    if usage.output_tokens is None:
        call.flags.append("count_missing")
    if usage.output_tokens_details:
        call.usage.reasoning = usage.output_tokens_details.thinking_tokens
    if usage.server_tool_use:
        count_tools(call, usage.server_tool_use)
    if usage.cost is not None:
        call.reported = reported(usage, rules, call.flags)
    if usage.iterations and (len(usage.iterations) > 1 or usage.iterations[0].type != "message"):
        _split(call, usage, usage.iterations)
    return call


def _tokens(usage: _Usage | _Iteration, flags: list[str]) -> Call:
    fresh, read, written = usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    counts = Usage(fresh, read, written, None, usage.output_tokens)
    if split := usage.cache_creation:
        long, short = split.ephemeral_1h_input_tokens, split.ephemeral_5m_input_tokens
        if written is None and (long or short):
            written = counts.cache_write = (long or 0) + (short or 0)
        counts.cache_write_1h = long_writes(written, long, short, flags)
    return Call(counts, (fresh or 0) + (read or 0) + (written or 0), flags)


def _split(call: Call, usage: _Usage, iterations: list[_Iteration]) -> None:
    """Each iteration is a prompt of its own, with its own tier. An advisor has its own model too."""
    shown: list[Call] = []
    hidden: list[Call] = []
    for iteration in iterations:
        leg = _tokens(iteration, call.flags)
        if iteration.type == "advisor_message":
            leg.model = iteration.model  # its tokens are another model's, so they stay out of the call's counts
        elif iteration.type == "compaction":
            _add(call.usage, leg.usage)
        (hidden if iteration.type in _HIDDEN else shown).append(leg)
    sums = sum([leg.prompt for leg in shown]), sum([leg.usage.output or 0 for leg in shown])
    if not shown or sums != (call.prompt, usage.output_tokens):
        if shown:
            call.flags.append("iterations_uncertain")
        shown = [_tokens(usage, call.flags)]
    shown[0].more = call.more
    call.legs = shown + hidden


def _add(total: Usage, part: Usage) -> None:
    for name in Usage.__struct_fields__:
        if count := getattr(part, name):
            setattr(total, name, (getattr(total, name) or 0) + count)


MESSAGES = Dialect(_Message, _messages)
