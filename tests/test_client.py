import gc
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest

from catalog import BadInput, Client, NoPrice, TokenRefused, Unreachable
from tests.harness import TRUSTED, Catalog, models_dev
from tests.support import eventually, free_port
from tests.usage.fixture import chat


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CATALOG_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def url(catalog):
    set_input(catalog, "2026-01-01", 2)
    return str(catalog.serve().base_url)


def set_input(catalog, when, rate):
    catalog.sync(when, models_dev(acme={"m": {"input": rate, "output": 10}}), "--approve", TRUSTED)


def rate(prices, **options):
    return prices.price("acme", "m", **options).rates["input"]


def test_prices_and_costs(url, monkeypatch):
    monkeypatch.setenv("CATALOG_URL", f"{url}/")
    with Client() as prices:
        assert rate(prices, at="2026-09-01") == 2
        assert prices.cost("acme", chat(), at="2026-09-01").total == Decimal("0.012")
        assert prices.cost("acme", model="m", usage={"input": 500_000}).total == 1
        assert prices.cost("acme", chat(model="nope")).total is None
        with pytest.raises(NoPrice, match="no acme/nope"):
            prices.price("acme", "nope")


def test_a_refresh_downloads_only_what_has_changed(catalog, url):
    prices = Client(url, refresh_every=None)
    first = prices.snapshot
    assert not prices.refresh() and prices.snapshot is first
    set_input(catalog, "2026-02-01", 2.2)
    eventually(prices.refresh)
    assert rate(prices) == Decimal("2.2") and prices.revision > first.revision


def test_threads_get_whole_answers_while_it_refreshes_in_the_background(catalog, url):
    with Client(url, refresh_every=0.05) as prices, ThreadPoolExecutor(3) as pool:

        def totals():
            seen, deadline = set(), time.monotonic() + 30
            while Decimal("0.0122") not in seen and time.monotonic() < deadline:
                seen.add(prices.cost("acme", chat()).total)
                time.sleep(0.001)
            return seen

        watchers = [pool.submit(totals) for _ in range(3)]
        set_input(catalog, "2026-02-01", 2.2)
        assert all(watcher.result() - {Decimal("0.012")} == {Decimal("0.0122")} for watcher in watchers)


def test_a_pinned_revision(catalog, url):
    early = Client(url, refresh_every=None)
    first = early.revision
    set_input(catalog, "2026-02-01", 2.2)
    assert rate(early, revision=first + 1) == Decimal("2.2")  # fetched because it was asked for
    pinned = Client(url, revision=first)
    assert (pinned.revision, rate(pinned), pinned.cost("acme", chat()).total) == (first, 2, Decimal("0.012"))
    with pytest.raises(NoPrice, match="no revision 99"):
        Client(url, revision=99)


def test_it_starts_from_its_private_copy_while_the_server_is_down(catalog, cache, tmp_path):
    set_input(catalog, "2026-01-01", 2)
    with Catalog(catalog.database_url, tmp_path) as running:
        url = str(running.serve().base_url)
        Client(url).close()
        [copy] = cache.iterdir()
        os.utime(copy, (0, 0))
        assert Client(url, refresh_every=None).age < timedelta(hours=1) and copy.stat().st_mtime > 0
    assert copy.stat().st_mode & 0o077 == 0
    os.utime(copy, (time.time() - 7200,) * 2)
    with Client(url) as prices:
        assert rate(prices) == 2 and prices.age >= timedelta(hours=2) and prices.last_error
        with pytest.raises(Unreachable):
            prices.refresh()
    for other in ({"url": f"{url}/other"}, {"url": url, "cache_dir": False}, {"url": url, "revision": 99}):
        with pytest.raises(Unreachable, match="Cannot reach"):
            Client(**other)
    copy.write_bytes(copy.read_bytes()[:-5])
    with pytest.raises(Unreachable):
        Client(url)


def test_a_damaged_or_unwritable_copy_is_no_obstacle(url, cache):
    Client(url).close()
    [copy] = cache.iterdir()
    copy.write_bytes(copy.read_bytes()[:-5])
    assert rate(Client(url, refresh_every=None)) == rate(Client(url, refresh_every=None, cache_dir=copy)) == 2


def test_a_demo_leaves_no_copy(catalog, cache):
    catalog.env["CATALOG_DEMO"] = "true"
    Client(str(catalog.serve().base_url)).close()
    assert not cache.exists()


def test_a_refused_token_is_an_error_even_with_a_copy(catalog, monkeypatch):
    set_input(catalog, "2026-01-01", 2)
    url = str(catalog.serve(local=False).base_url)
    with pytest.raises(TokenRefused, match="needs a token"):
        Client(url)
    monkeypatch.setenv("CATALOG_TOKEN", catalog.token("app", "reader") + "\n")
    assert rate(Client(url, refresh_every=None)) == 2
    with pytest.raises(TokenRefused, match="refused the token") as refusal:
        Client(url, "wrong-secret")
    assert "wrong-secret" not in str(refusal.value)


def test_a_wrong_address_is_named_without_its_password(url):
    with pytest.raises(Unreachable, match="404"):
        Client(f"{url}/v1")
    with pytest.raises(Unreachable, match=r"at http://127\.0\.0\.1"):
        Client(f"http://me:secret@127.0.0.1:{free_port()}")
    for arguments in ((), ("127.0.0.1:8000",), (url, "tökén")):
        with pytest.raises(BadInput):
            Client(*arguments)


@pytest.mark.parametrize("end", [Client.close, lambda _: None])
def test_the_thread_ends_with_its_client(url, end):
    before = set(threading.enumerate())
    prices = Client(url, refresh_every=0.05)
    [thread] = [t for t in set(threading.enumerate()) - before if t.name == "catalog-refresh"]
    end(prices)
    if end is not Client.close:
        del prices
        gc.collect()
    eventually(lambda: not thread.is_alive())


FORK = """
import os, sys, time
from catalog import Client
prices = Client(sys.argv[1], refresh_every=0.05)
first = prices.revision
prices._lock.acquire()  # as if a refresh was under way
if os.fork() == 0:
    print("forked", flush=True)
    for _ in range(600):
        if prices.revision > first:
            break
        time.sleep(0.05)
    print(prices.price("acme", "m").rates["input"], flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_goes_on_refreshing(catalog, url):
    with subprocess.Popen([sys.executable, "-c", FORK, url], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "forked\n"
        set_input(catalog, "2026-02-01", 2.2)
        assert process.stdout.read() == "2.2\n"


def test_importing_is_light():
    script = """
import sys, catalog
assert not {"msgspec", "catalog.client"} & sys.modules.keys()
from catalog import Client
assert not {"httpx", "sqlalchemy", "litestar", "pydantic", "click"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("wrong", [{"at": 1790000000}, {"context": "5"}, {"revision": "20"}])
def test_an_argument_of_the_wrong_type_is_bad_input(url, wrong):
    with Client(url) as prices, pytest.raises(BadInput):
        prices.price("acme", "m", **wrong)
