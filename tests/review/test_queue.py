"""The overview, the queue and decisions on proposals."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

from catalog.pricing.times import utcnow
from catalog.review.editor import Editor
from catalog.store import demand, proposals
from tests.harness import TRUSTED, models_dev
from tests.review.visitor import (
    cost,
    counted,
    litellm,
    open_ids,
    served,
    text,
    values,
    visit,
    with_change,
    with_conflict,
)


def listed(answer):
    return re.findall(r'aria-label="Tick \w+ ([^"]+)"', answer.text)


def test_the_overview_puts_failed_and_stale_sources_first(catalog):
    catalog.env["CATALOG_SOURCES"] = "models-dev,litellm,openrouter,ecb"
    catalog.sync("2026-01-01", models_dev(acme={"m": cost(1)}))
    catalog.sync(utcnow().date(), litellm(m=cost(1)), source="litellm")
    catalog.sync(utcnow().date(), b"<html>", source="openrouter", code=1)
    page = text(visit(catalog).get("/"))
    assert re.search(
        "openrouter failed .* models-dev stale .* ecb waiting .* litellm fresh .* Waiting for review", page
    )


def test_each_count_on_the_overview_links_to_that_many(catalog):
    with_change(catalog)
    catalog.sync("2026-03-01", models_dev(acme={"m": cost(4), "n": cost(1), "z": cost(0, 0)}, other={"n": cost(1)}))
    reviewer = visit(catalog)
    links = re.findall(r'href="(/queue\?[^"]+)"[^>]*>(?:<b>)?(\d+)<', reviewer.get("/").text)
    assert len(links) == 9
    for address, count in links:
        assert len(listed(reviewer.get(address.replace("&amp;", "&")))) == int(count), address


def test_models_in_demand_come_first_and_skipping_follows_the_same_order(any_catalog):
    with_change(any_catalog)
    any_catalog.sync("2026-03-01", models_dev(acme={"m": cost(4), "a": cost(1), "b": cost(1), "wanted": cost(1)}))
    reviewer = visit(any_catalog)
    with reviewer.api.service.database.write() as connection:
        demand.add(connection, {("acme", "wanted", ""): 7, ("acme", "invented", ""): 2})
    queue = reviewer.get("/queue")
    assert listed(queue) == ["wanted", "m", "a", "b"]
    assert "7 lookups" in text(queue)
    assert "acme/invented 2 lookups" in text(reviewer.get("/"))

    ids = open_ids(reviewer.api)
    skips = [
        re.search(r'href="([^"]+)" data-key="s"', reviewer.get(f"/proposals/{ids[m]}").text)[1] for m in listed(queue)
    ]
    assert skips == [*(f"/proposals/{ids[model]}" for model in "mab"), "/queue"]


def test_a_row_is_enough_to_decide_on(catalog):
    document = models_dev(openai={"m": cost(2)})
    document["openai"]["doc"] = "https://prices.test/openai"
    catalog.sync("2026-01-01", document, "--approve", TRUSTED)
    catalog.sync("2026-02-01", litellm(m=cost(3)), source="litellm")
    answer = visit(catalog).get("/queue")
    assert "litellm is contradicted" in text(answer)
    assert (
        "Approved 2.00 10.00 Proposed 3.00 +50% 10.00 "
        "litellm since 2026-02-01 3.00 10.00 models-dev since 2026-01-01 differs: 2.00 10.00"
    ) in text(answer)
    assert 'href="https://prices.test/openai"' in answer.text


def test_search_filters_and_pages_are_in_the_address(any_catalog):
    any_catalog.sync("2026-01-01", models_dev(acme={f"m{n:02}": cost(1) for n in range(60)}, other={"m_1": cost(1)}))
    reviewer = visit(any_catalog)
    assert len(listed(reviewer.get("/queue"))) == 50
    assert listed(reviewer.get("/queue?host=ACME&page=99")) == [f"m{n}" for n in range(50, 60)]
    assert listed(reviewer.get("/queue?q=M_")) == ["m_1"]
    assert "Nothing here matches" in text(reviewer.get("/queue?kind=change"))
    for query in ("page=x", "page=" + "9" * 30, "status=approved", "q=" + "x" * 301, "q=%ff"):
        assert reviewer.get(f"/queue?{query}").status_code == 400, query


def test_a_counted_approval_covers_no_suspect_and_no_later_arrival(any_catalog):
    first = {"a": cost(1), "b": cost(1), "moves": cost(1), "zero": cost(0, 0)}
    any_catalog.sync("2026-01-01", models_dev(acme=first, other={"elsewhere": cost(1)}))
    reviewer = visit(any_catalog)
    page = reviewer.get("/queue?host=acme")
    assert "Approve 3 proposals" in text(page)
    later = first | {"moves": cost(5), "late": cost(1)}
    any_catalog.sync("2026-01-02", models_dev(acme=later, other={"elsewhere": cost(1)}))
    answer = reviewer.submit("/queue?host=acme", action="approve", **counted(page))
    assert "Approved 2 proposals of 3. 1 was decided or replaced after the page was drawn." in text(answer)
    assert set(open_ids(reviewer.api)) == {"moves", "zero", "late", "elsewhere"}


def test_a_counted_action_never_covers_more_than_it_stated(catalog):
    catalog.sync("2026-01-01", models_dev(acme={"a": cost(1)}, other={"b": cost(1), "c": cost(1)}))
    reviewer = visit(catalog)
    form = counted(reviewer.get("/queue?host=other"))
    assert reviewer.submit("/queue", action="approve", **form).status_code == 409
    assert "Rejected 2 proposals" in text(reviewer.submit("/queue?host=other", action="reject", **form))
    assert list(open_ids(reviewer.api)) == ["a"]


def test_ticked_rows_are_kept_after_a_mistake_and_skipped_ones_are_named(catalog):
    catalog.sync("2026-01-01", models_dev(acme={"a": cost(1), "b": cost(1), "zero": cost(0, 0)}))
    reviewer = visit(catalog)
    ids = open_ids(reviewer.api)
    assert "Tick at least one" in text(reviewer.submit("/queue", action="approve"))
    form = {"action": "approve", "id": [ids["a"], ids["zero"]], "note": "checked"}
    answer = reviewer.submit("/queue", valid_from="1/2/2026", **form)
    assert (answer.status_code, len(re.findall(r'"ticked"[^>]* checked', answer.text))) == (400, 2)
    assert "checked" in values(answer, "note")
    assert f"Approved 1 proposal of 2. Proposal {ids['zero']} is suspect" in text(reviewer.submit("/queue", **form))


def test_two_reviewers_at_once_leave_one_decision_and_the_other_is_told(any_catalog):
    any_catalog.sync("2026-01-01", models_dev(acme={f"m{n}": cost(1) for n in range(6)}))
    first = visit(any_catalog)
    second, together = visit(any_catalog, "reviewer-b", api=first.api), threading.Barrier(2)

    def decide(reviewer, path):
        together.wait()
        return reviewer.submit(path)

    for model, number in open_ids(first.api).items():
        paths = [f"/proposals/{number}/{action}" for action in ("approve", "reject" if number % 2 else "approve")]
        with ThreadPoolExecutor(2) as pool:
            won, lost = sorted(pool.map(decide, (first, second), paths), key=lambda answer: answer.status_code)
        decided = first.api.get(f"/v1/proposals/{number}").json()
        assert (won.status_code, lost.status_code) == (200, 409)
        assert f"it was {decided['status']} by {decided['closed_by']}" in text(lost)
        assert first.api.get(f"/v1/history/acme/{model}").json()["total"] == (decided["status"] == "approved")
    assert first.get("/activity?show=decisions").text.count("<li>") == 6


def test_an_outdated_proposal_shows_the_fresh_difference(catalog):
    with_change(catalog)
    reviewer = visit(catalog)
    old = open_ids(reviewer.api)["m"]
    page = reviewer.get(f"/proposals/{old}")
    catalog.sync("2026-03-01", models_dev(acme={"m": cost(6)}))
    form = {name: values(page, name) for name in ("meter", "amount", "currency")}
    answer = reviewer.submit(f"/proposals/{old}/approve", note="looked right", **form)
    assert answer.status_code == 409
    assert "input 4 → 6 (+50%)" in text(answer)
    assert "input 2.00 6.00 +200%" in text(answer)
    assert f'action="/proposals/{open_ids(reviewer.api)["m"]}/approve"' in answer.text
    assert (values(answer, "amount")[0], values(answer, "note")) == ("6", ["looked right"])
    assert served(reviewer.api, "acme/m") == "2"


def test_an_untouched_editor_is_no_correction(catalog):
    with_conflict(catalog)
    reviewer = visit(catalog)
    path = f"/proposals/{open_ids(reviewer.api)['m']}"
    page = reviewer.get(f"{path}?source=models-dev")
    form = {name: values(page, name) for name in ("meter", "amount", "currency", "source")}
    reviewer.submit(f"{path}/approve", valid_from="2025-06-01", **form)
    (version,) = reviewer.api.get("/v1/history/openai/m").json()["items"]
    assert (version["origin"], version["rates"][0]["amount"]) == ("reviewed", "2")
    assert version["valid_from"] == "2025-06-01T00:00:00Z"


def test_a_mistyped_correction_comes_back_as_typed(catalog):
    with_change(catalog)
    reviewer = visit(catalog)
    path = f"/proposals/{open_ids(reviewer.api)['m']}/approve"
    typed = {"meter": ["input", "output"], "amount": ["3", "1,5"], "currency": ["eur"], "note": ["per the invoice"]}
    answer = reviewer.submit(path, valid_from="2026-02-15", **typed)
    assert answer.status_code == 400
    assert "Rate 2 (output): '1,5' has a comma" in text(answer)
    assert {name: values(answer, name) for name in typed} == typed
    assert values(answer, "valid_from") == ["2026-02-15"]
    assert served(reviewer.api, "acme/m") == "2"


def test_rejecting_one_quote_points_to_the_next(catalog):
    with_conflict(catalog)
    reviewer = visit(catalog)
    answer = reviewer.submit(f"/proposals/{open_ids(reviewer.api)['m']}/reject", note="a reseller's price")
    assert f'<a href="/proposals/{open_ids(reviewer.api)["m"]}">See it</a>' in answer.text
    assert "Rejected by reviewer-a, just now: a reseller's price" in text(reviewer.get("/queue?status=rejected"))


def test_drift_has_its_own_tab_and_can_be_approved(catalog):
    catalog.env["CATALOG_FOLLOW"] = "false"
    catalog.sync("2026-01-01", models_dev(acme={"m": cost(2)}), "--approve", TRUSTED)
    catalog.sync("2026-02-01", models_dev(acme={"m": cost(2.1)}))
    reviewer = visit(catalog)
    page = reviewer.get("/queue?status=drift")
    assert (listed(reviewer.get("/queue")), listed(page)) == ([], ["m"])
    reviewer.submit("/queue?status=drift", action="approve", **counted(page))
    assert served(reviewer.api, "acme/m") == "2.1"


def test_every_real_price_passes_through_the_editor_unchanged(queued):
    reviewer = visit(queued)
    with reviewer.api.service.database.read() as connection:
        items = proposals.items(connection, proposals.ids_of(connection, proposals.Filter()))
    prices = {item.proposal.candidate.price: item.proposal.id for item in items}
    assert len(items) > 10_000
    for price in prices:
        assert Editor.of(price).price() == price
    longest = max(prices, key=lambda price: len(price.rates))
    assert len(values(reviewer.get(f"/proposals/{prices[longest]}"), "amount")) > len(longest.rates)
