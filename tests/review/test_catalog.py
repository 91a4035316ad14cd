"""The catalog's pages, changes by hand, the log and "sync now"."""

import re
import threading

import pytest

from tests.feed_server import FeedServer, reply
from tests.harness import TRUSTED, models_dev
from tests.review.visitor import cost, open_ids, served, text, values, visit, with_change
from tests.support import eventually

MODEL = "/model?host=acme&model=m"
PRICE = {"host": "acme", "model": "m", "currency": "USD", "meter": ["input", "output", ""]}


@pytest.fixture
def reviewer(catalog):
    document = models_dev(acme={"m": cost(2), "org/../m?x#y": cost(7)}, cheap={"m": cost(1)}, dear={"m": cost(5)})
    catalog.sync("2026-01-01", document, "--approve", TRUSTED)
    return visit(catalog)


def test_an_empty_catalog_says_what_to_do(catalog):
    reviewer = visit(catalog)
    for path, words in (("/", "catalog sync"), ("/queue", "after a sync"), ("/catalog", "Nothing is approved yet")):
        assert words in text(reviewer.get(path))


def test_search_leads_to_a_model_whatever_its_id_holds(reviewer):
    (link,) = re.findall(r'href="(/model[^"]+)"', reviewer.get("/catalog?q=ORG").text)
    assert "standard any size 7.00 10.00" in text(reviewer.get(link.replace("&amp;", "&")))
    assert "waiting in the queue" in text(reviewer.get("/catalog?q=nothing"))


def test_a_model_shows_its_history_and_other_hosts(reviewer):
    reviewer.submit("/set-price", amount=["3", "10", ""], valid_from="2026-03-01", note="negotiated", **PRICE)
    page = text(reviewer.get(MODEL))
    assert "2026-01-01 2.00 10.00 2026-03-01 3.00 10.00" in page  # the chart's figures
    assert re.search(r"in force input 2 → 3 \(\+50%\) Set by hand by reviewer-a, .*: negotiated", page)
    assert "Evidence: models-dev (overruled)" in page
    assert re.search("cheap/m 1.00 .* dear/m 5.00", page)


def test_a_price_for_a_past_period_says_that_today_is_unchanged(reviewer):
    page = reviewer.submit("/set-price", amount=["3", "10", ""], valid_from="2025-01-01", **PRICE)
    assert "today's price is unchanged" in text(page) and served(reviewer.api, "acme/m") == "2"


def test_a_router_shows_its_upstreams_and_tiers(reviewer):
    tiers = {"meter": ["input", "input", "input"], "context_from": ["", "200001", ""], "service": ["", "", "Batch"]}
    reviewer.submit("/set-price", **PRICE | tiers, amount=["2", "4", "1"], upstream="fast/fp8")
    assert re.search("Upstreams .* acme/m via fast/fp8", text(reviewer.get(MODEL)))
    assert "standard up to 200,000 2.00 standard from 200,001 4.00 batch up to 200,000 1.00" in text(
        reviewer.get(f"{MODEL}&upstream=fast/fp8")
    )


def test_the_cross_check_shows_beside_the_entry(catalog):
    listing = {"data": [{"id": "openai/m", "pricing": {"prompt": "0.000001", "completion": "0.00001"}}]}
    catalog.save("openrouter", "2026-01-01", listing)
    catalog.sync("2026-01-01", models_dev(openai={"m": cost(2)}), "--approve", TRUSTED)
    page = text(visit(catalog).get("/model?host=openai&model=m"))
    assert "OpenRouter lists openai/m at a price that differs from the approved one (50%)" in page


def test_a_future_price_is_set_and_withdrawn(any_catalog):
    with_change(any_catalog)
    reviewer = visit(any_catalog)
    page = reviewer.submit("/set-price", amount=["4", "20", ""], valid_from="2099-01-01", **PRICE)
    assert "Set the price from 2099-01-01: input 2 → 4 (+100%)" in text(page)
    assert [served(reviewer.api, "acme/m", at=at) for at in ("2098-12-31", "2099-01-01")] == ["2", "4"]
    version = re.search(r'href="(/versions/\d+)">Withdraw', page.text)[1]
    assert "Withdrawn by reviewer-a" in text(reviewer.submit(f"{version}/withdraw", note="called off"))
    assert served(reviewer.api, "acme/m", at="2099-01-01") == "2"
    assert "withdrawn already" in text(reviewer.submit(f"{version}/withdraw"))


