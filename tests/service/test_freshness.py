"""`catalog check`, `catalog lock`, the freshness route and the digest."""

import codecs
import json
from datetime import timedelta
from xml.etree import ElementTree

import pytest

from catalog.pricing.times import utcnow
from tests.feed_server import FeedServer, reply
from tests.harness import TRUSTED, models_dev
from tests.service.conftest import acme
from tests.support import eventually


def ago(**length):
    return f"{utcnow() - timedelta(**length):%Y-%m-%dT%H%M%S}Z"


def findings(catalog, *options):
    result = catalog.run("check", "--format", "json", *options, code=None)
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["fresh"] else 1)
    return [(finding["level"], finding["code"], finding["subject"]) for finding in report["findings"]]


def listing(catalog, text):
    path = catalog.folder / "models.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.fixture
def fresh(catalog):
    catalog.env["CATALOG_SOURCES"] = "models-dev"
    catalog.sync(ago(days=10), acme(), "--approve", TRUSTED)
    catalog.sync(ago(days=5), acme(3))
    catalog.sync(ago(hours=1), acme(3, n=1))
    return catalog


def test_an_empty_catalog_is_stale(any_catalog):
    any_catalog.env["CATALOG_SOURCES"] = "ecb"
    assert [code for _, code, _ in findings(any_catalog)] == ["nothing_approved", "source_stale", "rates_stale"]
    answer = any_catalog.serve().get("/v1/freshness")
    assert (answer.status_code, answer.json()["fresh"]) == (503, False)


def test_an_overdue_change_only_warns_until_the_price_is_in_use(fresh):
    assert findings(fresh) == [("warn", "unused_changes", "queue")]
    http = fresh.serve()
    assert http.get("/v1/freshness").status_code == 200
    http.get("/v1/prices/acme/m")
    eventually(lambda: findings(fresh) == [("fail", "change_overdue", "acme/m")])
    assert http.get("/v1/freshness?max_pending=6d").status_code == 200
    assert findings(fresh, "--url", http.base_url) == findings(fresh)


@pytest.mark.parametrize("route", ["/v1/cost", "/v1/cost/batch"])
def test_asking_for_a_cost_is_use_too(fresh, route):
    fresh.serve().post(route, json={"host": "acme", "model": "m", "usage": {"input": 1}})
    eventually(lambda: findings(fresh) == [("fail", "change_overdue", "acme/m")])


def test_a_named_host_is_in_use(fresh):
    fresh.env["CATALOG_HOSTS"] = "acme"
    assert findings(fresh) == [("fail", "change_overdue", "acme/m")]


def test_a_source_must_have_succeeded_within_the_limit(fresh):
    fresh.sync(ago(minutes=1), b"{}", code=1)
    assert ("warn", "source_failing", "models-dev") in findings(fresh)
    assert ("fail", "source_stale", "models-dev") in findings(fresh, "--max-age", "30m")


@pytest.mark.parametrize(("days", "expected"), [(29, []), (60, [("fail", "source_frozen", "models-dev")])])
def test_fault_41_a_list_that_no_longer_changes_is_stale_although_fetching_works(catalog, days, expected):
    catalog.sync(ago(days=days), acme(), "--approve", TRUSTED)
    with FeedServer() as feeds:
        catalog.env |= {"CATALOG_SOURCES": "models-dev", "CATALOG_MODELS_DEV_URL": feeds.serve("/", acme())}
        catalog.run("sync")
    assert findings(catalog) == expected


def test_a_list_of_models_narrows_the_check_to_them_and_their_sources(fresh):
    fresh.env["CATALOG_SOURCES"] = "models-dev,litellm"
    assert findings(fresh, "--models", listing(fresh, "acme/long\nacme/org/tiny")) == []
    assert findings(fresh, "--models", listing(fresh, "acme/m\nacme/n\nacme/nope")) == [
        ("fail", "change_overdue", "acme/m"),
        ("fail", "no_price", "acme/n"),
        ("fail", "no_price", "acme/nope"),
    ]


def test_a_model_that_is_unlisted_drifting_retiring_or_about_to_change_warns(catalog):
    def row(amount, **more):
        return {"litellm_provider": "acme", "mode": "chat", "input_cost_per_token": amount, **more}

    soon = (utcnow() + timedelta(days=9)).date().isoformat()
    rows = {
        "old": row(2e-6, deprecation_date=soon),
        "rising": row(2e-6, scheduled_pricing=[{"effective_at": f"{soon}T00:00:00Z", "input_cost_per_token": 4e-6}]),
    }
    catalog.env["CATALOG_FOLLOW"] = "false"
    catalog.sync(ago(days=1), rows | {"gone": row(2e-6), "drifts": row(2e-6)}, "--approve", TRUSTED, source="litellm")
    catalog.sync(ago(hours=1), rows | {"drifts": row(2.1e-6)}, source="litellm")
    found = findings(catalog, "--models", listing(catalog, "acme/drifts\nacme/gone\nacme/old\nacme/rising"))
    assert [finding[:2] for finding in found] == [
        ("warn", c) for c in ("drifting", "unlisted", "retiring", "change_coming")
    ]


