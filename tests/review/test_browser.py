"""The pages in Chromium. Each decision is checked against the API's answer."""

import re

import pytest
from playwright.sync_api import expect

from tests.feed_server import FeedServer, reply
from tests.harness import TRUSTED, models_dev
from tests.review.visitor import cost, litellm, open_ids, served, with_change, with_conflict

expect.set_options(timeout=30_000)


def printed_link(api):
    return re.search(r"http\S+/sign-in\?code=\S+", api.process.log.read_text())[0]


def enter(page, catalog, api, path="/", name="reviewer-a"):
    page.goto(f"{api.base_url}{path}")
    page.get_by_label("Token").fill(catalog.token(name, "reviewer"))
    click(page, "Sign in")
    return page


def click(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).click()


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_from_the_link_through_bulk_approval_a_key_a_correction_and_a_revert(catalog, new_page):
    catalog.save("litellm", "2026-01-01", litellm(a=cost(1), b=cost(2)))
    catalog.sync("2026-01-01", models_dev(openai={"a": cost(1), "b": cost(2), "c": cost(3), "d": cost(4)}))
    api, page = catalog.serve_process("--no-sync"), new_page()

    page.goto(printed_link(api))
    page.get_by_label("Earlier start date").fill("2025-10-01")
    click(page, "Approve 2 official and confirmed prices")
    expect(page.get_by_role("status")).to_contain_text("Approved 2 proposals")
    assert [served(api, f"openai/{m}", at="2025-10-01") for m in "abc"] == ["1", "2", "awaiting_review"]

    click(page, "Queue", "link")
    press(page, "g")
    expect(page.get_by_role("heading", level=1)).to_have_text("openai/c")
    press(page, "a")
    assert served(api, "openai/c") == "3"

    expect(page.get_by_role("heading", level=1)).to_have_text("openai/d")
    page.keyboard.press("e")
    page.keyboard.type("4.5")
    expect(page.get_by_role("button", name="Approve as corrected")).to_be_visible()
    page.keyboard.press("Escape")
    press(page, "a")
    assert served(api, "openai/d") == "4.5"
    expect(page.get_by_text("All clear")).to_be_visible()

    page.goto(f"{api.base_url}/model?host=openai&model=c")
    click(page, "Set a price by hand", "link")
    page.get_by_label("Amount of rate 1").fill("30")
    click(page, "Set the price")
    assert served(api, "openai/c") == "30"
    click(page, "Revert to version", "link")
    click(page, "Revert to this price")
    assert served(api, "openai/c") == "3"
    versions = api.get("/v1/history/openai/c").json()["items"]
    assert [(v["rates"][0]["amount"], v["approved_by"]) for v in versions] == [
        (amount, "first-reviewer") for amount in ("3", "30", "3")
    ]


