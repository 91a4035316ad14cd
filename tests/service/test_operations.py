"""Real processes: the schedule, crashes, replicas, a lost database, broken sources and backups."""

import gzip
import json
import random
import shutil
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing
from itertools import pairwise

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from catalog.curation.aside import LARGE
from catalog.pricing.times import moment
from catalog.store.database import Database
from tests.feed_server import FeedServer, hang, redirect, reply, trickle_body, truncated
from tests.harness import TRUSTED, Catalog, kill, models_dev
from tests.postgres import Postgres, find_binaries
from tests.service.conftest import acme, input_rate, waiting
from tests.support import eventually, missing


def follow(catalog, url, every):
    catalog.env |= {"CATALOG_SOURCES": "models-dev", "CATALOG_MODELS_DEV_URL": url, "CATALOG_SYNC_EVERY": every}


def test_the_server_syncs_on_its_own_schedule_and_stops_cleanly(catalog):
    with FeedServer() as feeds:
        follow(catalog, feeds.serve("/", acme(2, n=2)), "1s")
        http = catalog.serve_process()
        eventually(lambda: input_rate(http) == "awaiting_review")
        catalog.run("approve", "--grade", "single", "--yes")
        feeds.serve("/", acme(2.52, n=2.5))
        eventually(lambda: input_rate(http, "n") == "2.5")
        proposal = waiting(http, "m")
        assert (input_rate(http), proposal["deviation"]) == ("2", "0.26")
        http.post(f"/v1/proposals/{proposal['id']}/approve", headers=catalog.reviewer)
        assert input_rate(http) == "2.52"
        http.process.send_signal(signal.SIGTERM)
        assert http.process.wait(60) == 0
    logs = [json.loads(line) for line in http.process.log.read_text().splitlines() if line.startswith("{")]
    assert logs and {log["level"] for log in logs} == {"info"}


def test_without_a_network_it_keeps_serving_and_says_so_once_per_source(catalog):
    http = catalog.serve_process()
    log = eventually(lambda: "make demo" in (text := http.process.log.read_text()) and text)
    failed = [json.loads(line)["source"] for line in log.splitlines() if "source failed" in line]
    assert len(failed) == len(set(failed)) >= 8 and "/sign-in?code=" in log
    assert http.get("/v1/meters").status_code == 200
    taken = catalog.spawn("serve", "--port", http.base_url.port)
    assert taken.wait(60) == 2 and "Cannot listen" in taken.log.read_text()


def test_workers_add_up_their_request_counts(catalog):
    http = catalog.serve_process("--no-sync", "--workers", 2)
    for _ in range(20):
        http.get("/v1/meters", headers={"connection": "close"})
    assert 'catalog_requests_total{route="/v1/meters",status="200"} 20.0' in http.get("/metrics").text


ENTRIES = 1500


def crowd(rate):
    return models_dev(acme={f"m{n}": {"input": rate, "output": 10} for n in range(ENTRIES)})


