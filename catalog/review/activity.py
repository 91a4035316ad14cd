"""The log of decisions and syncs, the sources in detail, and "sync now"."""

from litestar import Response, get, post

from catalog.api.common import Call, caller, service_of
from catalog.options import choices
from catalog.review import safety
from catalog.review.forms import form_of, query_of
from catalog.review.health import source_health
from catalog.review.links import url
from catalog.review.page import redirect, render
from catalog.review.sync_now import sync_of
from catalog.store import activity, sources

PAGE_SIZE = 100


@get("/activity", sync_to_thread=True)
def log(request: Call) -> Response[str]:
    query = query_of(request)
    kinds = choices(query["show"], "kind of activity", ("decisions", "syncs"))
    show = kinds[0] if len(kinds) == 1 else ""
    with service_of(request).database.read() as connection:
        syncs = show == "syncs" if show else None
        events = activity.recent(connection, PAGE_SIZE + 1, query.number("before") or None, syncs)
    older = url("/activity", show=show, before=events[PAGE_SIZE - 1].id) if len(events) > PAGE_SIZE else ""
    return render(
        request, "activity.html", events=events[:PAGE_SIZE], show=show, older=older, syncing=sync_of(request).running
    )


@get("/sources", sync_to_thread=True)
def source_details(request: Call) -> Response[str]:
    service = service_of(request)
    with service.database.read() as connection:
        found = [(one, sources.runs(connection, one.state.name)) for one in source_health(connection, service.settings)]
    return render(request, "sources.html", sources=found, syncing=sync_of(request).running)


@post("/sync", sync_to_thread=True)
def sync_now(request: Call) -> Response[str]:
    started = sync_of(request).start(caller(request))
    back = safety.own_address(form_of(request)["back"], "/activity")
    return redirect(request, back, "The sync has started." if started else "A sync is running already.")


@get("/sync", sync_to_thread=True)
def sync_status(request: Call) -> Response[dict[str, bool]]:
    """The script asks, to tell the reviewer when the sync is done."""
    return Response({"running": sync_of(request).running}, headers=safety.HEADERS)


HANDLERS = [log, source_details, sync_now, sync_status]
