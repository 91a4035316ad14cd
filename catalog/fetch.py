"""Downloading one source within limits of time and size. No error names a key, a password or a query string."""

import asyncio
import logging
import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import httpx
from msgspec import Struct
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from catalog.pricing.feed import FeedError, Request, Source
from catalog.pricing.times import moment, utcnow

MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": "model-price-catalog", "Accept-Encoding": "gzip"}
_PASSING = frozenset({408, 425, 429, 500, 502, 503, 504})

# These log every URL in full, and headers that they refuse. Either may hold a secret.
logging.getLogger("httpx").setLevel(logging.WARNING)
logging.getLogger("httpcore").setLevel(logging.WARNING)


class Limits(Struct, frozen=True):
    """Times are in seconds. `deadline` and `max_bytes` are for all of a source's requests together."""

    deadline: float = 300
    max_bytes: int = 64 * 2**20  # after decompression
    connect_timeout: float = 5
    read_timeout: float = 30  # the longest silence
    attempts: int = 3
    backoff: float = 0.5  # before the second attempt; it doubles from there
    max_retry_after: float = 60


class Fetched(Struct, frozen=True):
    body: bytes | None  # None: unchanged since the ETag that was given
    etag: str


def fetch(source: Source, request: Request, etag: str = "", limits: Limits = Limits()) -> Fetched:  # noqa: B008
    """Run the source's own fetch. Raises only `FeedError`."""
    try:
        with _event_loop() as loop:
            session = _Session(loop, etag, limits)
            try:
                body = source.fetch(session, request)
            finally:
                asyncio.run_coroutine_threadsafe(session.client.aclose(), loop).result()
        if session.exhausted:  # the source carried on, as it may when one of many requests fails
            raise session.exhausted
    except _Unchanged:
        return Fetched(None, etag)
    except FeedError as error:
        message = str(error).replace(request.key, "***") if request.key else str(error)
        raise FeedError(" ".join(message.split())) from None
    except Exception as error:  # a plug-in's own mistake, or a bad proxy setting; its text could quote a secret
        raise FeedError(f"fetching failed with {type(error).__name__}") from None
    # An ETag vouches for one document, so it says nothing about a feed that took several.
    is_usable = session.requests == 1 and not (request.key and request.key in session.new_etag)
    return Fetched(body, session.new_etag if is_usable else "")


class _Unchanged(Exception):
    pass


