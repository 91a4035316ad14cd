"""Syncing and reviewing on the command line."""

import codecs
import gzip
import json

import pytest

from tests.feed_server import FeedServer
from tests.harness import TRUSTED, models_dev
from tests.service.conftest import acme


def test_a_first_sync_serves_nothing_and_names_the_next_command(catalog):
    assert "Next: catalog proposals" in catalog.sync("2026-08-01", acme()).stdout
    assert "awaiting review" in catalog.run("price", "acme", "m", code=1).stderr
    assert "acme/long" in catalog.run("proposals").stdout
    catalog.run("approve", "--grade", "Single", input="n\n", code=1)
    assert catalog.json("proposals")["total"] == 3
    assert "Approved 3" in catalog.run("approve", "--grade", TRUSTED, "--yes", "--valid-from", "2026/05/01").stdout
    shown = catalog.run("price", "acme", "long", "--context", 200_001, "--at", "2026-05-01").stdout
    assert ["input", "4", "million", "tokens"] in [line.split() for line in shown.splitlines()]


def test_decisions_by_id_show_in_the_history(stocked):
    change, new = (item["id"] for item in stocked.json("proposals")["items"])
    stocked.run("approve", change, "--note", "confirmed on their page")
    stocked.run("reject", new)
    assert "input 2 → 3 (+50%)" in stocked.run("history", "acme", "m").stdout
    assert stocked.json("history", "acme", "m")["items"][1]["note"] == "confirmed on their page"
    assert "no longer open" in stocked.run("reject", change, code=1).stderr
    assert stocked.json("proposals", "--status", "rejected")["total"] == 1


