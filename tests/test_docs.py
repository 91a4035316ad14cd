"""The manual stays true: its examples run, its links lead somewhere, and it names every setting, command and route."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from catalog.cli import main
from catalog.settings import Settings
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# LiteLLM's other downloads, which the manual's settings leave on.
LITELLM_OFFLINE = ("ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "AUTOROUTER_PRESETS", "POLICY_TEMPLATES")


def examples(page):
    """The blocks marked `sh` or `python`, as one script. A `console` block needs more than the demo, and is not run."""
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return "".join(code if language == "sh" else f"python - <<'END'\n{code}END\n" for language, code in blocks)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run_against_the_demo(catalog, tmp_path, page):
    catalog.env["TMPDIR"] = str(tmp_path)
    http = catalog.serve_process("--demo")
    env = os.environ | {
        "CATALOG_DATABASE_URL": re.search(r"CATALOG_DATABASE_URL=(\S+)", http.process.log.read_text())[1],
        "CATALOG_CACHE_DIR": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    env |= {f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_OFFLINE}
    script = examples(page).replace("127.0.0.1:8000", f"127.0.0.1:{http.base_url.port}")
    done = subprocess.run(
        ["bash", "-xeuo", "pipefail", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_page_setting_command_and_route_is_documented(catalog):
    def text(name):
        return (ROOT / name).read_text()

    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text("README.md")] == []
    assert [
        name for name in Settings.model_fields if f"`CATALOG_{name.upper()}`" not in text("docs/operations.md")
    ] == []
    assert [name for name in main.commands if f"`catalog {name}" not in text("docs/commands.md")] == []
    paths = catalog.serve().get("/schema/openapi.json").json()["paths"]
    assert [path for path in paths if path not in text("docs/api.md")] == []


@pytest.mark.parametrize("command", main.commands)
def test_every_command_shows_an_example(catalog, command):
    assert re.search(rf"Examples?:\n(.*\n)*.*catalog {command}", catalog.run(command, "--help").stdout)
