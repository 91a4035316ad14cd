"""Costs of calls."""

import io
from collections.abc import Iterator
from typing import Annotated

import msgspec
from anyio import to_thread
from litestar import Response, post
from litestar.params import QueryParameter
from litestar.response import Stream

from catalog.api.common import Call, service_of, snapshot_at
from catalog.api.gate import Receive, Scope
from catalog.api.openapi import documented, inline_schema
from catalog.api.problems import TooLarge
from catalog.pricing.errors import BadInput
from catalog.pricing.money import to_json
from catalog.pricing.price import currency_code
from catalog.service import Service
from catalog.usage import Cost, CostRequest, cost_of, decode_request
from catalog.usage.log import Record, as_json_lines, records
from catalog.usage.request import MAX_BYTES

JSON_LINES = "application/x-ndjson"
MAX_BATCH_BYTES, MAX_BATCH_LINES = 128 * 2**20, 200_000
_QUICK = 2**16  # a smaller body is priced sooner than a thread could take it over


async def answer(service: Service, scope: Scope, receive: Receive) -> bytes:
    """`POST /v1/cost`, which the gate calls itself. Whatever it raises becomes a problem document."""
    if scope["query_string"]:
        raise BadInput("This route takes no query parameter: give `currency`, `at` and the others in the body.")
    body = await _read(receive, MAX_BYTES, "Leave out the response's content: only its usage is read.")
    quick = len(body) < _QUICK
    request = decode_request(body) if quick else await to_thread.run_sync(decode_request, body)
    snapshot = service.snapshot if request.revision is None else await snapshot_at(service, request.revision)
    found = cost_of(snapshot, request) if quick else await to_thread.run_sync(cost_of, snapshot, request)
    if found.model:
        service.count(found.host, found.model, found.upstream)
    return to_json(found)


@post(
    "/v1/cost",
    status_code=200,
    operation_class=documented(body={"application/json": inline_schema(CostRequest) | {"additionalProperties": False}}),
)
async def cost(request: Call) -> Response[Cost]:
    """The cost of one call, from the provider's `response`, its event `stream`, or plain counts in `usage`."""
    return Response(await answer(service_of(request), dict(request.scope), request.receive))  # type: ignore[arg-type]


@post(
    "/v1/cost/batch",
    status_code=200,
    media_type=JSON_LINES,
    operation_class=documented(body={JSON_LINES: msgspec.json.schema(str)}),
)
async def batch(request: Call, currency: Annotated[str | None, QueryParameter(max_length=20)] = None) -> Stream:
    """JSON Lines of `/v1/cost` bodies in; one record for each out, in order. A bad line gives an error record."""
    code = currency_code(currency) if currency else None
    if request.headers.get("content-encoding", "identity") != "identity":
        raise BadInput("send the lines uncompressed, or give the compressed file to `catalog cost`")
    advice = "Send it in parts, or use `catalog cost`, which has no such limit."
    body = await _read(request.receive, MAX_BATCH_BYTES, advice, MAX_BATCH_LINES)
    # Litestar takes each step of a plain iterator in a thread, so other requests are answered in between.
    service = service_of(request)
    found = _counted(service, records(service.snapshot, io.BytesIO(body), code))
    return Stream(as_json_lines(found, together=1024), media_type=JSON_LINES)


def _counted(service: Service, found: Iterator[Record]) -> Iterator[Record]:
    """A batch counts as one lookup of each of its models."""
    seen = set()
    for record in found:
        if type(record) is Cost and record.model and (key := (record.host, record.model, record.upstream)) not in seen:
            seen.add(key)
            service.count(*key)
        yield record


async def _read(receive: Receive, limit: int, advice: str, max_lines: int = 0) -> bytes:
    parts, size, lines = [], 0, 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise BadInput("the connection was closed before the body was complete")
        parts.append(part := message.get("body", b""))
        if (size := size + len(part)) > limit:
            raise TooLarge(f"The body is larger than {limit // 2**20} MiB. {advice}")
        if max_lines and (lines := lines + _line_ends(part)) > max_lines:
            raise TooLarge(f"The body has over {max_lines:,} lines. {advice}")
        if not message.get("more_body"):
            return b"".join(parts)


def _line_ends(part: bytes) -> int:
    return max(part.count(b"\n"), part.count(b"\r") if b"\r" in part else 0)


HANDLERS = [cost, batch]