@pytest.mark.parametrize(
    ("arguments", "env", "words"),
    [
        (["approve"], {}, "either proposal ids"),
        (["approve", "--grade", "suspect", "--yes"], {}, "on its own"),
        (["proposals", "--grade", "good"], {}, "choose from official"),
        (["sync", "nope"], {}, "not a source"),
        (["sync", "--latest"], {}, "--from"),
        (["price", "acme", "m", "--at", "yesterday"], {}, "not a date"),
        (["proposals"], {"CATALOG_THRESHOLD": "25"}, "CATALOG_THRESHOLD"),
        (["proposals"], {"CATALOG_SYNC_EVERY": "often"}, "CATALOG_SYNC_EVERY"),
        (["proposals"], {"CATALOG_SYNC_EVERY": "6"}, "unit"),
        (["check", "--url", ""], {}, "CATALOG_URL"),
        (["proposals"], {"CATALOG_AUTO_APPROVE": "suspect"}, "CATALOG_AUTO_APPROVE"),
        (["proposals"], {"CATALOG_DATABASE_URL": "catalog.db"}, "not a database URL"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(catalog, arguments, env, words):
    catalog.env |= env
    assert words in catalog.run(*arguments, code=2).stderr


def test_settings_narrow_the_hosts_and_approve_by_rule(catalog):
    catalog.env |= {"CATALOG_HOSTS": "Acme", "CATALOG_AUTO_APPROVE": "single"}
    feed = acme() | models_dev(rival={"m": {"input": 1, "output": 1}})
    catalog.sync("2026-08-01", feed)
    assert catalog.json("history", "acme", "m")["items"][0]["approved_by"] == "rule:auto-approve"
    catalog.run("price", "rival", "m", code=1)
    del catalog.env["CATALOG_HOSTS"]
    catalog.sync("2026-08-02", feed)  # the same bytes, read again for the other hosts
    assert catalog.json("price", "rival", "m")["rates"]["input"] == "1"
    catalog.env["CATALOG_HOSTS"] = "acme"
    catalog.sync("2026-08-03", feed)
    assert catalog.json("price", "rival", "m")["status"] == "unlisted"


def test_fault_35_float_noise_proposes_nothing(stocked):
    feed = json.dumps(acme(3, n=1)).replace('"input": 2,', '"input": 1.9999999999999998,').encode()
    assert b"998" in feed
    stocked.sync("2026-08-20", feed)
    assert stocked.json("price", "acme", "long")["revision"] == 2


def test_fault_39_two_rows_that_disagree_are_reported_and_neither_wins(catalog):
    def rows(**prices):
        row = {"litellm_provider": "acme", "mode": "chat", "output_cost_per_token": 1e-5}
        return {name.replace("_", "/"): row | {"input_cost_per_token": price} for name, price in prices.items()}

    catalog.sync("2026-08-01", rows(m=2e-6, acme_m=3e-6, n=1e-6), "--approve", TRUSTED, source="litellm")
    catalog.run("price", "acme", "m", code=1)
    (source,) = (one for one in catalog.serve().get("/v1/sources").json()["items"] if one["name"] == "litellm")
    assert "acme/m" in source["report"]["skipped"][0]


def many(count):
    return models_dev(acme={f"m{n}": {"input": 2, "output": 10} for n in range(count)})


@pytest.mark.parametrize("broken", [b'{"acme": ', b"{}", b"", many(10)], ids=["invalid", "empty", "nothing", "shrunk"])
def test_fault_40_a_broken_feed_fails_alone_and_changes_nothing(catalog, broken):
    catalog.sync("2026-08-01", many(1000), "--approve", TRUSTED)
    catalog.save("litellm", "2026-08-02", {"x": {"litellm_provider": "other", "input_cost_per_token": 1e-6}})
    assert "models-dev failed" in catalog.sync("2026-08-02", broken, code=1).stderr
    assert catalog.json("price", "acme", "m999")["status"] == "approved"
    assert catalog.json("proposals")["total"] == 1
    states = {one["name"]: one["last_success"] for one in catalog.serve().get("/v1/sources").json()["items"]}
    assert (states["models-dev"], states["litellm"]) == ("2026-08-01T00:00:00Z", "2026-08-02T00:00:00Z")


def test_force_accepts_a_feed_that_really_shrank(catalog):
    catalog.sync("2026-08-01", many(30), "--approve", TRUSTED)
    assert "--force" in catalog.sync("2026-08-02", many(10), code=1).stderr
    catalog.sync("2026-08-02", many(10), "--force")
    assert catalog.json("price", "acme", "m29")["status"] == "unlisted"


def test_a_replay_reads_files_as_people_save_them_and_counts_what_it_passes_over(catalog):
    def body(rate):
        return json.dumps(acme(rate), indent=1).encode()

    folder = catalog.folder / "saved"
    for name, content in {
        "Models-Dev/2026-08-01.json.GZ": gzip.compress(body(2)),
        "Models-Dev/2026-08-02T06-30-00Z.copy.json": codecs.BOM_UTF8 + body(3).replace(b"\n", b"\r\n"),
        "Models-Dev/2026-08-02t1800z": body(4),
        "Models-Dev/LICENSE.txt": b"",
        "Models-Dev/2026-13-45.json": b"",
        "Models-Dev/2999-01-01.json": body(5),
        "notes/2026-08-01.json": b"",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    told = catalog.run("sync", "--from", folder, "--approve", TRUSTED).stderr
    assert all(
        words in told for words in ("2 undated files", "1 unknown folder", "1 future-dated file: Models-Dev/2999")
    )
    starts = [version["valid_from"] for version in catalog.json("history", "acme", "m")["items"]]
    assert starts == ["2026-08-01T00:00:00Z", "2026-08-02T06:30:00Z", "2026-08-02T18:00:00Z"]
    assert "3 already synced files" in catalog.run("sync", "--from", folder).stderr


def test_latest_reads_only_the_newest_file(catalog):
    catalog.save("models-dev", "2026-08-01", acme(2))
    catalog.sync("2026-08-09", acme(3), "--latest", "--approve", TRUSTED)
    assert catalog.json("history", "acme", "m")["total"] == 1


def test_a_name_from_a_feed_is_not_markup_in_a_table(catalog):
    catalog.sync("2026-08-01", models_dev(acme={"[/bold]:smile:": {"input": 1, "output": 1}}))
    assert "acme/[/bold]:smile:" in catalog.run("proposals").stdout


def test_a_live_sync_uses_the_etag_and_retires_a_source_long_switched_off(catalog):
    own = {"id": "grok", "prompt_text_token_price": 20000, "completion_text_token_price": 100000}
    listed = models_dev(xai={"grok": {"input": 3, "output": 10}})
    catalog.save("models-dev", "2026-01-01", listed)
    catalog.sync("2026-01-01", {"data": [own]}, "--approve", TRUSTED, source="xai")
    with FeedServer() as feeds:
        url = feeds.serve("/api.json", listed, etag='"1"')
        catalog.env |= {"CATALOG_SOURCES": "models-dev", "CATALOG_MODELS_DEV_URL": url}
        catalog.run("sync")
        assert "unchanged" in catalog.run("sync").stdout
        assert feeds.requests[-1].headers["If-None-Match"] == '"1"'
    assert catalog.json("price", "xai", "grok")["status"] == "disputed"


def test_a_sync_that_reaches_nothing_points_to_the_demo(catalog):
    catalog.env["CATALOG_SOURCES"] = "xai"
    told = catalog.run("sync", code=1).stderr
    assert "XAI_API_KEY" in told and "make demo" in told


def test_a_narrow_terminal_cuts_no_amount_or_id_in_two(catalog):
    name = "a-model-with-a-rather-long-id-2026-08-01"
    catalog.sync("2026-08-01", models_dev(acme={name: {"input": 12.074044, "output": 1}}))
    for columns in ("60", "120"):
        catalog.env |= {"FORCE_COLOR": "1", "COLUMNS": columns}
        shown = catalog.run("proposals").stdout
        assert f"acme/{name}" in shown and "12.074044" in shown


def test_a_feed_or_a_log_saved_as_utf_16_is_named_as_such(catalog):
    saved = json.dumps(acme(), indent=1).encode("utf-16")
    assert "save it as UTF-8" in catalog.sync("2026-08-01", saved, code=1).stderr
    (record,) = catalog.run("cost", "-", input=saved, code=1).stdout.splitlines()
    assert "save it as UTF-8" in record


def test_a_null_count_is_an_estimate_and_a_missing_label_is_named(stocked):
    line = json.dumps({"host": "acme", "model": "long", "at": "2026-08-02", "usage": {"input": None, "output": 1}})
    assert json.loads(stocked.run("cost", "-", input=line).stdout)["flags"] == ["count_missing"]
    assert "No call has the label 'taem'" in stocked.run("cost", "-", "--by", "taem", input=line).stderr
