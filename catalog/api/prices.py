"""Reading prices."""

from typing import Annotated
from urllib.parse import parse_qsl

import msgspec
from anyio import to_thread
from litestar import get
from litestar.params import FromPath, QueryParameter
from msgspec import Meta, Struct

from catalog.api.common import (
    MAX_ID,
    Call,
    Count,
    Cursor,
    Json,
    Limit,
    Text,
    as_is,
    page_of,
    service_of,
    snapshot_at,
)
from catalog.api.gate import Receive, Scope
from catalog.api.openapi import documented
from catalog.pricing import browse
from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.lookup import Answer, entry_named, lookup
from catalog.pricing.meters import METERS, Meter
from catalog.pricing.money import to_json
from catalog.pricing.timeline import Alias, alias_at
from catalog.pricing.times import utcnow
from catalog.service import Service
from catalog.store import dossiers
from catalog.views import EntryView, Page, VersionView, entry_view, history


# A mistyped parameter is refused: ignoring `contxt=300000` would answer with the wrong tier's price.
class PriceQuery(Struct, forbid_unknown_fields=True):
    at: Annotated[str, Meta(description="When the call was made; a bare date is 00:00 UTC. Default: now")] = ""
    context: Annotated[int, Meta(ge=0, description="Prompt tokens, cached ones included")] = 0
    currency: Annotated[str, Meta(description="Convert at the ECB's rate for `at`")] = ""
    service: Annotated[str, Meta(description="standard, batch, flex, priority, …")] = ""
    upstream: Annotated[str, Meta(description="A router's upstream, by its tag")] = ""
    region: Annotated[str, Meta(description="A region with rates of its own")] = ""
    revision: Annotated[int, Meta(ge=0, description="Answer as the catalog did at this revision")] | None = None


_NO_QUERY = PriceQuery()


async def answer(service: Service, scope: Scope, _: Receive) -> bytes:
    host, slash, model = scope["path"].removeprefix("/v1/prices/").partition("/")
    if not slash:
        host, model = "", host
    query = _read(scope["query_string"]) if scope["query_string"] else _NO_QUERY
    snapshot = service.snapshot if query.revision is None else await snapshot_at(service, query.revision)
    try:
        found = lookup(
            snapshot,
            host,
            model,
            at=query.at or None,
            context=query.context,
            currency=query.currency,
            service=query.service,
            upstream=query.upstream,
            region=query.region,
            revision=query.revision,
        )
    except NoPrice:
        service.count(host, model, query.upstream)
        raise
    service.count(found.host, found.model, found.upstream)
    return to_json(found)


def _read(query: bytes) -> PriceQuery:
    try:
        pairs = parse_qsl(query.decode("latin-1"), max_num_fields=20)
        if len(values := dict(pairs)) < len(pairs):
            raise ValueError("a parameter is given twice")
        return msgspec.convert(values, PriceQuery, strict=False)
    except (ValueError, msgspec.ValidationError) as error:
        raise BadInput(f"Bad query: {error}. It takes {', '.join(PriceQuery.__struct_fields__)}.") from None


@get("/v1/prices/{host:str}/{model:path}", operation_class=documented(query=PriceQuery))
async def price(request: Call) -> Json[Answer]:
    """One price. A 404 says why there is none."""
    return Json(await answer(service_of(request), request.scope, request.receive))  # type: ignore[arg-type]


@get("/v1/prices", sync_to_thread=True)
def search(
    request: Call, host: Text = None, q: Text = None, limit: Limit = 100, cursor: Cursor = None
) -> Page[EntryView]:
    """Approved prices whose host, id or name hold every word of `q`."""
    found, now = browse.search(service_of(request).snapshot, host or "", q or ""), utcnow()
    return page_of(found, limit, cursor, lambda entry: entry_view(entry, now))


@get("/v1/history/{host:str}/{model:path}", sync_to_thread=True)
def versions(
    request: Call,
    host: FromPath[str],
    model: FromPath[str],
    upstream: Text = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[VersionView]:
    """Every version, oldest first, with who approved it and on what evidence."""
    service = service_of(request)
    entry = entry_named(service.snapshot, host, model[1:], upstream or "")
    with service.database.read() as connection:
        dossier = dossiers.dossier(connection, entry.key)
    return page_of(history(dossier) if dossier else [], limit, cursor, as_is)


@get("/v1/compare/{model:path}", sync_to_thread=True)
def compare(
    request: Call,
    model: FromPath[str],
    input: Count = 0,
    output: Count = 0,
    cache_read: Count = 0,
    cache_write: Count = 0,
    context: Count = 0,
    currency: Text = None,
    service: Text = None,
    at: Text = None,
) -> browse.Comparison:
    """One model at every host and upstream, cheapest first for a mix of tokens (default: 750,000 in, 250,000 out)."""
    mix = {"input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write}
    snapshot = service_of(request).snapshot
    return browse.compare(
        snapshot, model[1:], mix, at=at or None, currency=currency or "USD", context=context, service=service
    )


class Changes(Struct):
    items: list[browse.Change]
    total: int
    next: str | None
    revision: int  # the `since` for the next time


@get("/v1/changes")
async def changes(
    request: Call, since: Annotated[int, QueryParameter(ge=0, le=MAX_ID)] = 0, limit: Limit = 100, cursor: Cursor = None
) -> Changes:
    """What was added after the revision `since`, oldest first."""
    snapshot = await snapshot_at(service_of(request), since)
    page = page_of(await to_thread.run_sync(browse.changes_since, snapshot, since), limit, cursor, as_is)
    return Changes(page.items, page.total, page.next, snapshot.revision)


@get("/v1/aliases", sync_to_thread=True)
def aliases(request: Call, host: Text = None, limit: Limit = 100, cursor: Cursor = None) -> Page[Alias]:
    """The aliases in force now."""
    now, every = utcnow(), sorted(service_of(request).snapshot.aliases.items())
    found = [
        alias for key, dated in every if (not host or key[0] == host.lower()) and (alias := alias_at(dated, now, None))
    ]
    return page_of(found, limit, cursor, as_is)


@get("/v1/meters")
async def meters(limit: Limit = 100, cursor: Cursor = None) -> Page[Meter]:
    """What can be counted. A rate is the amount for `per` of its meter's `unit`."""
    return page_of(list(METERS.values()), limit, cursor, as_is)


HANDLERS = [price, search, versions, compare, changes, aliases, meters]
