"""The two hot routes: beside genai-prices behind FastAPI, and while the catalog is busy."""

import json
import random
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from urllib.parse import quote

import httpx

from benchmarks.common import MAIN_SOURCES, Result, Workspace, capture
from benchmarks.costs import priced_calls, shared_with_genai_prices
from benchmarks.load import load, request
from catalog import Client, NoPrice
from catalog.pricing.money import to_json
from catalog.pricing.times import moment
from tests.feed_server import FeedServer, reply
from tests.harness import Catalog
from tests.support import ROOT, eventually, free_port

SECONDS, ROUNDS = 3, 3
QUESTIONS = 20_000


def client_of(http: httpx.Client) -> Client:
    return Client(str(http.base_url), refresh_every=None, cache_dir=False)


def lookups(http: httpx.Client, models: list[tuple[str, str]] | None = None) -> list[bytes]:
    """Varied questions that have an answer. A sample of the server's answers is held against the library's."""
    client, seeded, paths = client_of(http), random.Random(1), []
    models = models or [(entry.host, entry.model) for entry in client.snapshot.approved if not entry.upstream]
    while len(paths) < QUESTIONS:
        host, model = seeded.choice(models)
        at = moment("2026-08-01") + timedelta(minutes=seeded.randrange(150 * 24 * 60))
        asked = {"at": f"{at:%Y-%m-%dT%H:%M}", "context": int(2 ** seeded.uniform(6, 20))}
        # Only where a rate exists: otherwise approving a price in another currency turns an answer into a refusal.
        if seeded.random() < 0.4 and at.date() <= (client.snapshot.exchange.newest or date.min):
            asked["currency"] = seeded.choice(["EUR", "GBP", "JPY", "USD"])
        with suppress(NoPrice):
            expected = client.price(host, model, **asked)
            paths.append(f"/v1/prices/{host}/{quote(model)}?{'&'.join(f'{k}={v}' for k, v in asked.items())}")
            assert len(paths) % 50 or http.get(paths[-1]).content == to_json(expected)
    return [request(path) for path in paths]


def throughput(workspace: Workspace) -> Iterable[Result]:
    with workspace.replayed() as catalog:
        ours, theirs = catalog.serve_process("--no-sync"), _peer(catalog)
        client = client_of(ours)
        listed = [(entry.host, entry.model) for entry in client.snapshot.approved if not entry.upstream]
        hosts = {host for host in client.snapshot.by_host if _knows_host(host)}
        both = [
            (h, m)
            for h, m in listed
            if h in hosts and theirs.get(f"/v1/prices/{h}/{quote(m)}?at=2026-12-01").is_success
        ]
        assert len(both) > 500, "the peer knows too few of the models"
        questions = lookups(ours, both)
        yield _race("`GET /v1/prices`", 4, ours, questions, theirs, questions)

        our_bodies, their_bodies = [], []
        for line, total in shared_with_genai_prices(priced_calls(client)):
            own = {name: value for name, value in line.items() if name != "flavour"}
            assert Decimal(ours.post("/v1/cost", json=own).json()["total"]) == total
            our_bodies.append(request("/v1/cost", json.dumps(own).encode()))
            their_bodies.append(request("/v1/cost", json.dumps(line).encode()))
        yield _race("`POST /v1/cost`", 3, ours, our_bodies, theirs, their_bodies)


def _knows_host(host: str) -> bool:
    from genai_prices.data import providers

    from benchmarks.peer_server import HOSTS

    return HOSTS.get(host, host) in {provider.id for provider in providers}


def _peer(catalog: Catalog) -> httpx.Client:
    """On uvloop and httptools, without an access log: as quick as uvicorn gets."""
    port = free_port()
    options = ("--app-dir", ROOT, "--port", port, "--log-level", "critical")
    catalog.spawn("benchmarks.peer_server:app", *options, program=(sys.executable, "-m", "uvicorn"))
    # It closes the connection after a model that it does not know.
    http = catalog.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"connection": "close"}))

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return http.get("/openapi.json").is_success
        return False

    eventually(answers)
    return http


def _race(
    route: str,
    times: int,
    ours: httpx.Client,
    our_requests: list[bytes],
    theirs: httpx.Client,
    their_requests: list[bytes],
) -> Result:
    turns = [(ours, our_requests), (theirs, their_requests)] * ROUNDS
    loads = [load(http.base_url.port, requests, SECONDS) for http, requests in turns]
    assert not any(one.failed for one in loads)
    our_rate, their_rate = (max(one.per_second for one in loads[side::2]) for side in (0, 1))
    return Result.at_least(f"{route}, beside genai-prices behind FastAPI", our_rate, their_rate, "req/s", times)


def while_busy(workspace: Workspace) -> Iterable[Result]:
    """The server's own scheduled sync reads three lists that differ by weeks; then 10,000 proposals are approved."""
    released = threading.Event()
    with workspace.queued() as catalog, FeedServer() as feeds, ThreadPoolExecutor(1) as background:
        catalog.run("approve", "--grade", "official,confirmed", "--yes", "--valid-from", "2026-01-01")
        catalog.callback(released.set)
        for source in MAIN_SOURCES:
            answer = reply(capture(source, -3))
            url = feeds.script(f"/{source}", lambda handler, answer=answer: (released.wait(), answer(handler)))
            catalog.env[f"CATALOG_{source.upper().replace('-', '_')}_URL"] = url
        catalog.env["CATALOG_SOURCES"] = ",".join(MAIN_SOURCES)
        with Catalog(catalog.database_url, catalog.folder) as quiet:
            requests = _mixed(quiet.serve_process("--no-sync"))
        http = catalog.serve_process()
        port, headers = http.base_url.port, catalog.reviewer
        load(port, requests, SECONDS)  # warms the server
        idle = load(port, requests, 2 * SECONDS)

        def until_served(work: str, start: Callable[[], object]) -> Result:
            revision = int(http.get("/v1/prices/anthropic/claude-sonnet-5").json()["revision"])

            def wait() -> None:
                start()
                eventually(lambda: http.get("/v1/prices/anthropic/claude-sonnet-5").json()["revision"] > revision, 120)

            done = background.submit(wait)
            busy = load(port, requests, done.done)
            done.result()
            title = f"p99 of both routes during {work} ({busy.seconds:.0f} s, {busy.failed} failed), beside idle"
            result = Result.at_most(title, busy.p99_milliseconds, idle.p99_milliseconds, "ms", 3)
            result.met &= not busy.failed
            return result

        yield until_served("a full sync", released.set)
        ids = [item["id"] for item in catalog.json("proposals", "--grade", "single", "--limit", 10_000)["items"]]
        body = json.dumps({"ids": ids})
        yield until_served(
            f"approving {len(ids):,} proposals",
            lambda: http.post("/v1/proposals/approve", content=body, headers=headers).raise_for_status(),
        )


def _mixed(http: httpx.Client) -> list[bytes]:
    costs = [request("/v1/cost", json.dumps(line).encode()) for line, _, _ in priced_calls(client_of(http), least=100)]
    requests = lookups(http)[: 10 * len(costs)] + costs * 10
    random.Random(1).shuffle(requests)
    return requests
