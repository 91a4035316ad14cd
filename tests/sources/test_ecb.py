import io
import zipfile
from datetime import date, timedelta
from decimal import Decimal

import pytest

from catalog.fetch import fetch
from catalog.pricing.feed import FeedError, Request
from catalog.pricing.times import utcnow
from sources.ecb import MAX_BYTES, source
from tests.feed_server import FeedServer
from tests.sources.documents import ecb_xml

CSV = b"Date,USD,JPY,BGN,\r\n2026-11-20,1.099,143.20,N/A,\r\n\r\n2025-12-31,1.2,N/A,1.9558,\r\n"
RATES = {
    date(2026, 11, 20): {"USD": Decimal("1.099"), "JPY": Decimal("143.2")},
    date(2025, 12, 31): {"USD": Decimal("1.2"), "BGN": Decimal("1.9558")},
}


def zipped(content, name="eurofxref-hist.csv", method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("document", [ecb_xml(RATES), CSV, zipped(CSV), zipped(b"\xef\xbb\xbf" + CSV)], ids=range(4))
def test_every_format_gives_the_same_rates(document):
    feed = source.parse(document)
    assert (feed.exchange_rates, feed.skipped, feed.quotes) == (RATES, [], [])


def test_bad_rates_and_days_are_skipped():
    days = {"2026-11-20": {"USD": "1.099", "JPY": "0", "GBP": "-1", "CHF": "NaN", "X": "1"}, "soon": {"USD": "1"}}
    feed = source.parse(ecb_xml(days))
    assert (feed.exchange_rates, len(feed.skipped)) == ({date(2026, 11, 20): {"USD": Decimal("1.099")}}, 5)


def test_a_cut_line_gives_no_rate():
    feed = source.parse(CSV + b"2025-12-30,1.")
    assert (feed.exchange_rates, feed.skipped[0].row) == (RATES, "line 5")


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: zipped(CSV + b"\n" * MAX_BYTES), "larger than the limit"),
        (lambda: zipped(CSV)[:-30], "damaged"),
        (lambda: zipped(CSV, "notes.txt"), "holds no"),
        (lambda: zipped(CSV, method=zipfile.ZIP_BZIP2), "holds no"),
        (lambda: ecb_xml(RATES)[:-9], "valid XML"),
        (lambda: b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "valid XML"),
        (lambda: ecb_xml({}), "no ECB exchange rates"),
    ],
)
def test_a_broken_document_names_its_cause(build, cause):
    with pytest.raises(FeedError, match=cause):
        source.parse(build())


@pytest.mark.parametrize(
    ("path", "days_ago", "asked"),
    [
        ("/fx/", None, "/fx/eurofxref-hist.zip"),
        ("/fx", 100, "/fx/eurofxref-hist.zip"),
        ("/fx/", 3, "/fx/eurofxref-hist-90d.xml"),
        ("/fx/daily.xml", None, "/fx/daily.xml"),
    ],
)
def test_the_history_is_fetched_only_when_recent_days_would_leave_a_gap(path, days_ago, asked):
    with FeedServer() as server:
        server.serve(asked, CSV)
        last = None if days_ago is None else utcnow() - timedelta(days_ago)
        assert fetch(source, Request(server.url(path), last_success=last)).body == CSV
