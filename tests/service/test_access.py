"""Who may read and who may write."""

import re
from pathlib import Path

import pytest

from tests.service.conftest import acme

PRICE = {"rates": [{"meter": "input", "amount": "1"}]}


def routes(http):
    """Every method and path that the server has, the pages' too."""
    found = [
        (method, re.sub(r"\{[^}]+\}", "1", route.path))
        for route in http.app.app.routes
        for method in getattr(route, "methods", ())
    ]
    assert ("POST", "/v1/proposals/1/approve") in found and ("GET", "/") in found
    return found


def test_from_elsewhere_only_liveness_and_sign_in_answer_without_a_token(catalog):
    http = catalog.serve(local=False)
    answering = {path for method, path in routes(http) if http.request(method, path).status_code != 401}
    assert answering == {"/healthz", "/sign-in"}
    for path in ("//v1/meters", "/healthz/../v1/meters", "/v1/meters/", "/sign-in/x", "/unknown"):
        assert http.get(f"{http.base_url}{path}").status_code == 401


def test_a_readers_token_reads_and_cannot_write(catalog):
    http = catalog.serve(local=False)
    http.headers["authorization"] = f"Bearer {catalog.token('ci', 'reader')}"
    assert http.get("/v1/meters").status_code == 200
    allowed = {path for method, path in routes(http) if method == "POST" and http.post(path).status_code != 403}
    assert allowed <= {"/v1/cost", "/v1/cost/batch", "/v1/freshness", "/sign-in", "/sign-out"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:8000"}, 200),
        ({"host": "[::1]"}, 200),
        ({"host": "prices.example.com"}, 401),
        ({"host": "localhost.example.com"}, 401),
        ({"x-forwarded-for": "127.0.0.1"}, 401),
        ({"forwarded": "for=127.0.0.1"}, 401),
        ({"authorization": "Bearer wrong"}, 401),
    ],
)
def test_a_local_read_needs_no_token(catalog, headers, status):
    assert catalog.serve().get("/v1/meters", headers=headers).status_code == status


@pytest.mark.parametrize(("setting", "local", "status"), [("true", False, 200), ("false", True, 401)])
def test_the_setting_opens_or_closes_all_reads_but_never_writes(catalog, setting, local, status):
    catalog.env["CATALOG_PUBLIC_READS"] = setting
    http = catalog.serve(local)
    assert http.get("/v1/meters").status_code == status
    assert http.post("/v1/prices/acme/m", json=PRICE).status_code == 401


def test_a_revoked_token_stops_writing_at_once_and_frees_its_name(any_catalog):
    http = any_catalog.serve()
    assert http.post("/v1/prices/acme/m", json=PRICE, headers=any_catalog.reviewer).status_code == 201
    assert "already" in any_catalog.run("token", "create", "reviewer-1", "--role", "reader", code=1).stderr
    any_catalog.run("token", "revoke", "reviewer-1")
    assert http.post("/v1/prices/acme/m", json=PRICE, headers=any_catalog.reviewer).status_code == 401
    any_catalog.token("reviewer-1", "reader")
    assert any_catalog.run("token", "list").stdout.count("reviewer-1") == 2


def test_a_token_is_stored_hashed_in_a_private_file(catalog):
    secret = catalog.token("ci", "reader")
    assert all(secret.encode() not in path.read_bytes() for path in Path(catalog.folder).glob("catalog.db*"))
    assert (catalog.folder / "catalog.db").stat().st_mode & 0o077 == 0


def test_only_exports_take_the_token_as_a_password(catalog):
    catalog.sync("2026-08-01", acme(), "--approve", "single")
    http, auth = catalog.serve(local=False), ("any", catalog.token("ci", "reader"))
    assert [http.get(path, auth=auth).status_code for path in ("/v1/export/csv", "/v1/snapshot")] == [200, 401]
