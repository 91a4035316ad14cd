"""Real responses, with model-labelled counts and the providers' own charges."""

import json
from collections import Counter
from decimal import Decimal

import msgspec

from catalog import Client
from catalog.pricing.snapshot import Snapshot
from catalog.usage import Reported, cost
from catalog.usage.flags import ASSUMPTIONS
from tests.support import SHARED, needs_captures

pytestmark = needs_captures

# The misses that have a total, so that the answer's own reason cannot name their cause.
STALE = "the upstream, or its price that day, is not in the captures"
CAUSES = {
    "cortecs-1d739074": STALE,
    "cortecs-d973f8e4": STALE,
    "openrouter-3fe23bfd": STALE,
    "openrouter-7e662bdd": STALE,
    "openrouter-d4f1fcbb": STALE,
    "cortecs-332172da": "another model served the call than the response names",
    "cortecs-69fbb45c": "another model served the call than the response names",
    "eurouter-b0b6a077": "the captures lack the cache write rate",
    "requesty-161a4ca4": "the captures lack the cache write rate",
    "openrouter-3f5e8277": "a tool's fee has no count",
    "openrouter-cbd27970": "a tool's fee has no count",
    "openrouter-b550b476": "the response does not show a one-hour write",
}


def recorded(name):
    return [json.loads(line) for line in (SHARED / "usage" / name).read_text().splitlines()]


def check(recording, **question):
    stated = recording["reported_cost"]
    reported = stated and Reported(Decimal(stated["amount"]), stated["currency"])
    for dialect in (None, recording["dialect"]):
        answer = cost(Snapshot(), recording["host"], dialect=dialect, **question)
        assert (msgspec.to_builtins(answer.usage), answer.reported) == (recording["expect"], reported), recording


def test_every_body_gives_its_counts_and_its_reported_cost():
    bodies = recorded("bodies.jsonl")
    assert len(bodies) == 983
    for recording in bodies:
        check(recording, response=recording["body"])


def test_every_stream_gives_its_counts_and_its_reported_cost():
    streams = recorded("streams/index.jsonl")
    assert len(streams) == 16
    for recording in streams:
        check(recording, stream=(SHARED / "usage" / "streams" / recording["file"]).read_text())


def test_every_unsettled_body_is_flagged():
    bodies = recorded("unsettled.jsonl")
    assert len(bodies) == 65
    for recording in bodies:
        assert ASSUMPTIONS.keys() & cost(Snapshot(), recording["host"], recording["body"]).flags, recording


def test_totals_match_the_providers_own_charges(replayed):
    prices = Client(str(replayed.serve().base_url), refresh_every=None, cache_dir=False)
    outcomes = Counter()
    for recording in (r for r in recorded("bodies.jsonl") if r["reported_cost"]):
        body, charge = recording["body"], Decimal(recording["reported_cost"]["amount"])
        hidden = body | {"usage": {name: value for name, value in body["usage"].items() if "cost" not in name}}
        options = {"at": recording["date"] or "2026-08-22", "currency": recording["reported_cost"]["currency"]}
        answer = prices.cost(recording["host"], hidden, **options)
        if answer.reason in ("unknown", "no_model"):  # as a caller would, who knows what was requested
            answer = prices.cost(recording["host"], hidden, model=recording["request_model"], **options)
        assert answer.reported is None
        if answer.total is None:
            outcomes[answer.reason] += 1
        elif abs(answer.total - charge) <= charge / 1000:
            outcomes["within 0.1%"] += 1
        else:
            assert answer.status == "estimated"
            outcomes[CAUSES[recording["id"]]] += 1
    print(outcomes)
    assert outcomes.total() == 237 and outcomes["within 0.1%"] >= 190
