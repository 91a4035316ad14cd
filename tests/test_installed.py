"""The package as users get it: installed outside the checkout, and extended by a plug-in."""

import os
import re
import subprocess
import sys
import sysconfig

import pytest

from tests.feed_server import FeedServer
from tests.support import ROOT

OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation")


def pip(command, *arguments):
    subprocess.run([sys.executable, "-m", "pip", command, *OFFLINE, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package_and_leaves_the_real_catalog_alone(catalog, tmp_path, origin):
    if origin == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, ROOT)
    elif not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    pip("install", "--target", tmp_path / "site", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    # Without `site`, Python does not find the checkout through the development install.
    catalog.env["PYTHONPATH"] = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    http = catalog.serve_process("--demo", program=(sys.executable, "-S", "-m", "catalog"))

    answer = http.get("/v1/prices/anthropic/claude-sonnet-5")
    assert answer.json()["rates"]["input"] == "2" and "samples" in answer.headers["x-catalog-demo"]
    assert {"conflict", "suspect"} <= {item["grade"] for item in http.get("/v1/proposals").json()["items"]}
    entries = http.get("/v1/prices?limit=1000").json()["items"]
    assert any(entry["upstream"] for entry in entries) and any(entry["currency"] == "EUR" for entry in entries)
    assert any(len(entry["context_tiers"]) > 1 for entry in entries) and len(entries) >= 30
    assert http.get("/v1/freshness").status_code == 200
    link = re.search(r"http://\S+/sign-in\S+", http.process.log.read_text())[0]
    assert "sample" in http.get(link, follow_redirects=True).text
    assert not (tmp_path / "catalog.db").exists()
    http.process.terminate()
    assert http.process.wait(60) == 0


def test_the_plug_in_from_the_docs_becomes_a_source_once_installed(catalog, tmp_path):
    manual = (ROOT / "docs" / "sources.md").read_text().partition("## Adding a source")[2]
    (package := tmp_path / "plug-in").mkdir()
    for language, name in (("python", "acme_prices.py"), ("toml", "pyproject.toml")):
        (package / name).write_text(re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1])
    pip("install", "--target", tmp_path / "site", package)
    with FeedServer() as feeds:
        url = feeds.serve("/", {"m": {"input": 2, "output": 10}})
        catalog.env |= {"PYTHONPATH": str(tmp_path / "site"), "CATALOG_ACME_URL": url}
        assert catalog.spawn("sync", "acme", "--approve", "official").wait() == 0
    assert catalog.json("price", "acme", "m")["rates"] == {"input": "2", "output": "10"}
