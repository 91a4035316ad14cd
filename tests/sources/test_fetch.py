import gzip
import logging
import socket
import threading
import tracemalloc
from datetime import timedelta
from email.utils import format_datetime

import pytest
from msgspec.structs import replace

from catalog.fetch import Fetched, Limits, fetch
from catalog.pricing.feed import FeedError, Request, Source
from catalog.pricing.times import utcnow
from sources.openrouter_endpoints import CONCURRENCY
from tests.feed_server import FeedServer, hang, redirect, reply, trickle_body, trickle_headers, truncated
from tests.sources.documents import parse, prices, skipped, source

QUICK = Limits(deadline=20, backoff=0)
BODY = b'{"a": "feed"}'
KEY = "xai-not-a-real-key"


@pytest.fixture
def server():
    with FeedServer() as server:
        yield server


def get(url, name="litellm", etag="", key="", **limits):
    return fetch(source(name), Request(url, key), etag, replace(QUICK, **limits))


def failure(*args, **options):
    with pytest.raises(FeedError) as caught:
        get(*args, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("gzipped", [False, True])
def test_an_etag_ends_the_next_fetch_until_the_document_changes(server, gzipped):
    url = server.serve("/feed", BODY, etag='"1"', gzipped=gzipped)
    assert get(url) == Fetched(BODY, '"1"')
    assert get(url, etag='"1"') == Fetched(None, '"1"')
    server.serve("/feed", b"{}", etag='"2"')
    assert get(url, etag='"1"') == Fetched(b"{}", '"2"')


@pytest.mark.parametrize("first", [reply(status=500), reply(status=429), truncated(BODY)])
def test_a_passing_failure_is_tried_again(server, first):
    assert get(server.script("/feed", first, first, reply(BODY))).body == BODY


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        (reply(status=500), "HTTP 500 Internal Server Error", 3),
        (reply(status=404), "HTTP 404", 1),
        (reply(status=304), "HTTP 304", 1),
        (reply(b""), "empty", 1),
        (truncated(BODY), "cut off", 3),
        (reply(gzip.compress(BODY)[:-6], headers={"Content-Encoding": "gzip"}), "cut off", 3),
        (reply(BODY, headers={"Content-Encoding": "gzip"}), "not valid gzip", 1),
        (reply(BODY, headers={"Content-Encoding": "br"}), "other than gzip", 1),
        (redirect("/home"), "HTML page", 2),
        (redirect("/feed"), "more than 5 redirects", 6),
        (redirect("ftp://127.0.0.1/feed"), "not HTTPS", 1),
    ],
)
def test_a_failure_names_the_url_and_its_cause(server, answer, cause, requests):
    server.serve("/home", "<!DOCTYPE html><title>Home</title>")
    message = failure(server.script("/feed", answer))
    assert message.startswith(server.url("/feed")) and cause in message
    assert len(server.requests) == requests


@pytest.mark.parametrize("answer", [hang, trickle_headers, trickle_body])
def test_the_deadline_stops_a_slow_server(server, answer):
    assert "not read within 0.3 seconds" in failure(server.script("/feed", answer), deadline=0.3)


def test_silence_times_out(server):
    assert "no answer for 0.05 seconds" in failure(server.script("/feed", hang), read_timeout=0.05)


def test_a_closed_port_cannot_be_connected_to():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert "cannot connect" in failure(f"http://127.0.0.1:{reserved.getsockname()[1]}/feed")


@pytest.mark.parametrize(
    "url", ["", "feed.json", "file:///feed.json", "http://", "http://127.0.0.1:99999/", "http://[x"]
)
def test_a_bad_url_is_refused(url):
    assert "not a valid" in failure(url)


@pytest.fixture
def pauses(monkeypatch):
    taken = []

    async def note(seconds):
        if seconds:
            taken.append(seconds)

    monkeypatch.setattr("asyncio.sleep", note)
    return taken


def test_pauses_double_and_honour_retry_after(server, pauses):
    in_a_while = format_datetime(utcnow() + timedelta(seconds=3000), usegmt=True)
    busy = [reply(status=429, headers={"Retry-After": value}) for value in ("soon", "0", "7", in_a_while)]
    url = server.script("/feed", *busy, reply(BODY))
    assert get(url, attempts=5, backoff=1, deadline=5000, max_retry_after=5000).body == BODY
    assert pauses == [1, 2, 7, pytest.approx(3000, rel=0.1)]


def test_a_long_retry_after_fails_at_once_instead_of_asking_early(server):
    assert "pause of 3600 seconds" in failure(server.serve("/feed", status=503, headers={"Retry-After": "3600"}))
    assert len(server.requests) == 1


def test_the_size_limit_is_exact(server):
    url = server.serve("/feed", BODY)
    assert get(url, max_bytes=len(BODY)).body == BODY
    assert "larger than the limit" in failure(url, max_bytes=len(BODY) - 1)


