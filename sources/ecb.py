"""The European Central Bank's reference rates, in units per euro: XML for recent days, a zipped CSV for all."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import timedelta
from decimal import Decimal
from urllib.parse import urlsplit

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import Feed, FeedError, Http, Request, Skipped, Source
from catalog.pricing.price import currency_code
from catalog.pricing.times import moment, utcnow
from sources._values import amount, text

MAX_BYTES = 16 * 2**20  # the history is 2 MB as CSV, and about 8 MB as XML
_RECENT = timedelta(days=85)  # the 90-day file, less the longest gap between two rates
_CUBE = "{http://www.ecb.int/vocabulary/2002-08-01/eurofxref}Cube"

_Day = tuple[str, Iterable[tuple[str, str]]]  # a date, and its currencies with their rates


def fetch(http: Http, request: Request) -> bytes:
    """The URL is one file, or the folder that holds them."""
    url = urlsplit(request.url)
    if url.path.lower().endswith((".xml", ".zip", ".csv")):
        return http.get(request.url, whole_feed=True)
    is_recent = request.last_success is not None and utcnow() - request.last_success < _RECENT
    name = "eurofxref-hist-90d.xml" if is_recent else "eurofxref-hist.zip"
    return http.get(url._replace(path=f"{url.path.rstrip('/')}/{name}").geturl(), whole_feed=is_recent)


def parse(data: bytes) -> Feed:
    if data.startswith(b"PK"):
        data = _unzipped(data)
    if len(data) > MAX_BYTES:
        raise FeedError(f"the document is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        content = data.decode("utf-8-sig").strip()
    except UnicodeError:
        raise FeedError("the document is not UTF-8 text") from None
    feed = Feed()
    for written, pairs in _xml_days(content) if content.startswith("<") else _csv_days(content, feed):
        try:
            day = moment(written).date()
        except BadInput as error:
            feed.skipped.append(Skipped(text(written), text(str(error))))
            continue
        rates = feed.exchange_rates.setdefault(day, {})
        for code, value in pairs:
            if value not in ("", "N/A"):
                _add(feed, rates, written, code, value)
    feed.exchange_rates = {day: rates for day, rates in feed.exchange_rates.items() if rates}
    if not feed.exchange_rates:
        raise FeedError("the document holds no ECB exchange rates: check the source's URL")
    return feed


def _add(feed: Feed, rates: dict[str, Decimal], day: str, code: str, value: str) -> None:
    try:
        code, rate = currency_code(code), amount(value.strip())
        if not rate or code == "EUR":
            raise BadInput("a rate must be above zero, and for another currency than the euro")
        if rates.setdefault(code, rate) != rate:
            del rates[code]
            raise BadInput("the document gives two rates for that day")
    except BadInput as error:
        feed.skipped.append(Skipped(text(f"{day} {code}"), text(str(error))))


def _unzipped(data: bytes) -> bytes:
    """One byte past the limit at most, whatever size the archive claims."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            member = next((item for item in archive.infolist() if item.filename.lower().endswith(".csv")), None)
            # Only these two methods can be unpacked a little at a time.
            if member is None or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise FeedError("the zip archive holds no stored or deflated CSV file")
            with archive.open(member) as file:
                return file.read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError):
        raise FeedError("the zip archive is damaged") from None


def _xml_days(content: str) -> Iterator[_Day]:
    from defusedxml import ElementTree  # slow to import, and most commands never parse XML

    if content[:20].lower().startswith(("<!doctype html", "<html")):
        raise FeedError("the document is HTML, not the ECB's XML: check the source's URL")
    try:
        root = ElementTree.fromstring(content, forbid_dtd=True)
    except (ElementTree.ParseError, ValueError) as error:
        raise FeedError(f"the document is not plain, valid XML: {text(str(error))}") from None
    for cube in root.iter(_CUBE):
        if written := cube.get("time"):
            yield written, [(rate.get("currency", ""), rate.get("rate", "")) for rate in cube]


def _csv_days(content: str, feed: Feed) -> Iterator[_Day]:
    try:
        rows = csv.reader(io.StringIO(content, newline=""), skipinitialspace=True)
        header = next(rows, None) or [""]
        if header[0].lower() != "date":
            raise FeedError("the document is neither the ECB's XML nor its CSV: check the source's URL")
        for row in filter(any, rows):
            if len(row) == len(header):
                yield row[0], zip(header[1:], row[1:], strict=True)
            else:  # a cut line may end in half a number
                feed.skipped.append(Skipped(f"line {rows.line_num}", f"it does not have {len(header)} cells"))
    except csv.Error as error:
        raise FeedError(f"the CSV file is unreadable: {error}") from None


source = Source("https://www.ecb.europa.eu/stats/eurofxref/", parse, fetch)
