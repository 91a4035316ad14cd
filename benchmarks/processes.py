"""Whole processes: syncs, the server's start and the quick commands."""

import time
from collections.abc import Iterable

from benchmarks.common import (
    CATALOG,
    MAIN_SOURCES,
    Result,
    Usage,
    Workspace,
    best_of,
    capture,
    process,
    python,
    worker_megabytes,
)
from tests.harness import Catalog

ROUNDS = 5
_LOADS = "import json, sys\nfor path in sys.argv[1:]: json.loads(open(path, 'rb').read())"


def sync(workspace: Workspace) -> Iterable[Result]:
    bodies = {source: capture(source) for source in MAIN_SOURCES}
    catalogs = []

    def sync_of(catalog: Catalog, day: str) -> Usage:
        for source, body in bodies.items():
            catalog.save(source, day, body)
        return process(*CATALOG, "sync", "--from", catalog.folder / "feeds", env=catalog.env)

    def first() -> Usage:
        catalogs.append(workspace.empty())
        return sync_of(catalogs[-1], "2026-12-30")

    def loads() -> Usage:
        return python(_LOADS, *catalogs[-1].folder.glob("feeds/*/2026-12-30.json"))()

    new, unchanged, peer = best_of(ROUNDS, first, lambda: sync_of(catalogs[-1], "2026-12-31"), loads)
    assert catalogs[-1].json("proposals", "--limit", 1)["total"] >= 12_500
    size = f"{sum(map(len, bodies.values())) / 1e6:.0f} MB"
    yield Result.at_most(f"First sync of three lists ({size}), beside `json.loads`", new.seconds, peer.seconds, "s", 25)
    yield Result.at_most("Unchanged sync of them, beside `json.loads`", unchanged.seconds, peer.seconds, "s", 10)


def server_start(catalog: Catalog, path: str) -> Usage:
    """To the first price, with the worker's peak memory by then."""
    with Catalog(catalog.database_url, catalog.folder) as running:
        began = time.perf_counter()
        http = running.serve_process("--no-sync")
        assert "rates" in http.get(path).json()
        return Usage(time.perf_counter() - began, worker_megabytes(http.process))


def start(workspace: Workspace) -> Iterable[Result]:
    with workspace.replayed() as catalog:
        ours, peer = best_of(ROUNDS, lambda: server_start(catalog, "/v1/prices/openai/gpt-5"), python("import litellm"))
        yield Result.at_most(
            "Server start to the first price, beside `import litellm`", ours.seconds, peer.seconds, "s", 1
        )
        yield Result.at_most("A worker's memory, beside `import litellm`", ours.megabytes, peer.megabytes, "MB", 1)

        url = catalog.serve_process("--no-sync").base_url
        commands = (lambda: process(*CATALOG, "check", "--url", url, code=1), lambda: process(*CATALOG, "--help"))
        *ours, peer = best_of(2 * ROUNDS, *commands, python("import genai_prices"))
        for name, usage in zip(("check --url", "--help"), ours, strict=True):
            yield Result.at_most(
                f"`catalog {name}`, beside `import genai_prices`", usage.seconds, peer.seconds, "s", 1.5
            )
