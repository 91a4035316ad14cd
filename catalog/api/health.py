"""Liveness, sources and metrics."""

from datetime import datetime

from litestar import Response, get
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from catalog import registry
from catalog.api import metrics
from catalog.api.common import Call, Cursor, Limit, as_is, page_of, service_of
from catalog.records import Report
from catalog.store import sources
from catalog.views import Page


class Health(Struct):
    status: str


class SourceView(Struct):
    name: str
    enabled: bool
    last_attempt: datetime | None
    last_success: datetime | None
    last_change: datetime | None
    error: str | None
    entries: int
    report: Report
    runs: list[sources.Run]


@get("/healthz", security=[{}])
async def healthz() -> Health:
    """The process answers. It says nothing of the database or of freshness: a restart would mend neither."""
    return Health("ok")


@get("/v1/sources", sync_to_thread=True)
def source_list(request: Call, limit: Limit = 100, cursor: Cursor = None) -> Page[SourceView]:
    """Each source's health, its last ten runs, and what its last document held that could not be used."""
    service = service_of(request)
    enabled = registry.enabled(service.settings.sources)
    with service.database.read() as connection:
        views = [
            SourceView(
                state.name,
                state.name in enabled,
                state.last_attempt,
                state.last_success,
                state.last_change,
                state.error or None,
                state.entries,
                state.report,
                sources.runs(connection, state.name),
            )
            for state in sources.states(connection, including=enabled).values()
        ]
    return page_of(views, limit, cursor, as_is)


@get("/metrics", media_type="text/plain", sync_to_thread=True)
def prometheus(request: Call) -> Response[str]:
    return Response(metrics.render(service_of(request)).decode(), headers={"content-type": CONTENT_TYPE_PLAIN_0_0_4})


HANDLERS = [healthz, source_list, prometheus]