def census(catalog):
    """How many entries are served at each input rate, and how many proposals wait."""
    with closing(sqlite3.connect(catalog.folder / "catalog.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        versions = Counter(
            json.loads(price)["rates"][0]["amount"] for (price,) in database.execute("SELECT price FROM version")
        )
    return dict(versions), catalog.json("proposals", "--limit", 1)["total"]


def is_writing(catalog):
    with closing(sqlite3.connect(catalog.folder / "catalog.db", timeout=0)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


@pytest.mark.parametrize("work", ["sync", "approval"])
def test_a_kill_at_any_moment_leaves_the_work_whole_or_absent(catalog, tmp_path_factory, work):
    catalog.sync("2026-08-01", crowd(2), "--approve", TRUSTED)  # the acknowledged decisions
    catalog.save("models-dev", "2026-08-02", crowd(3))
    command, states = ["sync", "--from", catalog.folder / "feeds"], [({"2": ENTRIES}, 0), ({"2": ENTRIES}, ENTRIES)]
    if work == "approval":
        catalog.run(*command)
        command, states = ["approve", "--grade", "single", "--yes"], [states[1], ({"2": ENTRIES, "3": ENTRIES}, 0)]

    def attempt(pause):
        folder = tmp_path_factory.mktemp("killed")
        with Catalog(f"sqlite:///{shutil.copy(catalog.folder / 'catalog.db', folder)}", folder) as copy:
            process = copy.spawn(*command)
            while process.poll() is None and not is_writing(copy):
                time.sleep(0.002)
            began = time.monotonic()
            if pause is None:
                eventually(lambda: not is_writing(copy))
                return time.monotonic() - began
            time.sleep(pause)
            kill(process)
            found = census(copy)
            assert found in (states[1:] if "Approved" in process.log.read_text() else states)
            copy.run(*command)
            assert census(copy) == states[1]
            copy.sync("2026-08-03", crowd(3))
            return found

    # The moments are spread over the transaction itself, however long it takes on this machine.
    length, seeded = attempt(None), random.Random(work)
    outcomes = [attempt(seeded.uniform(0, 1.1) * length) for _ in range(20)]
    assert states[0] in outcomes


@pytest.fixture
def shared_postgres(postgres, tmp_path):
    with Catalog(postgres.new_database(), tmp_path) as catalog:
        yield catalog


def test_replicas_sync_once_and_serve_each_others_decisions(shared_postgres):
    catalog = shared_postgres
    with FeedServer() as feeds:
        follow(catalog, feeds.serve("/", acme()), "4s")
        one, other = catalog.serve_process(), catalog.serve_process()
        runs = eventually(lambda: len(found := one.get("/v1/sources").json()["items"][0]["runs"]) >= 3 and found)
        # The recorded times of the runs: had both replicas run a scheduled sync, two would share a period.
        starts = [moment(run["at"]) for run in runs]
        assert all((later - earlier).total_seconds() >= 4 for later, earlier in pairwise(starts))
        decided = one.post(f"/v1/proposals/{waiting(one, 'm')['id']}/approve", headers=catalog.reviewer).json()
        assert input_rate(other, revision=decided["revision"]) == "2"
        one.post(f"/v1/proposals/{waiting(one, 'long')['id']}/approve", headers=catalog.reviewer)
        eventually(lambda: input_rate(other, "long") == "2")


def test_a_replica_takes_over_from_one_killed_in_mid_sync(shared_postgres):
    catalog = shared_postgres
    with FeedServer() as feeds:
        follow(catalog, feeds.script("/", hang, reply(acme())), "5s")
        first = catalog.serve_process()
        eventually(lambda: feeds.requests)
        second = catalog.serve_process()
        assert (len(feeds.requests), input_rate(second)) == (1, "unknown")
        kill(first.process)
        eventually(lambda: input_rate(second) == "awaiting_review")


@pytest.fixture
def own_postgres():
    server = Postgres(find_binaries() or missing("PostgreSQL"))
    yield server
    server.remove()


def test_with_the_database_stopped_reads_go_on_and_writes_get_503_until_it_is_back(own_postgres, tmp_path):
    with Catalog(own_postgres.new_database(), tmp_path) as catalog:
        catalog.sync("2026-08-01", acme(), "--approve", TRUSTED)
        http = catalog.serve(local=False)
        http.headers.update(catalog.reviewer)
        assert input_rate(http) == "2"
        own_postgres.stop()
        call = {"host": "acme", "model": "m", "usage": {"input": 1000, "output": 1000}}
        price = {"rates": [{"meter": "input", "amount": "5"}]}
        assert (input_rate(http), http.post("/v1/cost", json=call).json()["total"]) == ("2", "0.012")
        assert [http.get(path).status_code for path in ("/healthz", "/v1/snapshot", "/v1/freshness")] == [200, 200, 503]
        assert "catalog_database_up 0.0" in http.get("/metrics").text
        assert http.post("/v1/prices/acme/m", json=price).status_code == 503
        catalog.run("check", code=2)
        own_postgres.start()
        eventually(lambda: http.post("/v1/prices/acme/m", json=price).status_code == 201)
        assert input_rate(http) == "5"


CHANGED = json.dumps(acme(2.2)).encode()
MISBEHAVIOUR = {
    "hangs": hang,
    "trickles": trickle_body,
    "429": reply(CHANGED, status=429, headers={"Retry-After": "3600"}),
    "500": reply(CHANGED, status=500),
    "redirects to HTML": redirect("/home"),
    "truncates": truncated(CHANGED),
    "gzip bomb": lambda handler: reply(gzip.compress(b" " * 2**22) * 256, headers={"Content-Encoding": "gzip"})(
        handler
    ),
}


@pytest.mark.parametrize("how", MISBEHAVIOUR)
def test_a_source_that_misbehaves_fails_alone_and_changes_no_price(catalog, how):
    catalog.sync("2026-08-01", acme(), "--approve", TRUSTED)
    with FeedServer() as feeds:
        feeds.serve("/home", "<!doctype html><title>Home</title>")
        catalog.env |= {
            "CATALOG_SOURCES": "models-dev,litellm",
            "CATALOG_SOURCE_TIMEOUT": "2s",
            "CATALOG_MODELS_DEV_URL": feeds.script("/bad", MISBEHAVIOUR[how]),
            "CATALOG_LITELLM_URL": feeds.serve(
                "/good", {"x": {"litellm_provider": "other", "input_cost_per_token": 1e-6}}
            ),
        }
        told = catalog.run("sync", code=1).stderr
    assert "models-dev failed" in told and "litellm" not in told
    answer = catalog.json("price", "acme", "m")
    assert (answer["rates"]["input"], answer["status"], catalog.json("proposals")["total"]) == ("2", "approved", 1)


def test_a_backup_of_a_running_catalog_restores_prices_queue_and_tokens(stocked, request, tmp_path):
    http, headers = stocked.serve(), stocked.reviewer
    if stocked.database_url.startswith("sqlite"):
        with closing(sqlite3.connect(tmp_path / "catalog.db")) as database:
            database.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
        url = f"sqlite:///{tmp_path}/backup.db"
    else:
        postgres = request.getfixturevalue("postgres")
        postgres.run("pg_dump", "--format=custom", "--file=backup.dump", stocked.database_url)
        postgres.run("pg_restore", "--dbname", url := postgres.new_database(), "backup.dump")
    with Catalog(url, tmp_path) as restored:
        copy = restored.serve()
        assert copy.get("/v1/snapshot").content == http.get("/v1/snapshot").content
        assert copy.post(f"/v1/proposals/{waiting(http, 'm')['id']}/approve", headers=headers).status_code == 200
        assert (input_rate(copy), input_rate(http)) == ("3", "2")
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(tmp_path / "backup.db")) as database:
            assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_the_migrations_build_exactly_the_declared_tables(any_catalog):
    any_catalog.run("token", "list")
    with closing(Database(any_catalog.database_url)) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        connection.commit()
    assert "newer release" in any_catalog.run("token", "list", code=1).stderr


def test_processes_that_start_together_migrate_once(any_catalog):
    processes = [any_catalog.spawn("token", "create", name, "--role", "reader") for name in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]


def test_a_large_decision_through_the_server_is_whole_and_served_at_once(any_catalog):
    any_catalog.sync("2026-08-01", models_dev(acme={f"m{n}": {"input": 2, "output": 10} for n in range(LARGE)}))
    http, everything = any_catalog.serve_process("--no-sync"), {"ids": list(range(1, LARGE + 1))}
    refused = http.post("/v1/proposals/approve", json=everything | {"note": "\0"}, headers=any_catalog.reviewer)
    assert refused.status_code == 400
    answer = http.post("/v1/proposals/approve", json=everything, headers=any_catalog.reviewer).json()
    assert (len(answer["approved"]), input_rate(http, "m1999")) == (LARGE, "2")
    assert http.get("/v1/history/acme/m0").json()["items"][0]["approved_by"] == "reviewer-1"
