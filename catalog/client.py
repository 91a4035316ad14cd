"""Prices and costs in your own process, from a copy of the catalog that keeps itself fresh.

Importing this must be quick, so what only a download or a warning needs is imported there.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack
from urllib.parse import urlsplit

from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.lookup import Answer, lookup
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.times import When
from catalog.usage import Cost, CostRequest, cost_of

if TYPE_CHECKING:
    import httpx

__all__ = ["BadInput", "Client", "NoPrice", "TokenRefused", "Unreachable"]

_request: Callable[..., CostRequest] = CostRequest  # its types describe JSON, but the calculator takes objects too
_CATCH_UP_EVERY = 1.0  # seconds between downloads for a revision that a caller asks for and we lack


class Unreachable(ConnectionError):
    """The catalog gave no snapshot. The message names the cause."""


class TokenRefused(Unreachable):
    """The catalog wants a token, or another one."""


class Options(TypedDict, total=False):
    """The rarer arguments of `Client.cost`. Naming them all in its signature would slow every call."""

    upstream: str | None
    service: str | None
    region: str | None
    currency: str | None
    revision: int | None
    dialect: str | None
    variant: str | None
    stream: str | bytes | Iterable[Any] | None
    usage: Mapping[str, Any] | None
    labels: Mapping[str, Any] | None


class Client:
    """Safe across threads and after a fork. `price` and `cost` do not wait for the network.

    The constructor downloads the catalog, or uses the copy on disk if the server is down. `revision` pins every
    answer to one revision. `refresh_every` is in seconds; None leaves refreshing to `refresh()`. `cache_dir=False`
    keeps nothing on disk.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        revision: int | None = None,
        refresh_every: float | None = 60,
        cache_dir: str | os.PathLike[str] | bool = True,
        timeout: float = 10,
    ) -> None:
        if refresh_every is not None and not refresh_every > 0:
            raise BadInput("refresh_every is a number of seconds above 0, or None for no background refresh")
        self._server = _Server(url or os.environ.get("CATALOG_URL"), token or os.environ.get("CATALOG_TOKEN"), timeout)
        self._copy = _Copy(self._server.url, cache_dir) if cache_dir else None
        self._pinned, self._refresh_every = revision, refresh_every
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._etag, self._confirmed, self._caught_up = "", 0.0, -_CATCH_UP_EVERY
        self.snapshot = Snapshot()
        self.last_error: Unreachable | None = None  # of the last refresh
        self._start()
        if revision is not None and not 0 <= revision <= self.snapshot.revision:
            raise NoPrice(
                "unknown_revision", f"There is no revision {revision}: the latest is {self.snapshot.revision}."
            )
        self._keep_fresh()
        _clients.add(self)

    def price(
        self,
        host: str,
        model: str,
        *,
        at: When | None = None,
        context: int = 0,
        currency: str | None = None,
        service: str | None = None,
        upstream: str | None = None,
        region: str | None = None,
        revision: int | None = None,
    ) -> Answer:
        """The rates for one model, or `NoPrice` with the reason."""
        if not isinstance(context, int):
            raise BadInput("context is a whole number of tokens")
        revision = self._pinned if revision is None else self._catch_up(revision)
        return lookup(
            self.snapshot,
            host,
            model,
            at=at,
            context=context,
            currency=currency,
            service=service,
            upstream=upstream,
            region=region,
            revision=revision,
        )

    def cost(
        self,
        host: str,
        response: Any = None,
        *,
        at: When | float | None = None,
        model: str | None = None,
        **options: Unpack[Options],
    ) -> Cost:
        """The cost of a `response` (a dict or an SDK's object), of a `stream`, or of plain counts in `usage`.

        `at` and `model` default to the response's own.
        """
        request = _request(host, response, at, model, **options) if options else _request(host, response, at, model)
        request.revision = self._pinned if request.revision is None else self._catch_up(request.revision)
        return cost_of(self.snapshot, request)

    @property
    def revision(self) -> int:
        """The revision that answers come from."""
        return self.snapshot.revision if self._pinned is None else self._pinned

    @property
    def age(self) -> timedelta:
        """How long ago the server last confirmed these prices."""
        return timedelta(seconds=max(time.time() - self._confirmed, 0))

    def refresh(self, revision: int | None = None) -> bool:
        """Ask the server now, for at least `revision`. Returns whether anything changed, or raises `Unreachable`."""
        with self._lock:
            try:
                download = self._server.fetch(self._etag, revision or self._pinned)
            except Unreachable as error:
                self.last_error = error
                raise
            self._confirmed, self.last_error = time.time(), None
            if download is None:
                if self._copy:
                    self._copy.confirm(self._etag)
                return False
            self.snapshot, self._etag, data = download
            if self._copy and data:
                self._copy.write(self._etag, data)
            return True

    def close(self) -> None:
        """Stop refreshing. Answers go on, from the last snapshot."""
        self._closed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> None:
        saved = self._copy.read() if self._copy else None
        if saved:
            self.snapshot, self._etag, self._confirmed = saved
        try:
            self.refresh()
        except Unreachable as error:
            # A copy must not hide a revoked token, nor stand in for a revision that it lacks.
            if not saved or isinstance(error, TokenRefused) or (self._pinned or 0) > self.snapshot.revision:
                raise
            _warn("%s Using the copy on disk, which is %d minutes old.", error, self.age.total_seconds() // 60)

    def _catch_up(self, revision: int) -> int:
        if not isinstance(revision, int):
            raise BadInput("revision is a whole number")
        if revision > self.snapshot.revision and time.monotonic() - self._caught_up >= _CATCH_UP_EVERY:
            self._caught_up = time.monotonic()
            with suppress(Unreachable):  # the answer then says that the revision is unknown
                self.refresh(revision)
        return revision

    def _keep_fresh(self) -> None:
        if self._refresh_every is not None and self._pinned is None and not self._closed.is_set():
            arguments = (weakref.ref(self), self._closed, self._refresh_every)
            threading.Thread(target=_refresh_until_closed, args=arguments, name="catalog-refresh", daemon=True).start()

    def _after_fork(self) -> None:
        """Threads do not survive a fork, and one of them may have held a lock."""
        was_closed = self._closed.is_set()
        self._lock, self._closed = threading.Lock(), threading.Event()
        if was_closed:
            self._closed.set()
        self._keep_fresh()


def _warn(message: str, *values: object) -> None:
    import logging

    logging.getLogger(__name__).warning(message, *values)


def _refresh_until_closed(reference: "weakref.ref[Client]", closed: threading.Event, every: float) -> None:
    while not closed.wait(every) and (client := reference()):
        was_failing = client.last_error is not None
        try:
            client.refresh()
        except Unreachable as error:
            if not was_failing:
                _warn("%s Keeping the prices of revision %d.", error, client.revision)
        del client  # so that a client which nobody uses any more is freed, and this thread ends


_clients: "weakref.WeakSet[Client]" = weakref.WeakSet()


def _revive_clients() -> None:
    for client in _clients:
        client._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_revive_clients)