def test_a_list_of_models_is_read_as_people_save_it(fresh):
    saved = codecs.BOM_UTF8 + b"# ours\r\n\r\n  ACME/Long\t# the long one\r\nacme / org/tiny \r\n"
    assert findings(fresh, "--models", listing(fresh, saved)) == []
    for text, words in [("acme/m\nlong", "line 2"), ("# none", "0 models"), ("acme/m".encode("utf-16"), "UTF-8")]:
        assert words in fresh.run("check", "--models", listing(fresh, text), code=2).stderr


def test_a_lock_is_stable_and_fails_with_the_difference_once_a_price_moves(fresh):
    models, lock = listing(fresh, "acme/m\nacme/long"), fresh.folder / "prices.lock"
    fresh.run("lock", "--models", models, "--output", lock)
    fresh.run("approve", "--grade", "single", "--kind", "new", "--yes")
    assert fresh.run("lock", "--models", models).stdout == lock.read_text()
    lock.write_bytes(lock.read_text().replace("\n", "\r\n").encode("utf-16"))  # as PowerShell would
    fresh.run("check", "--lock", lock, "--max-pending", "9d")
    fresh.run("approve", "--grade", "single", "--yes")
    assert "acme/m: Its price has moved: input 2 → 3." in fresh.run("check", "--lock", lock, code=1).stdout
    assert ("fail", "not_locked", "acme/n") in findings(fresh, "--lock", lock, "--models", listing(fresh, "acme/n"))
    assert "not a lock file" in fresh.run("check", "--lock", models, code=2).stderr


def test_a_model_without_a_price_leaves_the_lock_as_it_was(fresh):
    lock = fresh.folder / "prices.lock"
    lock.write_text("before")
    assert "awaiting review" in fresh.run("lock", "--models", listing(fresh, "acme/n"), "-o", lock, code=1).stderr
    assert lock.read_text() == "before"


def test_formats_keep_a_name_as_text(fresh):
    models = listing(fresh, "acme/<b>%0A::error::,x\nacme/long")
    suite = ElementTree.fromstring(fresh.run("check", "--models", models, "--format", "junit", code=1).stdout)[0]
    assert (suite.get("failures"), suite[0].get("name")) == ("1", "acme/<b>%0A::error::,x")
    command, verdict = fresh.run("check", "--models", models, "--format", "github", code=1).stdout.splitlines()
    assert command.startswith("::error title=acme/<b>%250A%3A%3Aerror%3A%3A%2Cx::") and verdict.startswith("Stale")


def test_it_exits_2_when_it_could_not_check(fresh):
    url = fresh.serve(local=False).base_url
    assert "CATALOG_TOKEN" in fresh.run("check", "--url", url, code=2).stderr
    fresh.env["CATALOG_TOKEN"] = fresh.token("ci", "reader")
    fresh.run("check", "--url", url)
    assert "cannot be reached" in fresh.run("check", "--url", "http://127.0.0.1:9", code=2).stderr
    with FeedServer() as other:
        assert "not a catalog" in fresh.run("check", "--url", other.url(), code=2).stderr
    fresh.env["CATALOG_DATABASE_URL"] = f"sqlite:///{listing(fresh, 'not a database, but long enough ' * 9)}"
    fresh.run("check", code=2)


def test_one_digest_follows_a_sync_that_needs_attention(catalog):
    def feed(rate):
        return models_dev(acme={"<!channel> @here": {"input": rate, "output": 10}})

    with FeedServer() as chat:
        catalog.env["CATALOG_WEBHOOK_URL"] = chat.serve("/hook")
        catalog.sync("2026-08-01", feed(2), "--approve", TRUSTED)
        catalog.sync("2026-08-02", feed(2.1))
        assert chat.requests == []
        catalog.sync("2026-08-03", feed(3))
        catalog.sync("2026-08-04", b"{}", code=1)
        catalog.sync("2026-08-05", b"{}", code=1)  # still failing: no second message
    change, failure = (json.loads(request.body)["text"] for request in chat.requests)
    assert "&lt;!channel&gt;" in change and "@here" not in change and "input 2.1 → 3" in change
    assert "models-dev failed" in failure


def test_a_failing_webhook_fails_no_sync_and_its_address_is_not_logged(catalog):
    with FeedServer() as chat:
        for day, url in enumerate([chat.script("/s3cret", reply(status=500)), "http://127.0.0.1:9/s3cret"], 1):
            catalog.env["CATALOG_WEBHOOK_URL"] = url
            catalog.save("models-dev", f"2026-08-0{day}", acme(day))
            process = catalog.spawn("sync", "--from", catalog.folder / "feeds")
            assert process.wait() == 0
            assert "digest" in process.log.read_text() and "s3cret" not in process.log.read_text()
