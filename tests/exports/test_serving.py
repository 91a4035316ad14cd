"""The route and the command, and the real clients pointed at them."""

import json
import os
import subprocess
import sys
from datetime import timedelta
from unittest import mock

import pytest

from catalog.pricing.times import utcnow
from catalog.records import DatabaseDown
from tests.harness import TRUSTED, models_dev

FORMATS = ["litellm", "genai-prices", "csv"]
ROW = {"litellm_provider": "groq", "mode": "chat", "input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5}


@pytest.fixture
def priced(catalog):
    catalog.sync("2026-01-01", models_dev(groq={"m": {"input": 2, "output": 10}}), "--approve", TRUSTED)
    return catalog


def set_price(catalog, http, amount, model="m", **more):
    rates = [{"meter": "input", "amount": amount}, {"meter": "output", "amount": "10"}]
    answer = http.post(f"/v1/prices/groq/{model}", json={"rates": rates} | more, headers=catalog.reviewer)
    assert answer.is_success, answer.text


def later(http, name, **delay):
    with mock.patch("catalog.api.exports.utcnow", return_value=utcnow() + timedelta(**delay)):
        return http.get(f"/v1/export/{name}")


@pytest.mark.parametrize("name", FORMATS)
def test_the_route_and_the_command_give_the_same_bytes_and_the_etag_follows_a_review(priced, name):
    http = priced.serve()
    first = http.get(f"/v1/export/{name}")
    assert first.content == priced.run("export", name).stdout_bytes
    assert first.headers["content-encoding"] == "gzip"
    assert first.headers["content-type"].startswith("text/csv" if name == "csv" else "application/json")
    known = {"if-none-match": first.headers["etag"]}
    assert http.get(f"/v1/export/{name}", headers=known).status_code == 304
    set_price(priced, http, "3")
    assert http.get(f"/v1/export/{name}", headers=known).status_code == 200


def test_the_copy_expires_when_a_version_or_an_alias_falls_due(priced):
    http, start = priced.serve(), utcnow()
    set_price(priced, http, "3", valid_from=(start + timedelta(minutes=1)).isoformat())
    alias = {"target": "m", "valid_from": (start + timedelta(minutes=2)).isoformat()}
    assert http.post("/v1/aliases/groq/latest", json=alias, headers=priced.reviewer).is_success
    found = [later(http, "litellm", minutes=minutes).json() for minutes in (0, 1, 2)]
    assert [rows["groq/m"]["input_cost_per_token"] for rows in found] == [2e-6, 3e-6, 3e-6]
    assert ["groq/latest" in rows for rows in found] == [False, False, True]


def test_the_copy_expires_when_an_exchange_rate_grows_too_old(priced):
    today = utcnow().date().isoformat()
    namespace = "http://www.ecb.int/vocabulary/2002-08-01/eurofxref"
    day = f'<Cube time="{today}"><Cube currency="USD" rate="1.1"/></Cube>'
    priced.sync(today, f'<Envelope xmlns="{namespace}"><Cube>{day}</Cube></Envelope>'.encode(), source="ecb")
    http = priced.serve()
    set_price(priced, http, "2", model="euros", currency="EUR")
    assert ["groq/euros" in later(http, "litellm", days=days).json() for days in (0, 12)] == [True, False]


def test_a_cancelled_rise_leaves_every_export(priced):
    http = priced.serve()
    before = [http.get(f"/v1/export/{name}").content for name in FORMATS]
    set_price(priced, http, "3", valid_from=(utcnow() + timedelta(days=30)).date().isoformat())
    assert all(http.get(f"/v1/export/{name}").content not in before for name in FORMATS)
    rise = http.get("/v1/prices/groq/m", params={"at": "2999-01-01"}).json()["version"]
    assert http.post(f"/v1/versions/{rise}/withdraw", json={}, headers=priced.reviewer).is_success
    assert [http.get(f"/v1/export/{name}").content for name in FORMATS] == before


def test_the_export_follows_the_list_and_outlives_the_database(priced):
    priced.sync("2026-02-01", {"groq/m": ROW, "groq/new": ROW}, source="litellm")
    http = priced.serve()
    assert list(http.get("/v1/export/litellm").json()) == ["groq/m"]
    assert list(http.get("/v1/export/litellm?passthrough=true").json()) == ["groq/m", "groq/new"]
    assert list(json.loads(priced.run("export", "litellm", "--passthrough").stdout)) == ["groq/m", "groq/new"]

    revision = http.service.snapshot.revision
    priced.sync("2026-02-02", {"groq/m": ROW | {"supports_vision": True}, "groq/new": ROW}, source="litellm")
    assert http.service.refresh().revision == revision
    assert http.get("/v1/export/litellm").json()["groq/m"]["supports_vision"]
    with mock.patch.object(http.service.database, "read", side_effect=DatabaseDown("gone")):
        assert http.get("/v1/export/litellm").json()["groq/m"]["supports_vision"]


def test_an_empty_catalog_and_a_wrong_question_get_a_clear_error(catalog):
    http = catalog.serve()
    for name in ("litellm", "genai-prices"):
        answer = http.get(f"/v1/export/{name}")
        assert (answer.status_code, "No price is approved" in answer.json()["detail"]) == (404, True)
        failed = catalog.run("export", name, code=1)
        assert (failed.stdout, "No price is approved" in failed.stderr) == ("", True)
    assert len(http.get("/v1/export/csv").text.splitlines()) == 1
    assert "choose litellm, genai-prices, csv" in http.get("/v1/export/xml").json()["detail"]
    assert http.get("/v1/export/csv?passthrough=true").status_code == 400
    assert "litellm format only" in catalog.run("export", "csv", "--passthrough", code=2).stderr


def test_the_command_says_what_it_left_out(priced):
    priced.sync("2026-02-01", models_dev(acme={"m": {"input": 2, "output": 10}}), "--approve", TRUSTED)
    assert priced.run("export", "litellm").stderr.splitlines() == [
        "Exported 1 row.",
        "Left out 1 name: LiteLLM has no provider for its host.",
    ]


LITELLM = """
import threading, litellm
from litellm.litellm_core_utils.get_model_cost_map import get_model_cost_map_source_info
for thread in threading.enumerate():
    if thread.name == "litellm-model-cost-map-refresh":
        thread.join()
assert get_model_cost_map_source_info()["source"] == "remote"
print(sum(litellm.cost_per_token("groq/m", prompt_tokens=1000, completion_tokens=1000)))
"""
GENAI_PRICES = """
import os
from genai_prices import UpdatePrices, extract_usage
UpdatePrices(url=os.environ["EXPORTS"] + "/genai-prices").start(wait=True)
response = {"model": "m", "usage": {"prompt_tokens": 1000, "completion_tokens": 1000}}
print(extract_usage(response, provider_id="groq").calc_price().total_price)
"""


@pytest.mark.parametrize("program", [LITELLM, GENAI_PRICES], ids=["litellm", "genai-prices"])
def test_a_real_client_with_a_token_bills_the_rate_that_a_reviewer_just_set(priced, program):
    priced.env["CATALOG_PUBLIC_READS"] = "false"
    token, http = priced.token("gateway", "reader"), priced.serve_process("--no-sync")
    for name in FORMATS:
        assert http.get(f"/v1/export/{name}").status_code == 401
        assert http.get(f"/v1/export/{name}", auth=("reader", token)).status_code == 200
    set_price(priced, http, "1.5")

    exports = f"http://reader:{token}@127.0.0.1:{http.base_url.port}/v1/export"
    environment = {name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")} | {
        "EXPORTS": exports,
        "LITELLM_MODEL_COST_MAP_URL": f"{exports}/litellm",
        "LITELLM_LOCAL_MODEL_COST_MAP": "False",
        "MODEL_COST_MAP_MIN_MODEL_COUNT": "1",
        "MODEL_COST_MAP_MAX_SHRINK_RATIO": "0",
        # Its other downloads.
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "LITELLM_LOCAL_BLOG_POSTS": "True",
        "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    }
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(0.0115)
