"""`python -m benchmarks [PART...]`: measures each part beside its peer, and prints one table. Exits 1 on a miss."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import costs, http, pages, processes, scale
from benchmarks.common import Result, Workspace
from tests.harness import offline_environment
from tests.support import FEEDS


def _costs(workspace: Workspace) -> Iterable[Result]:
    with workspace.replayed() as catalog:
        return costs.run(str(catalog.serve_process("--no-sync").base_url))


def _pages(workspace: Workspace) -> Iterable[Result]:
    with workspace.queued() as catalog:
        return pages.run(str(catalog.serve_process("--no-sync").base_url), catalog.token("benchmark", "reviewer"))


PARTS = {
    "http": http.throughput,
    "busy": http.while_busy,
    "costs": _costs,
    "sync": processes.sync,
    "start": processes.start,
    "pages": _pages,
    "scale": scale.tenfold,
    "year": scale.a_quiet_year,
}


def _figure(value: float | None, unit: str) -> str:
    return "" if value is None else f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def main(names: list[str]) -> int:
    if not FEEDS.is_dir():
        sys.exit(f"The benchmark needs saved feeds in {FEEDS}: see docs/performance.md.")
    if set(names) - PARTS.keys():
        sys.exit(f"The parts are: {', '.join(PARTS)}.")
    for name in [name for name in os.environ if name.startswith("CATALOG_")] + ["PYTHONDONTWRITEBYTECODE"]:
        os.environ.pop(name, None)  # installed code, the peers' too, is compiled
    misses = 0
    print("| Work | Catalog | Held against | Ratio | Target | |\n|---|--:|--:|--:|---|---|")
    with TemporaryDirectory(prefix="catalog-benchmark-") as folder:
        os.environ.update(offline_environment(), CATALOG_CACHE_DIR=folder)
        workspace = Workspace(Path(folder))
        for name in names or PARTS:
            for r in PARTS[name](workspace):
                ratio = "" if r.ratio is None else f"{r.ratio:.3g}x"
                cells = (r.work, _figure(r.ours, r.unit), _figure(r.peer, r.unit), ratio, r.target)
                print(f"| {' | '.join(cells)} | {'met' if r.met else '**missed**'} |", flush=True)
                misses += not r.met
    return int(misses > 0)


sys.exit(main(sys.argv[1:]))