class _Passing(FeedError):
    """A failure that another attempt may not meet."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


@contextmanager
def _event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """Requests run on a loop of their own, because only a task can be stopped in the middle of a slow header."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="fetch", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        asyncio.run_coroutine_threadsafe(loop.shutdown_asyncgens(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Session:
    """The `Http` that a source is given. Its state changes only on the loop's thread."""

    def __init__(self, loop: asyncio.AbstractEventLoop, etag: str, limits: Limits) -> None:
        self.loop, self.etag, self.limits = loop, etag, limits
        self.ends = time.monotonic() + limits.deadline
        self.room = limits.max_bytes
        self.requests = 0
        self.new_etag = ""
        self.exhausted: FeedError | None = None
        timeout = httpx.Timeout(limits.read_timeout, connect=limits.connect_timeout)
        self.client = httpx.AsyncClient(headers=_HEADERS, timeout=timeout)

    def get(self, url: str, *, headers: Mapping[str, str] | None = None, whole_feed: bool = False) -> bytes:
        work = asyncio.run_coroutine_threadsafe(self._get(_address(url), dict(headers or {}), whole_feed), self.loop)
        try:
            return work.result()
        finally:
            work.cancel()  # after Ctrl-C

    async def _get(self, url: httpx.URL, headers: dict[str, str], whole_feed: bool) -> bytes:
        if self.exhausted:
            raise self.exhausted
        self.requests += 1
        shown = f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode().partition('?')[0]}"
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_Passing),
            stop=stop_after_attempt(self.limits.attempts),
            wait=self._pause,
            reraise=True,
        )
        try:
            async with asyncio.timeout(self.ends - time.monotonic()):
                body: bytes = await retrying(self._attempt, url, headers, whole_feed)
                return body
        except TimeoutError:
            self.exhausted = FeedError(f"{shown}: the source was not read within {self.limits.deadline:g} seconds")
            raise self.exhausted from None
        except FeedError as error:
            failure = FeedError(f"{shown}: {error}")
            if self.room < 0:
                self.exhausted = failure
            raise failure from None

    def _pause(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.wait if isinstance(error, _Passing) else 0
        return max(asked, self.limits.backoff * 2.0 ** (state.attempt_number - 1))

    async def _attempt(self, url: httpx.URL, headers: dict[str, str], whole_feed: bool) -> bytes:
        # The messages of protocol errors quote headers, so they are never passed on.
        try:
            return await self._follow(url, headers, whole_feed)
        except httpx.ConnectTimeout:
            raise FeedError(f"no connection within {self.limits.connect_timeout:g} seconds") from None
        except httpx.ConnectError as error:
            raise _Passing(f"cannot connect ({error})") from None
        except httpx.TimeoutException:
            raise _Passing(f"no answer for {self.limits.read_timeout:g} seconds") from None
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            raise _Passing("the answer was cut off or malformed") from None
        except httpx.ProxyError:
            raise FeedError("the proxy refused the connection") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError):
            raise FeedError("the request could not be sent: check the URL and the key for stray characters") from None
        except zlib.error:
            raise FeedError("the answer is not valid gzip") from None

    async def _follow(self, url: httpx.URL, headers: dict[str, str], whole_feed: bool) -> bytes:
        """Redirects are followed here, since httpx would read their bodies without limit and pass on most headers."""
        condition = {"If-None-Match": self.etag} if whole_feed and self.etag else {}
        for _ in range(MAX_REDIRECTS + 1):
            async with self.client.stream("GET", url, headers=headers | condition) as response:
                if response.status_code == 304 and condition:
                    raise _Unchanged
                if not response.has_redirect_location:
                    self._check_status(response)
                    body = await self._read(response)
                    etag = response.headers.get("ETag", "")
                    if whole_feed and etag.isascii() and etag.isprintable() and len(etag) <= 200:
                        self.new_etag = etag
                    return body
            target = url.join(response.headers["Location"])
            if target.scheme not in (url.scheme, "https"):
                raise FeedError("it redirects to an address that is not HTTPS")
            if (target.scheme, target.netloc) != (url.scheme, url.netloc):
                headers = {}
            url = target
        raise FeedError(f"more than {MAX_REDIRECTS} redirects")

    def _check_status(self, response: httpx.Response) -> None:
        """An error's body is never read: some quote the key that they refuse."""
        status = response.status_code
        if status == HTTPStatus.OK:
            return
        message = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if status not in _PASSING:
            raise FeedError(message)
        wait = _retry_after(response.headers.get("Retry-After", ""))
        if wait > min(self.limits.max_retry_after, self.ends - time.monotonic()) and wait:
            raise FeedError(f"{message}, and it asks for a pause of {wait:.0f} seconds")
        raise _Passing(message, wait)

    async def _read(self, response: httpx.Response) -> bytes:
        """httpx would unpack each chunk in full, which a gzip bomb makes a thousand times larger."""
        encoding = response.headers.get("Content-Encoding", "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise FeedError("the answer is compressed with something other than gzip")
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16) if encoding == "gzip" else None
        pieces = []
        async for chunk in response.aiter_raw():
            if unpacker and unpacker.eof:
                raise FeedError("the answer goes on after the end of its gzip stream")
            pieces.append(unpacker.decompress(chunk, max(self.room, 0) + 1) if unpacker else chunk)
            self.room -= len(pieces[-1])
            if self.room < 0:
                raise FeedError(f"the source is larger than the limit of {self.limits.max_bytes:,} bytes")
        if unpacker and not unpacker.eof:
            raise _Passing("the answer was cut off or malformed")
        body = b"".join(pieces)
        start = body[:1000].lstrip().lower()
        if not start:
            raise FeedError("the answer is empty")
        if start.startswith((b"<!doctype html", b"<html")):
            raise FeedError("the answer is an HTML page, not a feed: check the source's URL")
        return body


def _address(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and "%" not in url.host and 0 < (url.port or 1) < 2**16:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise FeedError("the source's URL is not a valid http:// or https:// address")


def _retry_after(value: str) -> float:
    """Seconds or an HTTP date. Anything else leaves the pause to the backoff."""
    try:
        return float(value) if value.isdecimal() else (moment(parsedate_to_datetime(value)) - utcnow()).total_seconds()
    except (ValueError, OverflowError):
        return 0
