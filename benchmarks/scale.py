"""Growth: ten times the entries, ten times the history, and a year of syncs that change nothing."""

import json
from collections.abc import Iterable
from contextlib import closing
from datetime import timedelta

from benchmarks.common import CATALOG, Result, Usage, Workspace, capture, process, timed, worker_megabytes
from benchmarks.http import lookups
from benchmarks.load import load
from benchmarks.processes import server_start
from catalog.curation import sync
from catalog.curation.readings import Reading
from catalog.pricing.times import utcnow
from catalog.settings import Settings
from catalog.store import sources
from catalog.store.database import Database
from tests.harness import TRUSTED, Catalog

# Runs of the same work on one machine differ by about a tenth.
AS_FAST = 0.9


def _grown(workspace: Workspace, copies: int, versions: int) -> tuple[Catalog, Usage]:
    """models.dev's newest capture with each host `copies` times, repriced until each entry has `versions`.

    The usage is that of the last sync, which gives every entry a version.
    """
    hosts, catalog = json.loads(capture("models-dev")), workspace.empty()
    for version in range(versions):
        for model in (model for host in hosts.values() for model in host["models"].values() if "cost" in model):
            model["cost"]["input"] = round(model["cost"]["input"] * 1.01, 8)
        feed = {f"{name}{copy or ''}": host for name, host in hosts.items() for copy in range(copies)}
        catalog.save("models-dev", f"2026-08-{version + 1:02}", feed)
        usage = process(*CATALOG, "sync", "--from", catalog.folder / "feeds", "--approve", TRUSTED, env=catalog.env)
    return catalog, usage


def tenfold(workspace: Workspace) -> Iterable[Result]:
    for what, sizes in (("entries", [(1, 1), (10, 1)]), ("history", [(1, 2), (1, 20)])):
        (small, small_sync), (large, large_sync) = (_grown(workspace, *size) for size in sizes)
        starts = [min(server_start(catalog, "/v1/prices/openai/gpt-5") for _ in range(2)) for catalog in (small, large)]
        with small, large:
            servers = [catalog.serve_process("--no-sync") for catalog in (small, large)]
            snapshots = [
                Usage(
                    timed(lambda http=http: http.get("/v1/snapshot").raise_for_status()), worker_megabytes(http.process)
                )
                for http in servers
            ]
            turns = [(http.base_url.port, lookups(http)) for http in servers] * 4
            loads = [load(port, requests, 2) for port, requests in turns]
        assert not any(one.failed for one in loads)
        before, after = (max(one.per_second for one in loads[side::2]) for side in (0, 1))
        yield Result.at_least(f"Ten times the {what}: lookups", after, before, "req/s", AS_FAST)
        for work, (before, after) in {"sync": (small_sync, large_sync), "start": starts, "snapshot": snapshots}.items():
            yield Result.at_most(f"Ten times the {what}: {work}, time", after.seconds, before.seconds, "s", 12)
            yield Result.at_most(f"Ten times the {what}: {work}, memory", after.megabytes, before.megabytes, "MB", 12)


def a_quiet_year(workspace: Workspace) -> Iterable[Result]:
    """All nine sources answer "not modified", four times a day."""
    catalog, settings, start = workspace.replayed(), Settings(), utcnow()
    before = (catalog.folder / "catalog.db").stat().st_size
    with closing(Database(catalog.database_url)) as database:
        with database.read() as connection:
            states = sources.states(connection).values()
        for number in range(4 * 365):
            at = start + number * timedelta(hours=6)
            summary = sync.apply(
                database, settings, [Reading(s.name, at, s.reader, digest=s.digest) for s in states], "schedule"
            )
            assert [outcome for _, outcome in summary.sources] == ["unchanged"] * 9
    growth = (sum(path.stat().st_size for path in catalog.folder.glob("catalog.db*")) - before) / 1e6
    yield Result(
        "Database growth over a year of unchanged syncs", growth, None, "MB", None, "at most 5 MB", growth <= 5
    )
