"""What handlers share: the service, the caller, paging and answers."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Any, TypeVar

from anyio import to_thread
from litestar import Request, Response
from litestar.params import PathParameter, QueryParameter

from catalog.pricing.errors import BadInput
from catalog.pricing.money import to_json
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.times import moment
from catalog.service import Service
from catalog.store.tokens import Token
from catalog.views import Page

MAX_ID = 2**31 - 1
MAX_BODY = 2**20
T = TypeVar("T")
V = TypeVar("V")

Call = Request[Any, Token | None, Any]
Id = Annotated[int, PathParameter(ge=1, le=MAX_ID)]
Limit = Annotated[int, QueryParameter(ge=1, le=1000)]
Cursor = Annotated[str | None, QueryParameter(description="The `next` of the page before")]
Text = Annotated[str | None, QueryParameter(max_length=300)]
Count = Annotated[int, QueryParameter(ge=0, le=10**15)]


class Json(Response[T]):
    """Writes amounts as plain decimal strings."""

    def render(self, content: Any, media_type: str, enc_hook: Any = None) -> bytes:
        if isinstance(content, bytes | str):
            return super().render(content, media_type)
        return to_json(content)


def service_of(request: Call) -> Service:
    service: Service = request.app.state.service
    return service


def caller(request: Call) -> str:
    """The gate lets a write through only with a reviewer's token."""
    assert request.auth is not None
    return request.auth.name


async def snapshot_at(service: Service, revision: int | None) -> Snapshot:
    """A revision that another replica has just made is fetched at once, not at the next poll."""
    if revision is not None and revision > service.snapshot.revision:
        return await to_thread.run_sync(service.refresh)
    return service.snapshot


async def refuse_unknown_parameters(request: Call) -> None:
    """Ignoring a mistyped `upstream` or `grade` would read, or write, something else than was meant."""
    known = request.route_handler.parsed_fn_signature.parameters.keys() - {"request", "data", *request.path_params}
    if request.scope["path"].startswith("/v1/") and (unknown := set(request.query_params) - known):
        takes = ", ".join(sorted(known)) or "none"
        raise BadInput(f"{min(unknown)[:40]!r} is not a query parameter of this route. It takes: {takes}.")


def optional_moment(text: str | None) -> datetime | None:
    return moment(text) if text else None


def position(cursor: str | None) -> int:
    if not cursor:
        return 0
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise BadInput("cursor must be the `next` of an earlier page")
    return int(cursor)


def page_of(items: Sequence[T], limit: int, cursor: str | None, view: Callable[[T], V]) -> Page[V]:
    start = position(cursor)
    end = start + limit
    return Page([view(item) for item in items[start:end]], len(items), str(end) if end < len(items) else None)


def as_is(item: T) -> T:
    return item