def test_a_gzip_bomb_is_refused_without_being_unpacked(server):
    url = server.serve("/feed", bytes(64 * 2**20), gzipped=True)
    get(server.serve("/warm-up", BODY))
    tracemalloc.start()
    try:
        assert "larger than the limit" in failure(url, max_bytes=2**20)
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20
    finally:
        tracemalloc.stop()


def test_a_plug_ins_mistake_is_a_feed_error():
    def broken(http, request):
        raise KeyError(request.key)

    with pytest.raises(FeedError, match=r"^fetching failed with KeyError$"):
        fetch(Source("", parse, broken), Request("", KEY))


def test_the_key_goes_to_its_own_origin_only(server):
    with FeedServer() as other:
        server.script("/moved", redirect(other.serve("/feed", BODY)))
        assert get(server.script("/feed", redirect("/moved")), "xai", key=f"{KEY}\n").body == BODY
    assert [seen.headers["Authorization"] for seen in server.requests] == [f"Bearer {KEY}"] * 2
    assert KEY not in str(other.requests[0].headers)


@pytest.mark.parametrize("key", [KEY, f"{KEY}\nmore", f"{KEY}é"])
def test_the_key_reaches_no_error_or_log(server, caplog, key):
    caplog.set_level(logging.DEBUG)
    url = server.serve("/feed", {"error": f"Incorrect key {KEY}"}, status=401)
    assert KEY not in failure(url, "xai", key=key) + caplog.text


def test_credentials_in_a_url_are_used_but_never_shown(server, caplog):
    caplog.set_level(logging.DEBUG)
    url = server.serve("/feed", status=403).replace("//", "//ann:hunter2@") + "?token=hunter2"
    assert "hunter2" not in failure(url) + caplog.text
    assert server.requests[0].headers["Authorization"].startswith("Basic ")


def page(*models, following=None):
    return {
        "data": [{"id": model, "pricing": {"prompt": "0.000001"}} for model in models],
        "links": {"next": following},
    }


def test_pages_make_one_document_without_an_etag(server):
    server.serve("/models?offset=1", page("b"))
    fetched = get(server.serve("/models", page("a", following="/models?offset=1"), etag='"1"'), "openrouter")
    assert (list(prices(parse("openrouter", fetched.body))), fetched.etag) == (["openrouter/a", "openrouter/b"], "")


def test_paging_is_bounded_and_stays_on_the_server(server):
    assert "more than 50 pages" in failure(server.serve("/models", page("a", following="/models")), "openrouter")
    with FeedServer() as other:
        url = server.serve("/models", page("a", following=other.serve("/models", page("b"))))
        assert "not on the same server" in failure(url, "openrouter")
    assert other.requests == []


UPSTREAM = {"data": {"endpoints": [{"tag": "cloud", "pricing": {"prompt": "0.000001"}}]}}


def test_a_model_whose_request_fails_is_skipped_alone(server):
    url = server.serve("/models", page("lab/a:free", "lab/gone", "lab/garbled", "lab/none"), etag='"1"')
    server.serve("/models/lab/a:free/endpoints", UPSTREAM)
    server.serve("/models/lab/garbled/endpoints", b'{"data": ')
    server.serve("/models/lab/none/endpoints", {"data": {"endpoints": []}})
    feed = parse("openrouter-endpoints", get(f"{url}?limit=9", "openrouter-endpoints", etag='"1"').body)
    assert list(prices(feed)) == ["openrouter/lab/a:free/cloud"]
    assert skipped(feed) == [("openrouter", "lab/gone"), ("openrouter", "lab/garbled")]
    assert "HTTP 404" in feed.skipped[0].reason


def test_the_source_fails_when_every_model_does_or_time_runs_out(server):
    url = server.serve("/models", page("a", "b"))
    assert "every model failed" in failure(url, "openrouter-endpoints")
    server.serve("/models/a/endpoints", UPSTREAM)
    server.script("/models/b/endpoints", hang)
    assert "not read within" in failure(url, "openrouter-endpoints", deadline=0.5)


def test_requests_for_upstreams_run_together_but_bounded(server):
    together = threading.Barrier(CONCURRENCY, timeout=10)
    waiting, most = set(), []

    def answer(handler):
        waiting.add(handler.path)
        most.append(len(waiting))
        together.wait()
        waiting.remove(handler.path)
        reply(UPSTREAM)(handler)

    models = [f"m{number}" for number in range(3 * CONCURRENCY)]
    for model in models:
        server.script(f"/models/{model}/endpoints", answer)
    fetched = get(server.serve("/models", page(*models)), "openrouter-endpoints")
    assert (len(parse("openrouter-endpoints", fetched.body).quotes), max(most)) == (len(models), CONCURRENCY)
