"""The whole catalog in one answer, with an ETag and gzip."""

import gzip
import hashlib
import threading
from collections.abc import Callable, Hashable
from typing import Annotated

from anyio import to_thread
from litestar import Response, get
from litestar.openapi import ResponseSpec
from litestar.params import QueryParameter
from msgspec import Struct

from catalog.api.common import MAX_ID, Call, service_of, snapshot_at
from catalog.api.openapi import PROBLEMS

NOT_MODIFIED = {304: ResponseSpec(None, description="The ETag still holds"), **PROBLEMS}


class _Built(Struct):
    stamp: Hashable
    etag: str
    gzipped: bytes


class Downloads:
    """Keeps the latest of each download, compressed. One is built at a time, however many callers wait for it."""

    def __init__(self) -> None:
        self._built: dict[str, _Built] = {}
        self._building = threading.Lock()

    def get(self, name: str, stamp: Hashable, build: Callable[[], bytes]) -> _Built:
        if (built := self._built.get(name)) and built.stamp == stamp:
            return built
        with self._building:
            built = self._built.get(name)
            if built is None or built.stamp != stamp:
                body = build()
                etag = f'W/"{hashlib.sha256(body).hexdigest()[:32]}"'
                built = self._built[name] = _Built(stamp, etag, gzip.compress(body, 4, mtime=0))
            return built


async def download(
    request: Call, name: str, stamp: Hashable, build: Callable[[], bytes], media_type: str = "application/json"
) -> Response[bytes]:
    """`build` runs in a thread, and only when `stamp` differs from the last one for `name`."""
    built = await to_thread.run_sync(request.app.state.downloads.get, name, stamp, build)
    # A demo's samples must not outlive it in a client's copy on disk.
    cache = "no-store" if service_of(request).settings.demo else "private, no-cache"
    headers = {"etag": built.etag, "vary": "accept-encoding", "cache-control": cache}
    if built.etag.removeprefix("W/") in request.headers.get("if-none-match", ""):
        return Response(b"", status_code=304, headers=headers, media_type=media_type)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(built.gzipped, headers=headers | {"content-encoding": "gzip"}, media_type=media_type)
    return Response(await to_thread.run_sync(gzip.decompress, built.gzipped), headers=headers, media_type=media_type)


@get("/v1/snapshot", responses=NOT_MODIFIED)
async def snapshot(
    request: Call, revision: Annotated[int | None, QueryParameter(ge=0, le=MAX_ID)] = None
) -> Response[dict[str, object]]:
    """Every version at every revision, for `catalog.Client`. With `revision`, one that is at least that new."""
    current = await snapshot_at(service_of(request), revision)
    return await download(request, "snapshot", current.stamp, current.encode)  # type: ignore[return-value]


HANDLERS = [snapshot]
