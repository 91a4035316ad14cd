"""Reading a provider's response. Its shape selects the dialect, and the host's rules settle the rest."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from catalog.pricing.errors import BadInput
from catalog.usage.counts import Call, Usage
from catalog.usage.dialects import anthropic, google, openai, others
from catalog.usage.hosts import Rules

Reader = Callable[[dict[str, Any], Rules], Call]

DIALECTS: dict[str, Reader] = {
    "openai-chat": openai.chat,
    "openai-responses": openai.responses,
    "openai-embeddings": openai.chat,
    "anthropic-messages": anthropic.messages,
    "bedrock-converse": others.converse,
    "gemini": google.generate_content,
    "gemini-embeddings": google.generate_content,
    "gemini-interactions": google.interactions,
    "cohere": others.cohere,
    "xai-grpc": openai.chat,
    "xai-media": others.media,
    "openrouter-images": openai.chat,
    "openrouter-rerank": openai.chat,
    "openrouter-transcription": openai.responses,
}
# A field that gives a usage object away, for the shapes that `_recognise` does not try first.
_MARKS: dict[str, Reader] = {
    "inputTokens": others.converse,
    "billed_units": others.cohere,
    "total_input_tokens": google.interactions,
    "completion_tokens": openai.chat,
    "output_tokens": anthropic.messages,
    "total_tokens": openai.chat,
    "cost_in_usd_ticks": others.media,
    "cost": others.media,
}
_BARE = frozenset({"prompt_tokens", "input_tokens", "inputTokens", "promptTokenCount", "total_input_tokens"})


def read_response(response: Any, rules: Rules, dialect: str | None = None) -> Call:
    """Raises `BadInput` where the usage is there but unreadable."""
    if type(response) is not dict:
        response = as_dict(response)
    usage = response.get("usage")
    reader: Reader
    if usage is not None:
        reader = _named(dialect) if dialect else _recognise(usage, response)
    elif (usage := response.get("usageMetadata")) is not None:
        reader = google.generate_content
    elif (usage := response.get("usage_metadata")) is not None:
        reader = google.snake_case_content
    elif isinstance(usage := response.get("meta"), dict) and "billed_units" in usage:
        reader = others.cohere
    else:
        return _without_usage(response)
    try:
        call = reader(response, rules)
    except msgspec.ValidationError as error:
        raise BadInput(f"the response is unreadable: {error}") from None
    call.raw = usage
    if not call.prompt:
        if call.usage.input is not None:
            call.flags.append("zero_prompt")
        elif call.usage.output is not None:
            call.flags.append("count_missing")
    if dialect:
        _check_dialect(dialect, call, response)
    return call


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


def _recognise(usage: Any, response: dict[str, Any]) -> Reader:
    if not isinstance(usage, dict):
        raise BadInput(f"the response is unreadable: its usage is {type(usage).__name__}, not an object")
    if "prompt_tokens" in usage:
        return openai.chat
    if "input_tokens" in usage:
        # The same name holds the whole prompt at OpenAI, and only its uncached part at Anthropic.
        if "input_tokens_details" in usage:
            return anthropic.messages if response.get("type") == "message" else openai.responses
        if "cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage:
            return anthropic.messages
        is_openai = "total_tokens" in usage or "output" in response or "input_token_details" in usage
        return openai.responses if is_openai else anthropic.messages
    for mark, reader in _MARKS.items():
        if mark in usage:
            return reader
    if not usage:
        return others.media
    fields = ", ".join(str(name)[:40] for name in list(usage)[:5])
    raise BadInput(f"the usage object ({fields}) is in no known dialect: give plain counts as `usage` instead")


def _named(dialect: str) -> Reader:
    if reader := DIALECTS.get(dialect.lower()):
        return reader
    raise BadInput(f"{dialect[:40]!r} is not a dialect: leave it out, or give one of {', '.join(DIALECTS)}")


def _check_dialect(dialect: str, call: Call, response: dict[str, Any]) -> None:
    """A dialect that finds half of the counts would give half of the cost."""
    if "usage" in response and (call.usage.input is None or call.usage.output is None):
        fitting = _recognise(response["usage"], response) if response["usage"] else _named(dialect)
        if fitting is not _named(dialect):
            raise BadInput(f"the response is not in the dialect {dialect}: leave `dialect` out")
    else:
        _named(dialect)


def _without_usage(response: dict[str, Any]) -> Call:
    if not _BARE.isdisjoint(response):
        raise BadInput("this is a bare usage object: give the whole response, which also holds its tier and tool calls")
    model = response.get("model") or response.get("modelVersion")
    created = response.get("created") or response.get("created_at")
    return Call(Usage(), 0, [], model[:1000] if isinstance(model, str) else None, created=created)
