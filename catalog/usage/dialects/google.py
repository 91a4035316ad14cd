"""Gemini's two shapes. Thoughts lie outside the output count, and tool-use tokens outside the prompt count."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from catalog.usage.counts import Call, Count, Dialect, Name, Usage
from catalog.usage.dialects.extras import count_tools
from catalog.usage.hosts import Rules

_MEDIA = {"AUDIO": "audio", "IMAGE": "image", "VIDEO": "video", "audio": "audio", "image": "image", "video": "video"}
_SERVICES = {
    "ON_DEMAND": "standard",
    "ON_DEMAND_FLEX": "flex",
    "ON_DEMAND_PRIORITY": "priority",
    "TRAFFIC_TYPE_UNSPECIFIED": None,
    "unspecified": None,
}


class _Share(Struct, gc=False):
    modality: Name = None
    tokens: Count = field(default=None, name="tokenCount")


class _Usage(Struct, gc=False):
    prompt: Count = field(default=None, name="promptTokenCount")
    output: Count = field(default=None, name="candidatesTokenCount")
    total: Count = field(default=None, name="totalTokenCount")
    sent: list[_Share] | None = field(default=None, name="promptTokensDetails")
    thoughts: Count = field(default=None, name="thoughtsTokenCount")
    made: list[_Share] | None = field(default=None, name="candidatesTokensDetails")
    service: Name = field(default=None, name="serviceTier")
    traffic: Name = field(default=None, name="trafficType")
    tool_use: Count = field(default=None, name="toolUsePromptTokenCount")
    cached: Count = field(default=None, name="cachedContentTokenCount")
    read: list[_Share] | None = field(default=None, name="cacheTokensDetails")
    embedded: list[_Share] | None = field(default=None, name="promptTokenDetails")


class _Grounding(Struct, gc=False, rename="camel"):
    web_search_queries: list[Any] | None = None


class _Candidate(Struct, gc=False, rename="camel"):
    finish_reason: Name = None
    grounding_metadata: _Grounding | None = None


class _Content(Struct, gc=False, rename="camel"):
    model_version: Name = None
    usage_metadata: _Usage = field(default_factory=_Usage)
    candidates: list[_Candidate] | None = None
    create_time: Any = None


def _generate_content(body: _Content, rules: Rules) -> Call:
    usage = body.usage_metadata
    call = _call(usage, usage.sent or usage.embedded, body.model_version, body.create_time)
    if tier := usage.traffic or usage.service:
        call.service = _SERVICES.get(tier, tier)
    searches = 0
    for candidate in body.candidates or ():
        if candidate.finish_reason == "MAX_TOKENS":
            call.cut_off = True
        if candidate.grounding_metadata and (queries := candidate.grounding_metadata.web_search_queries):
            searches += len(queries) - queries.count("")
    if searches:
        _count_searches(call, searches, rules)
        if usage.tool_use:
            call.flags.append("search_tokens_uncertain")
    return call


def camel_case(value: Any, depth: int = 4) -> Any:
    """Google's Python SDK dumps a response with snake_case keys by default."""
    if depth and isinstance(value, list):
        return [camel_case(item, depth) if isinstance(item, dict) else item for item in value]
    if depth and isinstance(value, dict):
        words = ((str(key).split("_"), item) for key, item in value.items())
        return {first + "".join(map(str.title, rest)): camel_case(item, depth - 1) for (first, *rest), item in words}
    return value


class _InteractionShare(Struct, gc=False):
    modality: Name = None
    tokens: Count = None


class _ToolCount(Struct, gc=False):
    type: Name = None
    count: Count = None


class _InteractionUsage(Struct, gc=False):
    total: Count = field(default=None, name="total_tokens")
    prompt: Count = field(default=None, name="total_input_tokens")
    sent: list[_InteractionShare] | None = field(default=None, name="input_tokens_by_modality")
    cached: Count = field(default=None, name="total_cached_tokens")
    read: list[_InteractionShare] | None = field(default=None, name="cached_tokens_by_modality")
    output: Count = field(default=None, name="total_output_tokens")
    made: list[_InteractionShare] | None = field(default=None, name="output_tokens_by_modality")
    tool_use: Count = field(default=None, name="total_tool_use_tokens")
    thoughts: Count = field(default=None, name="total_thought_tokens")
    grounding_tool_count: list[_ToolCount] | None = None


class _Interaction(Struct, gc=False):
    model: Name = None
    usage: _InteractionUsage = field(default_factory=_InteractionUsage)
    service_tier: Name = None
    status: Name = None
    created: Any = None


def _interactions(body: _Interaction, rules: Rules) -> Call:
    call = _call(body.usage, body.usage.sent, body.model, body.created)
    call.service, call.cut_off = body.service_tier, body.status == "incomplete"
    tools = {tool.type or "": tool.count for tool in body.usage.grounding_tool_count or ()}
    if searches := tools.pop("google_search", None):
        _count_searches(call, searches, rules)
    count_tools(call, tools)
    if body.usage.tool_use:  # this shape does not always say which tool they belong to
        call.flags.append("search_tokens_uncertain")
    return call


_Shares = Sequence[_Share | _InteractionShare] | None


def _call(usage: _Usage | _InteractionUsage, sent: _Shares, model: str | None, created: Any) -> Call:
    prompt, cached, output, flags = usage.prompt, usage.cached, usage.output, []
    if usage.tool_use:
        prompt = (prompt or 0) + usage.tool_use
    if usage.thoughts or usage.total is not None:  # Gemini leaves out counts of zero
        output = (output or 0) + (usage.thoughts or 0)
        if usage.total is not None and usage.total != (prompt or 0) + output:
            flags.append("total_mismatch")
    if cached and cached > (prompt or 0):
        cached = None
        flags.append("cache_exceeds_prompt")
    counts = Usage(prompt - cached if prompt and cached else prompt, cached, None, None, output, usage.thoughts)
    call = Call(counts, prompt or 0, flags, model and model.removeprefix("models/"), None, False, created)
    if sent:
        listed = 0
        for share in sent:
            if share.tokens:
                listed += share.tokens
                if share.modality in _MEDIA:
                    _count_sent(call, _MEDIA[share.modality], share.tokens, usage.read if cached else None)
        if listed != usage.prompt:
            flags.append("modalities_incomplete")
    for share in usage.made or ():
        if share.tokens and share.modality in _MEDIA:
            call.count(f"output_{_MEDIA[share.modality]}", share.tokens)
    return call


def _count_sent(call: Call, kind: str, tokens: int, cache: _Shares) -> None:
    read = sum([share.tokens or 0 for share in cache if _MEDIA.get(share.modality or "") == kind]) if cache else 0
    if read and kind != "video":  # cached video has no meter of its own
        call.count(f"cache_read_{kind}", read)
    if tokens > read:
        call.count(f"input_{kind}", tokens - read)


def _count_searches(call: Call, queries: int, rules: Rules) -> None:
    call.count("web_search", 1 if (call.model or "").startswith(rules.search_per_prompt) else queries)


GENERATE_CONTENT = Dialect(_Content, _generate_content)
INTERACTIONS = Dialect(_Interaction, _interactions)
