"""Reading a provider's response. Its shape selects the dialect, and the host's rules settle the rest."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec import convert

from catalog.pricing.errors import BadInput
from catalog.usage.counts import Call, Dialect, Usage
from catalog.usage.dialects import anthropic, google, openai, others
from catalog.usage.hosts import Rules

DIALECTS: dict[str, Dialect] = {
    "openai-chat": openai.CHAT,
    "openai-responses": openai.RESPONSES,
    "openai-embeddings": openai.CHAT,
    "anthropic-messages": anthropic.MESSAGES,
    "bedrock-converse": others.CONVERSE,
    "gemini": google.GENERATE_CONTENT,
    "gemini-embeddings": google.GENERATE_CONTENT,
    "gemini-interactions": google.INTERACTIONS,
    "cohere": others.COHERE,
    "xai-grpc": openai.CHAT,
    "xai-media": others.MEDIA,
    "openrouter-images": openai.CHAT,
    "openrouter-rerank": openai.CHAT,
    "openrouter-transcription": openai.RESPONSES,
}
# A field that gives a usage object away, for the shapes that `_recognise` does not try first.
_MARKS: dict[str, Dialect] = {
    "inputTokens": others.CONVERSE,
    "billed_units": others.COHERE,
    "total_input_tokens": google.INTERACTIONS,
    "completion_tokens": openai.CHAT,
    "output_tokens": anthropic.MESSAGES,
    "total_tokens": openai.CHAT,
    "cost_in_usd_ticks": others.MEDIA,
    "cost": others.MEDIA,
}
_BARE = frozenset({"prompt_tokens", "input_tokens", "inputTokens", "promptTokenCount", "total_input_tokens"})


def read_response(response: Any, rules: Rules, name: str | None = None) -> Call:
    """`name` is a dialect's. Raises `BadInput` where the usage is there but unreadable."""
    if type(response) is not dict:
        response = as_dict(response)
    if (usage := response.get("usage")) is not None:
        dialect = _named(name) if name else _recognise(usage, response)
    elif (usage := response.get("usageMetadata")) is not None:
        dialect = google.GENERATE_CONTENT
    elif (usage := response.get("usage_metadata")) is not None:
        dialect, response = google.GENERATE_CONTENT, google.camel_case(response)
    elif isinstance(usage := response.get("meta"), dict) and "billed_units" in usage:
        dialect = others.COHERE
    else:
        return _without_usage(response)
    try:
        body: Any = convert(response, dialect.shape)
    except ValueError:
        body = _convert_leniently(response, dialect)
    call = dialect.read(body, rules)
    call.raw, counts = usage, call.usage
    if counts.reasoning and counts.reasoning > (counts.output or 0):
        counts.reasoning = None
        call.flags.append("reasoning_exceeds_output")
    if not call.prompt:
        if counts.input is not None:
            call.flags.append("zero_prompt")
        elif counts.output is not None:
            call.flags.append("count_missing")
    if name:
        _check_dialect(name, call, response)
    return call


def _convert_leniently(response: dict[str, Any], dialect: Dialect) -> Any:
    """Some hosts and SDKs write a count as 12.0 or "12"."""
    try:
        return convert(_whole_numbers(response, 8), dialect.shape, strict=False)
    except ValueError as error:
        raise BadInput(f"the response is unreadable: {error}") from None


def _whole_numbers(value: Any, depth: int) -> Any:
    """JSON's 12.0 arrives as a Decimal, which msgspec does not take for an integer as it does a float."""
    if depth and isinstance(value, dict):
        return {key: _whole_numbers(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list):
        return [_whole_numbers(item, depth - 1) for item in value]
    if isinstance(value, Decimal) and value.is_finite() and value.adjusted() < 15 and value == int(value):
        return int(value)
    return value


def as_dict(response: Any) -> dict[str, Any]:
    """An official SDK's object, as the JSON that it was made from."""
    if isinstance(response, Mapping):
        return dict(response)
    if hasattr(response, "model_dump"):
        return dict(response.model_dump(by_alias=True, warnings=False))
    if hasattr(message := getattr(response, "proto", response), "DESCRIPTOR"):
        from importlib import import_module  # whoever has such an object has protobuf

        to_dict = import_module("google.protobuf.json_format").MessageToDict
        return dict(to_dict(message, preserving_proto_field_name=True))
    raise BadInput(f"a response is a JSON object or an SDK's response object, not {type(response).__name__}")


def _recognise(usage: Any, response: dict[str, Any]) -> Dialect:
    if not isinstance(usage, dict):
        raise BadInput(f"the response is unreadable: its usage is {type(usage).__name__}, not an object")
    if "prompt_tokens" in usage:
        return openai.CHAT
    if "input_tokens" in usage:
        # The same name holds the whole prompt at OpenAI, and only its uncached part at Anthropic.
        if "input_tokens_details" in usage:
            return anthropic.MESSAGES if response.get("type") == "message" else openai.RESPONSES
        if "cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage:
            return anthropic.MESSAGES
        is_openai = "total_tokens" in usage or "output" in response or "input_token_details" in usage
        return openai.RESPONSES if is_openai else anthropic.MESSAGES
    for mark, dialect in _MARKS.items():
        if mark in usage:
            return dialect
    if not usage:
        return others.MEDIA
    fields = ", ".join(str(name)[:40] for name in list(usage)[:5])
    raise BadInput(f"the usage object ({fields}) is in no known dialect: give plain counts as `usage` instead")


def _named(name: str) -> Dialect:
    if dialect := DIALECTS.get(name.lower()):
        return dialect
    raise BadInput(f"{name[:40]!r} is not a dialect: leave it out, or give one of {', '.join(DIALECTS)}")


def _check_dialect(name: str, call: Call, response: dict[str, Any]) -> None:
    """A dialect that finds half of the counts would give half of the cost."""
    named, usage = _named(name), response.get("usage")
    if usage and None in (call.usage.input, call.usage.output) and _recognise(usage, response) is not named:
        raise BadInput(f"the response is not in the dialect {name}: leave `dialect` out")


def _without_usage(response: dict[str, Any]) -> Call:
    if not _BARE.isdisjoint(response):
        raise BadInput("this is a bare usage object: give the whole response, which also holds its tier and tool calls")
    model = response.get("model") or response.get("modelVersion")
    created = response.get("created") or response.get("created_at")
    return Call(Usage(), 0, [], model[:1000] if isinstance(model, str) else None, created=created)
