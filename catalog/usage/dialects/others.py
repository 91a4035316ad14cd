"""Bedrock's Converse, Cohere, and xAI's images and videos."""

from typing import Any

from msgspec import Struct, field

from catalog.usage.counts import Call, Count, Dialect, Name, Usage, long_writes
from catalog.usage.dialects.extras import Charged, reported
from catalog.usage.hosts import Rules


class _Write(Struct, gc=False, rename="camel"):
    ttl: Name = None
    input_tokens: Count = None


class _ConverseUsage(Struct, gc=False, rename="camel"):
    input_tokens: Count = None
    output_tokens: Count = None
    total_tokens: Count = None
    cache_read_input_tokens: Count = None
    cache_write_input_tokens: Count = None
    cache_details: list[_Write] | None = None
    server_tool_usage: dict[str, Any] | None = None


class _Tier(Struct, gc=False):
    type: Name = None


class _Converse(Struct, gc=False, rename="camel"):
    usage: _ConverseUsage = field(default_factory=_ConverseUsage)
    stop_reason: Name = None
    service_tier: _Tier | None = None


def _converse(body: _Converse, rules: Rules) -> Call:
    """Cache counts lie outside `inputTokens`."""
    usage = body.usage
    fresh, read, written = usage.input_tokens, usage.cache_read_input_tokens, usage.cache_write_input_tokens
    prompt, flags = (fresh or 0) + (read or 0) + (written or 0), []
    counts = Usage(fresh, read, written, None, usage.output_tokens)
    if usage.output_tokens is None:
        flags.append("count_missing")
    elif usage.total_tokens is not None and usage.total_tokens != prompt + usage.output_tokens:
        flags.append("total_mismatch")
    if usage.cache_details:
        long = sum([write.input_tokens or 0 for write in usage.cache_details if write.ttl == "1h"])
        short = sum([write.input_tokens or 0 for write in usage.cache_details]) - long
        counts.cache_write_1h = long_writes(written, long, short, flags)
    if usage.server_tool_usage and any(usage.server_tool_usage.values()):
        flags.append("tool_fees_unknown")
    cut_off = body.stop_reason in ("max_tokens", "model_context_window_exceeded")
    return Call(counts, prompt, flags, None, body.service_tier.type if body.service_tier else None, cut_off)


class _Units(Struct, gc=False):
    input_tokens: Count = None
    output_tokens: Count = None
    reasoning_tokens: Count = None
    image_tokens: Count = None
    images: Count = None
    search_units: Count = None


class _CohereUsage(Struct, gc=False):
    billed_units: _Units | None = None
    tokens: _Units | None = None


class _Cohere(Struct, gc=False):
    usage: _CohereUsage | None = None
    meta: _CohereUsage | None = None
    finish_reason: Name = None


def _cohere(body: _Cohere, rules: Rules) -> Call:
    """Only `billed_units` are charged: `tokens` also counts Cohere's own preamble."""
    usage = body.usage or body.meta or _CohereUsage()
    billed, seen = usage.billed_units or _Units(), usage.tokens or _Units()
    prompt = (billed.input_tokens or 0) + billed.image_tokens if billed.image_tokens else billed.input_tokens
    counts = Usage(prompt, None, None, None, billed.output_tokens, seen.reasoning_tokens)
    call = Call(counts, prompt or 0, [], None, None, body.finish_reason == "MAX_TOKENS")
    if billed.image_tokens:
        call.count("input_image", billed.image_tokens)
    elif billed.images:
        call.count("images_in", billed.images)
    if billed.search_units:
        call.count("query", billed.search_units)
    if seen.image_tokens:
        call.flags.append("media_billing_uncertain")
    return call


class _Media(Struct, gc=False):
    model: Name = None
    usage: Charged = field(default_factory=Charged)
    data: list[Any] | None = None


def _media(body: _Media, rules: Rules) -> Call:
    """No tokens: a charge, and perhaps the images themselves."""
    call = Call(Usage(), 0, [], body.model)
    call.reported = reported(body.usage, rules, call.flags)
    if body.data:
        call.count("images_out", len(body.data))
    return call


CONVERSE = Dialect(_Converse, _converse)
COHERE = Dialect(_Cohere, _cohere)
MEDIA = Dialect(_Media, _media)
