"""Who gets in, and what other sites cannot do."""

import pytest

from catalog.store import tokens
from tests.review.visitor import Visitor, open_ids, served, text, values, visit, with_change


@pytest.fixture
def stranger(catalog):
    with Visitor(catalog.serve()) as visitor:
        yield visitor


def test_the_link_works_once_and_tells_how_to_make_tokens(stranger):
    with stranger.api.service.database.write() as connection:
        link = f"/sign-in?code={tokens.first_link(connection)}"
    assert "catalog token create NAME" in text(stranger.get(link))
    assert stranger.get(link).url.path == "/"  # still signed in
    stranger.cookies.clear()
    assert "This link has been used" in text(stranger.get(link))
    assert stranger.get("/").url.path == "/sign-in"


def test_a_wrong_token_is_refused_and_not_echoed(stranger):
    answer = stranger.sign_in("mpc_wrong")
    assert answer.status_code == 403
    assert "unknown or was revoked" in text(answer)
    assert "mpc_wrong" not in answer.text


def test_signing_in_leads_to_the_page_that_was_asked_for(catalog, stranger):
    (wanted,) = values(stranger.get("/queue?q=a+b&host=acme"), "next")
    answer = stranger.sign_in(f" {catalog.token('a', 'reviewer')}\n", next=wanted)
    assert answer.url.raw_path == b"/queue?q=a+b&host=acme"


def test_next_never_leaves_the_site(catalog, stranger):
    form = {"csrf": values(stranger.get("/sign-in"), "csrf")[0], "token": catalog.token("a", "reviewer")}
    elsewhere = "127.0.0.1:9"
    for wanted in (f"//{elsewhere}", f"/\\{elsewhere}", f"/\t/{elsewhere}", f"http://{elsewhere}", "/a\r\nx: y", "/é"):
        answer = stranger.post("/sign-in", data=form | {"next": wanted}, follow_redirects=False)
        assert answer.headers["location"] == "/", wanted


def test_the_cookie_is_secure_exactly_over_https(catalog, stranger):
    form = {"csrf": values(stranger.get("/sign-in"), "csrf")[0], "token": catalog.token("a", "reviewer")}
    for headers in ({}, {"X-Forwarded-Proto": "https"}, {"Forwarded": "for=127.0.0.1;proto=https"}):
        cookie = stranger.post("/sign-in", data=form, headers=headers, follow_redirects=False).headers["set-cookie"]
        flags = cookie.lower().split("; ")
        assert {"httponly", "samesite=lax"} <= set(flags)
        assert ("secure" in flags) == bool(headers)


def test_revoking_a_token_ends_its_sign_in(any_catalog):
    with_change(any_catalog)
    reviewer = visit(any_catalog)
    any_catalog.run("token", "revoke", "reviewer-a")
    assert reviewer.get("/queue").url.path == "/sign-in"
    assert reviewer.submit(f"/proposals/{open_ids(reviewer.api)['m']}/approve").url.path == "/sign-in"
    assert served(reviewer.api, "acme/m") == "2"


def test_signing_out_ends_the_sign_in_on_the_server(catalog):
    reader = visit(catalog, role="reader")
    cookies = dict(reader.cookies)
    reader.submit("/sign-out")
    reader.cookies = cookies
    assert reader.get("/").url.path == "/sign-in"


def test_every_form_needs_its_own_token_and_origin(catalog):
    with_change(catalog)
    reviewer = visit(catalog)
    other = visit(catalog, "reviewer-b", api=reviewer.api)
    number = open_ids(reviewer.api)["m"]
    paths = ["/sign-in", "/sign-out", "/queue", "/set-price", "/alias", "/sync"]
    paths += [f"/proposals/{number}{action}" for action in ("", "/approve", "/reject", "/reopen")]
    for path in [*paths, "/versions/1/revert", "/versions/1/withdraw"]:
        own = values(reviewer.get("/sign-in"), "csrf")[0] if path == "/sign-in" else reviewer.csrf
        for token, headers in (
            ("", {}),
            ("é", {}),
            (other.csrf, {}),
            (own, {"Sec-Fetch-Site": "cross-site"}),
            (own, {"Sec-Fetch-Site": "same-site"}),
            (own, {"Origin": "http://127.0.0.1:9"}),
            (own, {"Origin": "null"}),
        ):
            answer = reviewer.post(path, data={"csrf": token}, headers=headers)
            assert (answer.status_code, "nothing was done" in text(answer)) == (403, True), (path, token, headers)
    assert open_ids(reviewer.api) == {"m": number}


def test_a_form_passes_a_proxy_that_changes_the_host(catalog):
    with_change(catalog)
    reviewer = visit(catalog)
    reviewer.headers.update({"Origin": "http://prices.test", "X-Forwarded-Host": "prices.test"})
    reviewer.submit(f"/proposals/{open_ids(reviewer.api)['m']}/approve")
    assert served(reviewer.api, "acme/m") == "4"


def test_a_reader_sees_the_pages_without_controls(catalog):
    with_change(catalog)
    reader = visit(catalog, role="reader")
    proposal = f"/proposals/{open_ids(reader.api)['m']}"
    for path in ("/", "/queue", proposal, "/catalog", "/model?host=acme&model=m", "/versions/1", "/activity"):
        answer = reader.get(path)
        assert answer.is_success
        assert 'method="post"' not in answer.text.partition("<main")[2], path
    assert reader.get("/set-price").status_code == reader.submit(f"{proposal}/approve").status_code == 403


def test_pages_and_their_errors_are_not_cached_framed_or_open_to_scripts(catalog):
    reviewer = visit(catalog)
    for path, status in (
        ("/", 200),
        ("/sign-in", 200),
        ("/nowhere", 404),
        ("/proposals/7", 404),
        ("/queue?grade=x", 400),
    ):
        answer = reviewer.get(path)
        assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8")
        assert answer.headers["cache-control"] == "no-store"
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
    assert reviewer.get("/v1/nowhere").json()["status"] == 404


def test_a_notice_shows_once_and_cannot_be_planted(catalog):
    with_change(catalog)
    reviewer = visit(catalog)
    other = visit(catalog, "reviewer-b", api=reviewer.api)
    path = f"/proposals/{open_ids(reviewer.api)['m']}/approve"
    notice = reviewer.post(path, data={"csrf": reviewer.csrf}, follow_redirects=False).cookies["catalog_notice"]
    other.cookies["catalog_notice"] = notice
    assert ["Approved acme/m" in text(one.get("/queue")) for one in (other, reviewer, reviewer)] == [False, True, False]
