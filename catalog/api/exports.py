"""The approved prices in the formats of other tools."""

from contextlib import suppress
from typing import Annotated

from anyio import to_thread
from litestar import Response, get
from litestar.params import PathParameter, QueryParameter

from catalog.api.common import Call, service_of
from catalog.api.downloads import NOT_MODIFIED, download
from catalog.exports import MEDIA_TYPES
from catalog.exports.build import check_options, export
from catalog.exports.served import era
from catalog.pricing.times import utcnow
from catalog.records import DatabaseDown
from catalog.store import sources


@get("/v1/export/{format:str}", responses=NOT_MODIFIED)
async def exported(
    request: Call,
    format: Annotated[str, PathParameter(description=", ".join(MEDIA_TYPES))],
    passthrough: Annotated[bool, QueryParameter(description="litellm: keep that list's unreviewed prices")] = False,
) -> Response[object]:
    """Every approved price, for LiteLLM, genai-prices or a spreadsheet. A token may be the Basic password."""
    check_options(format, passthrough)
    service = service_of(request)
    snapshot, now = service.snapshot, utcnow()
    overlays = format == "litellm"

    def stamp() -> tuple[object, ...]:
        return snapshot.stamp, era(snapshot, now), _list_stamp(request) if overlays else None

    def build() -> bytes:
        if not overlays:
            return export(format, snapshot, now).body
        with service.database.read() as connection:
            stored = sources.document(connection, "litellm")
        return export(format, snapshot, now, stored, passthrough).body

    name = f"{format}{'+passthrough' if passthrough else ''}"
    return await download(request, name, await to_thread.run_sync(stamp), build, MEDIA_TYPES[format])  # type: ignore[return-value]


def _list_stamp(request: Call) -> object:
    """LiteLLM's list can change without a revision. While the database is down, the last one known stands."""
    service, state = service_of(request), request.app.state
    if service.database_up:
        with suppress(DatabaseDown), service.database.read() as connection:
            found = sources.states(connection, ["litellm"])["litellm"]
            state["litellm_list"] = (found.digest, found.reader)
    return state.get("litellm_list")


HANDLERS = [exported]