def test_a_model_that_no_source_has_gets_a_price_or_an_alias(reviewer):
    answer = reviewer.get("/model?host=acme&model=m-latest")
    assert answer.status_code == 404
    assert "near it: acme/m" in text(answer)

    answer = reviewer.submit("/alias", host="acme", name="m-latest", target="typo", note="our name")
    assert (answer.status_code, values(answer, "target"), values(answer, "note")) == (400, ["typo"], ["our name"])
    assert "m-latest From a reviewer" in text(reviewer.submit("/alias", host="acme", name="m-latest", target="m"))
    assert served(reviewer.api, "acme/m-latest") == "2"
    reviewer.submit("/alias", host="acme", name="m-latest", target="m", end="1")
    assert served(reviewer.api, "acme/m-latest") == "unknown"

    reviewer.submit("/set-price", **PRICE | {"model": "m-latest"}, amount=["9", "", ""])
    assert reviewer.api.get("/v1/prices/acme/m-latest").json()["rates"] == {"input": "9"}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"amount": ["1,000", "1", ""]}, "Rate 1 (input): '1,000' has a comma"),
        ({"amount": ["", "", ""]}, "at least one rate"),
        ({"amount": ["1", "1", "1"]}, "Rate 3: the amount needs a meter"),
        ({"meter": ["inptu", "output", ""]}, "Rate 1 (inptu): 'inptu' is not a meter"),
        ({"meter": ["input", "input", ""]}, "input has two amounts"),
        ({"currency": ["dollars"]}, "not a currency"),
        ({"valid_from": ["01/02/2027"]}, "write the year first"),
    ],
)
def test_a_mistake_in_a_price_is_named_and_nothing_is_lost(reviewer, mistake, words):
    answer = reviewer.submit("/set-price", **PRICE | {"amount": ["3", "12", ""]} | mistake)
    assert (answer.status_code, words in text(answer)) == (400, True)
    assert {name: values(answer, name) for name in mistake} == mistake
    assert served(reviewer.api, "acme/m") == "2"


def test_the_calculator_gives_the_cost_routes_answer(reviewer):
    usage = {"input": 2000, "cache_read": 8000, "output": 1000}
    total = reviewer.api.post("/v1/cost", json={"host": "acme", "model": "m", "usage": usage}).json()["total"]
    page = text(reviewer.get(f"{MODEL}&input=2,000&cache_read=8000&output=1000&cache_write=&service=standard"))
    assert total == "0.03"
    assert f"{total} USD estimated A cache rate is missing" in page
    assert "output 1,000 at 10.00 per million tokens 0.01" in page
    assert "unpriced acme/m has no price before 2026-01-01" in text(reviewer.get(f"{MODEL}&input=1&at=2025-01-01"))
    answer = reviewer.get(f"{MODEL}&input=1.000")
    assert ("not a whole number" in text(answer), values(answer, "input")) == (True, ["1.000"])


def test_the_log_tells_who_did_what_and_why(catalog):
    with_change(catalog)
    reviewer = visit(catalog)
    reviewer.submit(f"/proposals/{open_ids(reviewer.api)['m']}/approve", note="on their page")
    decision = "acme/m Approved the price from 2026-02-01 on their page reviewer-a"
    assert re.search(f"{decision}.* 1 change queued", text(reviewer.get("/activity")))
    assert decision not in text(reviewer.get("/activity?show=syncs"))


def test_sync_now_runs_one_sync_in_the_reviewers_name(catalog):
    release = threading.Event()

    def held(handler):
        release.wait(60)
        reply(models_dev(acme={"m": cost(2)}))(handler)

    with FeedServer() as feed:
        catalog.env |= {"CATALOG_SOURCES": "models-dev", "CATALOG_MODELS_DEV_URL": feed.script("/api.json", held)}
        reviewer = visit(catalog, "a $(b) --force", api=catalog.serve_process("--no-sync"))
        assert "A sync is running." in text(reviewer.submit("/sync"))
        assert "running already" in text(reviewer.submit("/sync"))
        release.set()
        eventually(lambda: not reviewer.get("/sync").json()["running"])
        assert len(feed.requests) == 1
    assert "1 new price queued a $(b) --force" in text(reviewer.get("/activity"))


def test_another_process_s_sync_shows_as_running(any_catalog):
    reviewer = visit(any_catalog)
    with reviewer.api.service.database.sync_lock(wait=True):
        assert "running already" in text(reviewer.submit("/sync"))
    eventually(lambda: "Sync now" in text(reviewer.get("/activity")))


def test_a_demo_says_so_on_every_page_and_never_syncs(catalog):
    catalog.env["CATALOG_DEMO"] = "true"
    reviewer = visit(catalog)
    for path in ("/", "/queue", "/catalog", "/activity", "/sign-in", "/nowhere"):
        page = reviewer.get(path).text
        assert "These prices are samples" in page
        assert "Sync now" not in page
    assert reviewer.submit("/sync").status_code == 409
