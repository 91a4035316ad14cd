"""Gets each source's document, from the network or from a folder of captures, and parses it. Nothing is stored here."""

import gzip
import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from catalog import registry
from catalog.logs import logger
from catalog.pricing.errors import BadInput
from catalog.pricing.feed import Feed, FeedError, Request
from catalog.pricing.times import moment, utcnow
from catalog.settings import Settings
from catalog.store.sources import SourceState

MAX_CAPTURE_BYTES = 128 * 2**20
_CAPTURE_TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T_ ](\d\d)[-:_]?(\d\d)(?:[-:_]?(\d\d))?Z?)?(?:\.|$)", re.IGNORECASE)


Passed = dict[str, list[str]]  # the names that a replay passed over, by reason


class Reading(Struct):
    """One attempt at one source. With neither `feed` nor `error`, its document has not changed."""

    source: str
    seen: datetime
    reader: str
    feed: Feed | None = None
    error: str = ""
    body: bytes = b""
    digest: str = ""
    etag: str = ""


class Capture(Struct):
    source: str
    seen: datetime
    path: Path


def from_network(state: SourceState, settings: Settings) -> Reading:
    from catalog.fetch import Limits, fetch  # replays do without httpx

    def get(reader: str) -> tuple[bytes | None, str]:
        source = registry.load(state.name)
        key = registry.key(source)
        if source.key_env and not key:
            raise FeedError(f"it needs a key: set {source.key_env}")
        limits = Limits()
        if settings.source_timeout:
            limits = replace(limits, deadline=settings.source_timeout.total_seconds())
        request = Request(registry.url(state.name, source), key, state.last_success)
        fetched = fetch(source, request, state.etag if reader == state.reader else "", limits)
        return fetched.body, fetched.etag

    return _read(state, settings, utcnow(), get)


def from_file(state: SourceState, settings: Settings, capture: Capture) -> Reading:
    def get(_: str) -> tuple[bytes | None, str]:
        try:
            with capture.path.open("rb") as file:
                body = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(
                    MAX_CAPTURE_BYTES + 1
                )
        except (OSError, EOFError, zlib.error) as error:
            raise FeedError(f"cannot read {capture.path.name}: {error}") from None
        if len(body) > MAX_CAPTURE_BYTES:
            raise FeedError(f"{capture.path.name} is larger than {MAX_CAPTURE_BYTES // 2**20} MiB")
        return body, ""

    return _read(state, settings, capture.seen, get)


def _read(
    state: SourceState, settings: Settings, seen: datetime, get: Callable[[str], tuple[bytes | None, str]]
) -> Reading:
    reader = f"{registry.release(state.name)} {','.join(sorted(settings.hosts))}"
    reading = Reading(state.name, seen, reader, digest=state.digest)
    try:
        body, etag = get(reader)
        reading.etag = state.etag if body is None else etag
        if body is not None:
            reading.digest = hashlib.sha256(body).hexdigest()
            if (reading.digest, reader) != (state.digest, state.reader):
                reading.feed, reading.body = registry.load(state.name).parse(body), body
    except FeedError as error:
        reading.error = str(error)
    except Exception as error:  # a fault in one source, a plug-in perhaps, must not stop the others
        logger().exception("source crashed", source=state.name)
        reading.error = f"its code failed with {type(error).__name__}; the log has the traceback"
    return reading


def find_captures(
    directory: Path, wanted: list[str], states: dict[str, SourceState], latest: bool
) -> tuple[list[list[Capture]], Passed]:
    """The syncs to replay, oldest first, and what was passed over."""
    passed: Passed = defaultdict(list)
    found: list[Capture] = []
    for folder in sorted(path for path in directory.iterdir() if path.is_dir() and not path.name.startswith(".")):
        name = folder.name.lower()
        if name not in registry.installed():
            passed["unknown folder"].append(folder.name)
        elif not wanted or name in wanted:
            captures = _captures_in(folder, name, states[name].last_success, passed)
            found += captures[-1:] if latest else captures
    if latest:
        return [found] if found else [], passed
    by_time = defaultdict(list)
    for capture in found:
        by_time[capture.seen].append(capture)
    return [by_time[seen] for seen in sorted(by_time)], passed


def _captures_in(folder: Path, source: str, last: datetime | None, passed: Passed) -> list[Capture]:
    captures: dict[datetime, Capture] = {}
    for path in sorted(path for path in folder.iterdir() if path.is_file()):
        seen = _capture_time(path.name)
        if seen is None:
            passed["undated file"].append(f"{folder.name}/{path.name}")
        elif seen > utcnow():
            passed["future-dated file"].append(f"{folder.name}/{path.name}")
        elif last is not None and seen <= last:
            passed["already synced file"].append(f"{folder.name}/{path.name}")
        elif seen in captures:
            raise BadInput(f"{path} and {captures[seen].path.name} have the same time: remove one, or add the hour")
        else:
            captures[seen] = Capture(source, seen, path)
    return [captures[seen] for seen in sorted(captures)]


def _capture_time(name: str) -> datetime | None:
    if match := _CAPTURE_TIME.match(name):
        day, hour, minute, second = match.groups("00")
        try:
            return moment(f"{day}T{hour}:{minute}:{second}")
        except BadInput:
            pass
    return None
