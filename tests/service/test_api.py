"""The JSON API, over HTTP, on both databases."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from catalog.pricing.snapshot import Snapshot
from tests.harness import TRUSTED, models_dev
from tests.service.conftest import input_rate, waiting
from tests.support import eventually

BY_HAND = {"currency": "usd", "note": "negotiated", "rates": [{"meter": "input", "amount": "1.50"}]}


def test_a_price_is_answered_with_its_version_and_plain_amounts(stocked):
    http = stocked.serve()
    answer = http.get("/v1/prices/ACME/long?at=2026-09-01T02:00+02:00&context=300000").json()
    expected = {
        "host": "acme",
        "model": "long",
        "upstream": None,
        "revision": 2,
        "status": "approved",
        "valid_from": "2026-08-01T00:00:00Z",
        "valid_to": None,
        "currency": "USD",
        "fx": None,
        "service": "standard",
        "context_from": 200001,
        "context_tiers": [0, 200001],
        "rates": {"input": "4", "output": "15"},
    }
    assert {name: answer[name] for name in expected} == expected
    assert input_rate(http, "org/tiny") == input_rate(http, "org%2Ftiny") == "0.0000002"


def test_a_miss_or_a_bad_question_says_why(stocked):
    http = stocked.serve()
    for path, status, words in [
        ("acme/lng", 404, "Near names: long"),
        ("acme/m-mini", 404, "Near names: m."),
        ("acme/orgtiny", 404, "Near names: org/tiny"),
        ("acme/n", 404, "awaiting review"),
        ("acme/m?at=2026-07-31", 404, "no price before 2026-08-01"),
        ("acme/m?service=batch", 404, "no 'batch' rates"),
        ("acme/m?region=eu", 404, "region 'eu'"),
        ("acme/m?upstream=x", 404, "via x"),
        ("acme/m?currency=EUR", 404, "catalog sync ecb"),
        ("acme/m?revision=99", 404, "no revision 99"),
        ("m", 404, "Hosts of 'm': acme"),
        ("acme/m?at=01/02/2026", 400, "year first"),
        ("acme/m?context=-1", 400, "context"),
        ("acme/m?contxt=300000", 400, "contxt"),
        ("acme/m?context=1&context=2", 400, "twice"),
        ("acme/m%00", 400, "NUL"),
    ]:
        answer = http.get(f"/v1/prices/{path}")
        assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json"), path
        assert words in answer.json()["detail"]


def test_an_approval_is_served_at_once_and_recorded_with_its_evidence(stocked):
    http = stocked.serve()
    proposal = waiting(http, "m")
    assert (proposal["kind"], proposal["grade"], proposal["deviation"]) == ("change", "single", "0.5")
    assert http.get("/v1/prices/acme/m").json()["status"] == "disputed"
    url = f"/v1/proposals/{proposal['id']}/approve"
    assert http.post(url, json={"note": "on their blog"}, headers=stocked.reviewer).status_code == 200
    assert [input_rate(http), input_rate(http, at="2026-08-16T15:59"), input_rate(http, revision=2)] == ["3", "2", "2"]
    first, second = http.get("/v1/history/acme/m").json()["items"]
    assert first["valid_to"] == second["valid_from"] == "2026-08-16T16:00:00Z"
    assert (second["approved_by"], second["note"]) == ("reviewer-1", "on their blog")
    assert second["evidence"][0]["source"] == "models-dev"
    again = http.post(url, headers=stocked.reviewer)
    assert again.status_code == 409 and "approved by reviewer-1" in again.json()["detail"]


def test_of_simultaneous_decisions_exactly_one_stands(stocked):
    http = stocked.serve()
    base, headers = f"{http.base_url}/v1/proposals/{waiting(http, 'm')['id']}", stocked.reviewer
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda verb: httpx.post(f"{base}/{verb}", headers=headers), ["approve", "reject"] * 3)
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 5


def test_a_proposal_can_be_corrected_rejected_and_reopened(stocked):
    http = stocked.serve()
    corrected = {"valid_from": "2026-06-01", "rates": [{"meter": "input", "amount": 0.9}]}
    http.post(f"/v1/proposals/{waiting(http, 'n')['id']}/approve", json=corrected, headers=stocked.reviewer)
    assert input_rate(http, "n", at="2026-06-01") == "0.9"
    base = f"/v1/proposals/{waiting(http, 'm')['id']}"
    assert http.post(f"{base}/reject", headers=stocked.reviewer).json()["status"] == "rejected"
    assert [http.get(f"/v1/proposals?status={status}").json()["total"] for status in ("pending", "rejected")] == [0, 1]
    assert http.post(f"{base}/reopen", headers=stocked.reviewer).json()["items"] == [waiting(http, "m")]


def test_a_bulk_approval_names_what_it_skipped(stocked):
    http = stocked.serve()
    ids = [waiting(http, "m")["id"], waiting(http, "n")["id"]]
    answer = http.post("/v1/proposals/approve", json={"ids": [*ids, 999]}, headers=stocked.reviewer).json()
    assert (answer["approved"], [one["id"] for one in answer["skipped"]]) == (sorted(ids), [999])
    assert (input_rate(http), input_rate(http, "n")) == ("3", "1")
    assert http.post("/v1/proposals/approve", json={"ids": ids}, headers=stocked.reviewer).status_code == 409


def test_a_price_by_hand_can_be_future_dated_withdrawn_and_reverted(stocked):
    http, headers = stocked.serve(), stocked.reviewer
    future = http.post("/v1/prices/acme/long", json=BY_HAND | {"valid_from": "2099-01-01"}, headers=headers)
    assert (future.status_code, input_rate(http, "long"), input_rate(http, "long", at="2099-01-01")) == (
        201,
        "2",
        "1.5",
    )
    assert http.post(f"/v1/versions/{future.json()['id']}/withdraw", headers=headers).json()["withdrawn"]
    assert input_rate(http, "long", at="2099-01-01") == "2"
    first = http.get("/v1/prices/acme/long").json()["version"]
    http.post("/v1/prices/acme/long", json=BY_HAND, headers=headers)
    assert input_rate(http, "long") == "1.5"
    http.post(f"/v1/versions/{first}/revert", headers=headers)
    assert input_rate(http, "long") == "2"
    changes = http.get("/v1/changes?since=2").json()
    assert [change["kind"] for change in changes["items"]] == ["version", "withdrawal", "version", "version"]
    assert http.get("/v1/changes", params={"since": changes["revision"]}).json()["items"] == []


def test_a_private_model_needs_no_source_and_keeps_every_digit(any_catalog):
    http = any_catalog.serve()
    rates = [
        {"meter": "input", "amount": "0.00000001875"},
        {"meter": "input", "amount": "123456.7890123456", "window": "sat-sun 00:00-24:00"},
        {"meter": "web_search", "amount": "0.01"},
        {"meter": "web_search", "amount": "0.05", "variant": "high"},
    ]
    http.post("/v1/prices/acme/own", json={"rates": rates, "valid_from": "2026-01-01"}, headers=any_catalog.reviewer)
    answer = any_catalog.json("price", "acme", "own", "--at", "2026-01-02")
    assert (answer["status"], answer["rates"]["input"]) == ("approved", "0.00000001875")
    assert answer["variants"] == {"web_search": {"high": "0.05"}}
    assert input_rate(http, "own", at="2026-01-03") == "123456.7890123456"


def test_a_bad_price_is_refused_and_nothing_is_stored(stocked):
    http = stocked.serve()
    one = {"meter": "input", "amount": "1"}
    for body, words in [
        ({"rates": [one | {"amount": "-1"}]}, "not an amount"),
        ({"rates": [one | {"amount": "NaN"}]}, "not an amount"),
        ({"rates": [one | {"amount": "1e999999"}]}, "not an amount"),
        ({"rates": [one | {"meter": "inptu"}]}, "not a meter"),
        ({"rates": [one, one | {"amount": "2"}]}, "two amounts"),
        ({"rates": [one | {"window": "weekends"}]}, "time window"),
        ({"rates": [one | {"context": 5}]}, "context"),
        ({"rates": [one], "currency": "dollars"}, "currency"),
        ({"rates": [one], "validfrom": "2099-01-01"}, "validfrom"),
        ({"rates": []}, "rates"),
    ]:
        answer = http.post("/v1/prices/acme/m", json=body, headers=stocked.reviewer)
        assert answer.status_code == 400 and words in answer.json()["detail"], body
    for content, status in [(b"[" * 100_000, 400), (b"{", 400), (b"\xff", 400), (b"", 400), (b" " * 2**21, 413)]:
        assert http.post("/v1/prices/acme/m", content=content, headers=stocked.reviewer).status_code == status
    assert http.get("/v1/history/acme/m").json()["total"] == 1


def test_an_alias_by_hand_answers_with_the_model_it_means(stocked):
    http = stocked.serve()
    assert http.post("/v1/aliases/acme/prod", json={"target": "nope"}, headers=stocked.reviewer).status_code == 400
    assert http.post("/v1/aliases/acme/prod", json={"target": "long"}, headers=stocked.reviewer).status_code == 201
    assert http.get("/v1/prices/acme/prod").json()["model"] == "long"
    assert "an alias only from" in http.get("/v1/prices/acme/prod?at=2026-08-02").json()["detail"]
    assert [alias["name"] for alias in http.get("/v1/aliases?host=acme").json()["items"]] == ["prod"]


def test_lists_are_paged_and_deciding_one_page_skips_nothing(any_catalog):
    any_catalog.sync("2026-08-01", models_dev(acme={f"m%{n}": {"input": 1, "output": 2} for n in range(5)}))
    http, cursor, seen = any_catalog.serve(), "", []
    assert [http.get("/v1/proposals", params={"q": q}).json()["total"] for q in ("M%3", "m_")] == [1, 0]
    while cursor is not None:
        page = http.get("/v1/proposals", params={"limit": 2, "cursor": cursor}).json()
        ids, cursor = [item["id"] for item in page["items"]], page["next"]
        seen += http.post("/v1/proposals/approve", json={"ids": ids}, headers=any_catalog.reviewer).json()["approved"]
    assert len(set(seen)) == 5
    first = http.get("/v1/prices?host=ACME&limit=3").json()
    rest = http.get("/v1/prices", params={"host": "acme", "cursor": first["next"]}).json()
    assert (first["total"], len(first["items"]), len(rest["items"]), rest["next"]) == (5, 3, 2, None)
    assert [http.get(f"/v1/prices?{query}").status_code for query in ("limit=1001", "cursor=x")] == [400, 400]


def test_another_process_s_write_is_served_without_a_restart(stocked):
    http = stocked.serve()
    stocked.run("approve", waiting(http, "m")["id"])
    assert input_rate(http, revision=3) == "3"
    stocked.run("approve", waiting(http, "n")["id"])
    eventually(lambda: input_rate(http, "n") == "1")


def test_the_snapshot_is_compressed_and_has_an_etag_that_moves_with_it(stocked):
    http = stocked.serve()
    answer = http.get("/v1/snapshot")
    assert (answer.headers["content-encoding"], Snapshot.decode(answer.content).revision) == ("gzip", 2)
    assert http.get("/v1/snapshot", headers={"accept-encoding": "identity"}).content == answer.content
    known = {"if-none-match": answer.headers["etag"]}
    assert http.get("/v1/snapshot", headers=known).status_code == 304
    http.post("/v1/prices/acme/m", json=BY_HAND, headers=stocked.reviewer)
    assert http.get("/v1/snapshot", headers=known).status_code == 200


def test_models_in_demand_come_first_in_the_queue(stocked):
    http = stocked.serve()
    assert [item["model"] for item in stocked.json("proposals")["items"]] == ["m", "n"]
    http.get("/v1/prices/acme/N")
    eventually(lambda: [item["model"] for item in stocked.json("proposals")["items"]] == ["n", "m"])


def test_sources_and_metrics_report_health_queue_and_requests(stocked):
    stocked.sync("2026-08-17", b"<html>", code=1)
    http = stocked.serve()
    (source,) = http.get("/v1/sources").json()["items"]
    assert (source["last_success"], source["entries"]) == ("2026-08-16T16:00:00Z", 4)
    assert [run["outcome"] for run in source["runs"]] == ["failed", "changed", "changed"] and source["error"]
    input_rate(http)
    metrics = http.get("/metrics").text
    for line in (
        "catalog_revision 2.0",
        'catalog_queue_size{kind="change",status="pending"} 1.0',
        'catalog_source_failing{source="models-dev"} 1.0',
        'catalog_source_age_seconds{source="models-dev"}',
        'catalog_requests_total{route="/v1/prices/{host}/{model}",status="200"}',
    ):
        assert line in metrics


def test_a_routers_listing_carries_its_upstreams_range_and_compare_sorts_all_offers(any_catalog):
    def pricing(prompt):
        return {"prompt": prompt, "completion": "0.000001"}

    def row(tag, prompt):
        return {"tag": tag, "provider_name": tag.title(), "pricing": pricing(prompt)}

    rows = [row("cheap", "0.000002"), row("dear", "0.000005"), row("cheap/flex", "0.000001")]
    any_catalog.save("openrouter", "2026-08-01", {"data": [{"id": "lab/m-1.5", "pricing": pricing("0.000002")}]})
    any_catalog.save("openrouter-endpoints", "2026-08-01", {"endpoints": {"lab/m-1.5": {"data": {"endpoints": rows}}}})
    any_catalog.sync("2026-08-01", models_dev(acme={"m-1-5": {"input": 3, "output": 1}}), "--approve", TRUSTED)
    http = any_catalog.serve()
    listed = http.get("/v1/prices/openrouter/lab/m-1.5").json()
    assert listed["upstreams"]["range"]["input"] == {"min": "2", "max": "5"}
    assert http.get("/v1/prices/openrouter/lab/m-1.5?upstream=dear").json()["rates"]["input"] == "5"
    offers = http.get("/v1/compare/lab/m-1.5?input=2000000").json()["items"]
    assert [(offer["upstream"] or offer["host"], offer["cost"]) for offer in offers] == [
        ("cheap/flex", "2"),
        ("openrouter", "4"),
        ("cheap", "4"),
        ("acme", "6"),
        ("dear", "10"),
    ]
    assert any_catalog.json("compare", "m-1-5", "--input", 2_000_000)["items"] == offers
    assert "dear" in any_catalog.run("compare", "m-1-5").stdout
    assert http.get("/v1/prices/acme/m-1.5").status_code == 404  # the link never prices a call


def test_a_mistyped_parameter_is_refused_on_every_route(stocked):
    http = stocked.serve()
    for method, path in [
        ("POST", "/v1/prices/acme/m?upstrem=x"),
        ("POST", "/v1/cost?currency=EUR"),
        ("POST", "/v1/cost/batch?revision=1"),
        ("GET", "/v1/proposals?grades=official"),
    ]:
        answer = http.request(method, path, json=BY_HAND, headers=stocked.reviewer)
        assert answer.status_code == 400 and "query parameter" in answer.json()["detail"]
    assert input_rate(http) == "2"
