import os
import shutil

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from tests.harness import TRUSTED, Catalog, offline_environment
from tests.postgres import Postgres, find_binaries
from tests.support import FEEDS, SHARED, missing

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A developer's own settings must not reach a test, nor a test their catalog.
for _name in [name for name in os.environ if name.startswith("CATALOG_") and name != "CATALOG_TEST_DATA"]:
    del os.environ[_name]
os.environ.pop("XAI_API_KEY", None)
os.environ.update(offline_environment())


@pytest.fixture(scope="session")
def postgres():
    server = Postgres(find_binaries() or missing("PostgreSQL"))
    yield server
    server.remove()


@pytest.fixture
def catalog(tmp_path):
    """An empty catalog on SQLite."""
    with Catalog(f"sqlite:///{tmp_path}/catalog.db", tmp_path) as catalog:
        yield catalog


@pytest.fixture(params=["sqlite", "postgresql"])
def any_catalog(request, tmp_path):
    """An empty catalog, once on each database."""
    url = f"sqlite:///{tmp_path}/catalog.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with Catalog(url, tmp_path) as catalog:
        yield catalog


def _copy_of_captures(name, options, tmp_path_factory, tmp_path):
    if not FEEDS.is_dir():
        pytest.skip(f"no real captures in {SHARED}")
    # Built once, also where several workers run the tests.
    root = tmp_path_factory.getbasetemp()
    built = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / f"{name}.db"
    with FileLock(f"{built}.building"):
        if not built.exists():
            Catalog(f"sqlite:///{built}.part", tmp_path).run("sync", "--from", FEEDS, *options)
            shutil.move(f"{built}.part", built)
    shutil.copy(built, tmp_path / f"{name}.db")
    return Catalog(f"sqlite:///{tmp_path}/{name}.db", tmp_path)


@pytest.fixture
def replayed(tmp_path_factory, tmp_path):
    """A copy of the catalog after all real captures were replayed with approval."""
    with _copy_of_captures("replayed", ["--approve", TRUSTED], tmp_path_factory, tmp_path) as catalog:
        yield catalog


@pytest.fixture
def queued(tmp_path_factory, tmp_path):
    """A copy of the catalog after a first sync of the newest real captures: a full queue, and nothing approved."""
    with _copy_of_captures("queued", ["--latest"], tmp_path_factory, tmp_path) as catalog:
        yield catalog
