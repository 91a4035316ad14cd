"""The main job on real captures of the sources."""

import json

from tests.feed_server import FeedServer
from tests.harness import TRUSTED
from tests.service.conftest import acme


def test_a_first_sync_queues_everything_and_serves_what_is_approved(queued):
    http = queued.serve()
    assert http.get("/v1/proposals").json()["total"] >= 12_500
    assert http.get("/v1/prices").json()["total"] == 0
    queued.run("approve", "--grade", TRUSTED, "--yes")
    http.service.refresh()

    def rates(path):
        return http.get(f"/v1/prices/{path}").json()["rates"]

    sonnet = rates("anthropic/claude-sonnet-5")
    assert (sonnet["input"], sonnet["output"], sonnet["cache_write_1h"]) == ("2", "10", "4")
    queries = ("context=272000", "context=272001", "service=batch")
    assert [rates(f"openai/gpt-6.1-sol?{query}")["input"] for query in queries] == ["2", "4", "1"]
    assert [rates(f"xai/grok-4.6?context={size}")["input"] for size in (199_999, 200_000)] == ["2", "4"]
    disputed = http.get("/v1/prices/openai/gpt-5.6-sol")
    assert (disputed.status_code, disputed.json()["reason"]) == (404, "awaiting_review")


def test_a_replay_builds_a_history_with_routers_and_currencies(replayed):
    http = replayed.serve()

    def get(path):
        return http.get(f"/v1/{path}").json()

    assert get("prices/openrouter/openai/gpt-5.6-luna?at=2026-07-23")["rates"]["input"] == "1"
    groq = get("prices/groq/openai/gpt-oss-120b")
    (proposal,) = get("proposals?host=groq&model=openai/gpt-oss-120b")["items"]
    assert (groq["rates"]["input"], groq["status"]) == ("0.15", "disputed")
    assert (proposal["rates"][0]["amount"], proposal["grade"]) == ("0.33", "conflict")

    sunday = "prices/cortecs/claude-opus-5.5?at=2026-11-22"
    native, dollars = get(sunday), get(f"{sunday}&currency=USD")
    assert (native["rates"]["input"], native["currency"], dollars["rates"]["input"]) == ("3.949", "EUR", "4.339951")
    assert dollars["fx"] == {"from": "EUR", "rate": "1.099", "date": "2026-11-20"}
    assert "dropped" in get(f"{sunday}&currency=BGN")["detail"]
    assert "the limit is 10" in get("prices/cortecs/claude-opus-5.5?at=2026-12-24&currency=USD")["detail"]

    assert get("prices/openrouter/deepseek/deepseek-v3.2?upstream=sambanova")["rates"]["input"] == "3"
    assert get("prices/openrouter/deepseek/deepseek-v3.2")["upstreams"]["range"]["input"]["max"] == "3"
    assert {"anthropic", "openrouter", "amazon-bedrock"} <= {o["host"] for o in get("compare/claude-sonnet-5")["items"]}


def test_replayed_captures_are_stale_until_a_fresh_sync_and_approval(replayed):
    assert not json.loads(replayed.run("check", "--format", "json", code=1).stdout)["fresh"]
    with FeedServer() as feeds:
        replayed.env |= {"CATALOG_SOURCES": "models-dev", "CATALOG_MODELS_DEV_URL": feeds.serve("/", acme())}
        replayed.run("sync", "--force", "--approve", TRUSTED)
    replayed.run("check")
