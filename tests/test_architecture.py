"""The import rules of docs/architecture.md."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from tests.support import ROOT

EDGES = {"sqlalchemy", "sqlmodel", "alembic", "sqlite3", "psycopg", "litestar", "granian", "httpx", "apscheduler"}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("catalog", "sources")
    for path in (ROOT / package).rglob("*.py")
}


def imports(module):
    """Also those inside functions."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return found


GRAPH = {module: imports(module) for module in MODULES}


def within(module, *packages):
    return any(module == package or module.startswith(f"{package}.") for package in packages)


def reachable(package):
    seen, waiting = set(), [module for module in MODULES if within(module, package)]
    assert waiting
    while waiting:
        new = GRAPH.get(waiting.pop(), set()) - seen
        seen |= new
        waiting += new
    return seen


def test_no_modules_and_no_packages_import_each_other_in_a_circle():
    TopologicalSorter(GRAPH).prepare()
    packages = {}
    for module, imported in GRAPH.items():
        own, *others = (".".join(name.split(".")[:2]) for name in (module, *imported))
        packages.setdefault(own, set()).update(set(others) - {own})
    assert len(list(TopologicalSorter(packages).static_order())) > 10


@pytest.mark.parametrize(
    "package", ["catalog.pricing", "catalog.usage", "catalog.exports", "catalog.curation.decide", "sources"]
)
def test_pure_code_imports_no_database_server_or_http_library(package):
    assert not [name for name in reachable(package) if within(name, *EDGES, "catalog.store")]


def test_the_client_imports_no_database_or_server_library():
    assert not [name for name in reachable("catalog.client") if within(name, *EDGES - {"httpx"})]


def test_sources_know_only_pricing_and_the_catalog_names_no_source():
    assert all(within(name, "catalog.pricing") for name in reachable("sources") if within(name, "catalog"))
    assert not [name for name in reachable("catalog") if within(name, "sources")]


@pytest.mark.parametrize("statement", ["from catalog import Client", "import catalog.cli"])
def test_heavy_libraries_wait_until_they_are_needed(statement):
    program = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {*EDGES, "pydantic", "rich"} & set(loaded)
