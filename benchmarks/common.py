"""What the benchmarks share: results, whole-process measurements and prepared catalogs."""

import gzip
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from msgspec import Struct

from tests.harness import TRUSTED, Catalog
from tests.support import FEEDS

MAIN_SOURCES = ("models-dev", "litellm", "openrouter")
CATALOG = (sys.executable, "-m", "catalog")
# A small process in between, since a child's peak memory starts from its parent's size.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss / 1024)
"""


class Result(Struct):
    work: str
    ours: float
    peer: float | None  # what it is held against, in the same unit
    unit: str
    ratio: float | None
    target: str
    met: bool

    @classmethod
    def at_most(cls, work: str, ours: float, peer: float, unit: str, times: float) -> "Result":
        return cls(work, ours, peer, unit, ours / peer, f"at most {times}x", ours <= times * peer)

    @classmethod
    def at_least(cls, work: str, ours: float, peer: float, unit: str, times: float) -> "Result":
        return cls(work, ours, peer, unit, ours / peer, f"at least {times}x", ours >= times * peer)


class Usage(Struct, order=True):
    seconds: float
    megabytes: float


def process(*command: object, env: dict[str, str] | None = None, code: int = 0) -> Usage:
    """The time and peak memory of a whole process."""
    measured = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(measured, env=os.environ | (env or {}), capture_output=True, text=True, check=True)
    status, seconds, megabytes = map(float, done.stdout.split())
    assert status == code, done.stderr
    return Usage(seconds, megabytes)


def best_of(rounds: int, *works: Callable[[], Usage]) -> list[Usage]:
    """Each work's quickest run. They take turns, so that a busy moment hits all alike."""
    return [min(runs) for runs in zip(*([work() for work in works] for _ in range(rounds)), strict=True)]


def python(program: str, *arguments: object) -> Callable[[], Usage]:
    return lambda: process(sys.executable, "-c", program, *arguments)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def worker_megabytes(server: subprocess.Popen[bytes]) -> float:
    """The peak memory of the server's largest child. Linux only."""
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    lines = (line for pid in children for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return max(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def capture(source: str, position: int = -1) -> bytes:
    return gzip.decompress(sorted((FEEDS / source).glob("*.gz"))[position].read_bytes())


class Workspace:
    """Catalogs to measure on. Each call gives a new one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def empty(self) -> Catalog:
        folder = Path(mkdtemp(dir=self.folder))
        return Catalog(f"sqlite:///{folder}/catalog.db", folder)

    def copy(self, original: Catalog) -> Catalog:
        catalog = self.empty()
        shutil.copy(original.folder / "catalog.db", catalog.folder)
        return catalog

    def replayed(self) -> Catalog:
        """All captures, replayed with approval."""
        return self.copy(self._replayed)

    def queued(self) -> Catalog:
        """The newest captures, with nothing approved."""
        return self.copy(self._queued)

    @cached_property
    def _replayed(self) -> Catalog:
        return self._synced("--approve", TRUSTED)

    @cached_property
    def _queued(self) -> Catalog:
        return self._synced("--latest")

    def _synced(self, *options: str) -> Catalog:
        catalog = self.empty()
        process(*CATALOG, "sync", "--from", FEEDS, *options, env=catalog.env)
        return catalog
