"""From a stream's events to the response that they amount to. Counts are never added: later ones replace earlier."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import msgspec

from catalog.pricing.errors import BadInput
from catalog.usage.dialects import as_dict
from catalog.usage.dialects.google import camel_case

Json = dict[str, Any]

_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_LINE_END = re.compile("\r\n|\r|\n")  # `splitlines` would also split at characters that JSON text may hold
_DONE: Json = {"type": "[DONE]"}
_TERMINAL = ("response.completed", "response.incomplete", "response.failed", "response.done")
_USAGE = ("usage", "usageMetadata")
_KEPT = ("model", "provider", "service_tier", "created", "usage_breakdown", "modelVersion", "createTime", "stopReason")


def assemble(stream: str | bytes | Iterable[Any]) -> Json:
    """Server-sent events, JSON Lines or a JSON array, or the events themselves. Without a final usage, it has none."""
    if isinstance(stream, bytes):
        stream = stream.decode(errors="replace")
    whole = _Response()
    try:
        for event in _parse(stream) if isinstance(stream, str) else map(as_dict, stream):
            whole.take(event)
    except (AttributeError, TypeError, KeyError):
        raise BadInput("the stream is unreadable: one of its events has a shape that no provider sends") from None
    if whole.candidates:
        whole.body["candidates"] = list(whole.candidates.values())
    return whole.body if whole.final else {key: value for key, value in whole.body.items() if key not in _USAGE}


class _Response:
    def __init__(self) -> None:
        self.body: Json = {}
        self.final = False  # whether the usage in `body` is the last word
        self.finished = False  # whether the model has stopped
        self.candidates: dict[int, Json] = {}

    def take(self, event: Json) -> None:
        kind = event.get("type") or event.get("event_type")
        if event is _DONE:
            self.final = self.final or "choices" in self.body
        elif kind is None:
            self._chunk(event["data"] if event.keys() == {"data"} else event)  # Mistral's SDK wraps its chunks
        elif kind == "message_start":
            self.body = {**event["message"]}
        elif kind == "message_delta":
            self.body["stop_reason"] = (event.get("delta") or {}).get("stop_reason")
            if usage := event.get("usage"):
                self.body["usage"] = {**(self.body.get("usage") or {}), **_stated(usage)}
                self.final = True
        elif kind == "message-end":
            self.body, self.final = {**event["delta"]}, True
        elif kind.startswith("response.") and event.get("response"):
            self.body, self.final = {**event["response"]}, kind in _TERMINAL
        elif kind.startswith("interaction.") and event.get("interaction"):
            self.body |= _stated(event["interaction"])
            self.final = kind.startswith("interaction.complete")

    def _chunk(self, chunk: Json) -> None:
        """OpenAI's chat, Gemini and Bedrock, whose events have no type."""
        if "usage_metadata" in chunk:
            chunk = camel_case(chunk)
        chunk = {**chunk, **(chunk.get("messageStop") or {})}
        if "usage" in (metadata := chunk.get("metadata") or {}):
            chunk = metadata
        self.body |= {key: chunk[key] for key in (*_KEPT, "serviceTier") if chunk.get(key)}
        choices = chunk.get("choices")
        if choices is not None:
            stopped = [{"finish_reason": c["finish_reason"]} for c in choices if c.get("finish_reason")]
            self.body.setdefault("choices", []).extend(stopped)
            self.finished = self.finished or bool(stopped)
        if usage := chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"):
            # Some hosts repeat a running total on every chunk, which is not final before the model stops.
            self.body["usage"], self.final = usage, self.finished or not choices
        if usage := chunk.get("usageMetadata"):
            self.body["usageMetadata"] = usage
        for position, candidate in enumerate(chunk.get("candidates") or ()):
            known = self.candidates.setdefault(candidate.get("index") or position, {})
            known |= {key: candidate[key] for key in ("finishReason", "groundingMetadata") if candidate.get(key)}
            self.final = self.final or "finishReason" in known
        if (chunk.get("promptFeedback") or {}).get("blockReason"):
            self.final = True


def _stated(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _parse(text: str) -> Iterator[Json]:
    text = text.removeprefix("\ufeff").strip()
    payloads = [text] if text.startswith("[") else list(_payloads(text))
    if text and not payloads:
        raise BadInput("the stream holds no event: give its text as it was received, with its `data:` lines")
    for number, payload in enumerate(payloads, 1):
        try:
            event = _DONE if payload == "[DONE]" else _decode(payload)
        except (msgspec.DecodeError, RecursionError, UnicodeError, ArithmeticError):
            if number == len(payloads):
                return  # the connection broke in the middle of an event
            raise BadInput(f"the stream is unreadable: its event {number} is not JSON") from None
        yield from event if isinstance(event, list) else [event]


def _payloads(text: str) -> Iterator[str]:
    """Each event's data. It may span several `data:` lines; a line that opens an object starts the next event."""
    data: list[str] = []
    for line in _LINE_END.split(text):
        is_data = line.startswith(("data:", "{"))
        value = line.removeprefix("data:").removeprefix(" ").rstrip()
        if data and (not line or (is_data and data[-1].endswith("}") and value.startswith(("{", "[DONE]")))):
            yield "\n".join(data)
            data = []
        if is_data and value:
            data.append(value)
    if data:
        yield "\n".join(data)