def test_two_clicks_serve_the_big_makers_on_the_real_captures(queued, new_page):
    api, page = queued.serve_process("--no-sync"), new_page()
    models = ("openai/gpt-4o", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro")
    assert {served(api, model) for model in models} == {"awaiting_review"}
    page.goto(printed_link(api))
    click(page, re.compile(r"Approve [\d,]+ official and confirmed prices"))
    assert [served(api, model) for model in models] == ["2.5", "3", "1.25"]


def test_keys_skip_reject_and_pick_another_quote(catalog, new_page):
    with_conflict(catalog)
    catalog.sync("2026-01-03", models_dev(openai={"m": cost(2)}, acme={"x": cost(1), "y": cost(1)}))
    api = catalog.serve()
    page = enter(new_page(), catalog, api, "/queue")
    page.keyboard.press("j")
    press(page, "Enter")
    press(page, "2")
    expect(page.get_by_role("button", name="Approve models-dev's quote")).to_be_visible()
    press(page, "a")
    press(page, "s")
    page.keyboard.press("n")
    page.keyboard.type("a stray rate")  # in a field, keys are text
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    press(page, "r")
    assert served(api, "openai/m") == "2"
    assert list(open_ids(api)) == ["x"]
    rejected = api.get("/v1/proposals?status=rejected").json()["items"]
    assert [(item["model"], item["note"]) for item in rejected] == [("y", "a stray rate")]


def test_a_held_key_or_one_that_is_switched_off_decides_nothing(catalog, new_page):
    with_change(catalog)
    api = catalog.serve()
    page = enter(new_page(), catalog, api, f"/proposals/{open_ids(api)['m']}")
    page.dispatch_event("body", "keydown", {"key": "a", "repeat": True})
    page.get_by_label("Keyboard shortcuts").uncheck()
    page.keyboard.press("a")
    click(page, "Reject")
    assert served(api, "acme/m") == "2"


def test_ticked_rows_are_counted_and_leave_suspects_out(catalog, new_page):
    catalog.sync("2026-01-01", models_dev(acme={"a": cost(1), "b": cost(2), "c": cost(3), "zero": cost(0, 0)}))
    api = catalog.serve()
    page = enter(new_page(), catalog, api, "/queue")
    page.get_by_label("Tick this page").check()
    page.get_by_label("Tick acme b").uncheck()
    expect(page.get_by_role("button", name="Reject 3 ticked")).to_be_enabled()
    click(page, "Approve 2 ticked")
    assert set(open_ids(api)) == {"b", "zero"}


def test_a_decision_in_a_row_comes_back_to_that_place(catalog, new_page):
    catalog.sync("2026-01-01", models_dev(acme={f"m{n:02}": cost(1) for n in range(30)}))
    api = catalog.serve()
    page = enter(new_page(), catalog, api, "/queue?host=acme")
    for model in ("m20", "m21"):
        with page.expect_navigation():
            page.get_by_role("button", name="Approve", exact=True).nth(20).click()
        expect(page.get_by_role("status")).to_contain_text(f"Approved acme/{model}")
        expect(page.get_by_role("status")).to_be_in_viewport()
        assert served(api, f"acme/{model}") == "1"
    expect(page.get_by_role("link", name="acme/m22")).to_be_in_viewport()


def test_the_page_reloads_when_a_sync_ends(catalog, new_page):
    api = catalog.serve()
    with api.service.database.sync_lock(wait=True):
        page = enter(new_page(), catalog, api)
        expect(page.get_by_role("status")).to_contain_text("A sync is running")
    expect(page.get_by_role("button", name="Sync now")).to_be_visible()


def test_the_forms_work_without_javascript(catalog, new_page):
    catalog.sync("2026-01-01", models_dev(acme={name: cost(1) for name in "abcd"}))
    api = catalog.serve()
    page = enter(new_page(java_script_enabled=False), catalog, api, "/queue")
    with page.expect_navigation():
        page.get_by_role("button", name="Reject", exact=True).first.click()
    click(page, "acme/b", "link")
    page.get_by_text("Correct a rate").click()
    click(page, "More rows")
    for label, value in (("Meter", "input"), ("Amount", "2"), ("From tokens", "200,001")):
        page.get_by_label(f"{label} of rate 8").fill(value)
    click(page, "Approve as corrected")
    assert served(api, "acme/b", context=300_000) == "2"

    click(page, "Back to the queue", "link")
    click(page, "Tick this page", "link")
    click(page, "Approve ticked")
    assert [served(api, f"acme/{name}") for name in "acd"] == ["unknown", "1", "1"]
    click(page, "Rejected 1", "link")
    click(page, "Reopen")
    assert list(open_ids(api)) == ["a"]


def test_the_second_reviewer_is_told_of_the_first(catalog, new_page):
    with_change(catalog)
    api = catalog.serve()
    path = f"/proposals/{open_ids(api)['m']}"
    first, second = (enter(new_page(), catalog, api, path, name) for name in ("reviewer-a", "reviewer-b"))
    press(first, "a")
    press(second, "r")
    expect(second.get_by_role("alert")).to_contain_text("approved by reviewer-a")
    assert served(api, "acme/m") == "4"


def test_markup_shows_as_text_and_a_script_address_is_no_link(catalog, new_page):
    name, note = "<img src=x onerror=alert(1)>\"'", "<i>cheap</i> </q><script>alert(2)</script>"
    document = models_dev(acme={name: cost(1)})
    document["acme"]["doc"] = "javascript:alert(3)"
    catalog.sync("2026-01-01", document)
    api = catalog.serve()
    page = enter(new_page(), catalog, api, "/queue")

    def is_only_text(*shown):
        for words in shown:
            expect(page.get_by_role("main")).to_contain_text(words)
        expect(page.locator("main :is(img, i, script, [href^=javascript])")).to_have_count(0)

    is_only_text(name)
    press(page, "g")
    is_only_text(name)
    page.get_by_label("Note").fill(note)
    click(page, "Approve")
    is_only_text(name)
    click(page, "History", "link")
    is_only_text(name, note)
    click(page, "Activity", "link")
    is_only_text(name, note)


def test_a_form_on_another_site_decides_nothing(catalog, new_page):
    with_change(catalog)
    api = catalog.serve()
    page = enter(new_page(), catalog, api)
    # Another port of this host: the browser sends the cookie along, and the form even has the right token.
    form = f"""<form method="post" action="{api.base_url}/proposals/{open_ids(api)["m"]}/approve">
        <input name="csrf" value="{page.locator("[name=csrf]").first.input_value()}"><button>Send</button></form>"""
    with FeedServer() as other:
        page.goto(other.script("/", reply(form, headers={"Content-Type": "text/html"})))
        click(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("another site")
    assert served(api, "acme/m") == "2"


@pytest.mark.parametrize("width", [320, 1280])
def test_every_page_fits_the_screen_and_labels_its_fields(catalog, new_page, width):
    name = "a-model-with-a-very-long-name/" * 4 + "x" * 60
    catalog.sync("2026-01-01", models_dev(acme={name: cost(2, cache_read=0.0003125)}), "--approve", TRUSTED)
    catalog.sync("2026-02-01", models_dev(acme={name: cost(4, cache_read=0.0003125, cache_write=5)}))
    api = catalog.serve()
    page = enter(new_page(viewport={"width": width, "height": 700}), catalog, api)
    model = f"host=acme&model={name}"
    unlabelled = """[...document.querySelectorAll('input:not([type=hidden]), select')]
        .filter(field => !field.labels.length && !field.ariaLabel).map(field => field.outerHTML)"""
    for path in (
        *("/", "/queue", f"/proposals/{open_ids(api)[name]}", "/catalog", f"/model?{model}&input=5"),
        *(f"/set-price?{model}", "/versions/1", "/alias", "/activity", "/sources", "/sign-in"),
    ):
        assert page.goto(f"{api.base_url}{path}").ok
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert page.evaluate(unlabelled) == [], path
        expect(page.get_by_role("heading", level=1)).to_have_count(1)