class _Server:
    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        self.url, self.timeout = (url or "").strip().rstrip("/"), timeout
        try:
            parts = urlsplit(self.url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.netloc or parts.query or parts.fragment:
            raise BadInput("give the catalog's URL, such as http://127.0.0.1:8000, or set CATALOG_URL")
        self.name = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # without a password
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise BadInput("the token holds characters that no token has: copy it again")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def fetch(self, etag: str, revision: int | None) -> tuple[Snapshot, str, bytes] | None:
        """The snapshot, its ETag and the bytes that may be stored; or None if `etag` still holds."""
        import httpx

        try:
            # A connection of its own each time: a pool would be shared with forked processes.
            answer = httpx.get(
                f"{self.url}/v1/snapshot",
                params={"revision": revision} if revision else None,
                headers=self.headers | ({"If-None-Match": etag} if etag else {}),
                timeout=self.timeout,
            )
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unreachable(f"Cannot reach the catalog at {self.name}: {error or type(error).__name__}.") from None
        if answer.status_code == 304 and etag:
            return None
        self._check(answer)
        storable = b"" if "no-store" in answer.headers.get("Cache-Control", "") else answer.content
        try:
            return Snapshot.decode(answer.content), answer.headers.get("ETag", ""), storable
        except BadInput as error:
            raise Unreachable(f"The answer of {self.name} is unusable: {error}.") from None

    def _check(self, answer: "httpx.Response") -> None:
        if answer.status_code in (401, 403):
            problem = "refused the token" if self.headers else "needs a token"
            raise TokenRefused(
                f"The catalog at {self.name} {problem}. "
                "Make one with `catalog token create NAME --role reader`, and pass it or set CATALOG_TOKEN."
            )
        if answer.status_code != 200:
            advice = "" if answer.status_code >= 500 or answer.status_code == 429 else " Check the URL."
            raise Unreachable(f"The catalog at {self.name} answered {answer.status_code} for its snapshot.{advice}")


class _Copy:
    """The last snapshot on disk: its ETag on one line, then its bytes. The file's time is its last confirmation."""

    def __init__(self, url: str, folder: str | os.PathLike[str] | bool) -> None:
        import hashlib

        from platformdirs import user_cache_dir

        if isinstance(folder, bool):
            folder = os.environ.get("CATALOG_CACHE_DIR") or user_cache_dir("model-price-catalog", appauthor=False)
        self.path = Path(folder) / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.snapshot"

    def read(self) -> tuple[Snapshot, str, float] | None:
        try:
            with self.path.open("rb") as file:
                etag, confirmed = file.readline().decode("ascii").strip(), os.fstat(file.fileno()).st_mtime
                return Snapshot.decode(file.read()), etag, confirmed
        except (OSError, ValueError):
            return None  # there is none yet, or a damaged one, which the next download replaces

    def write(self, etag: str, data: bytes) -> None:
        import tempfile

        temporary = None
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, temporary = tempfile.mkstemp(dir=self.path.parent, suffix=".part")  # only its owner can read it
            with os.fdopen(handle, "wb") as file:
                file.writelines([etag.encode(), b"\n", data])
            Path(temporary).replace(self.path)
        except OSError as error:
            _warn("Cannot keep a copy of the catalog in %s: %s", self.path.parent, error)
            if temporary:
                with suppress(OSError):
                    Path(temporary).unlink()

    def confirm(self, etag: str) -> None:
        with suppress(OSError), self.path.open("rb") as file:
            if file.readline().strip() == etag.encode():  # another process may have left an older one
                os.utime(self.path)
