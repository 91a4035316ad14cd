"""A small catalog built by hand, and responses for it."""

from datetime import date
from decimal import Decimal

from catalog.pricing.exchange import ExchangeDay
from catalog.pricing.feed import Info
from catalog.pricing.snapshot import Snapshot, Update
from catalog.pricing.timeline import Entry, State, Version
from catalog.pricing.times import moment
from catalog.usage import cost
from tests.support import price, rates

AT = "2026-09-01"
BASE = {"input": 2, "output": 10, "cache_read": "0.2", "cache_write": "2.5", "cache_write_1h": 4}
HIGH = {"input": 4, "output": 15, "cache_read": "0.4", "cache_write": 5, "cache_write_1h": 8}
M, LONG = price(**BASE), price(rates(context_from=200_001, **HIGH), **BASE)
FRIDAY = ExchangeDay(date(2026, 12, 18), 1, "USD=1.1")


def entry(model="m", cost=M, *later, host="acme", upstream="", provider="", service="", first_seen=None, **state):
    """`later` holds more versions, each as (start, price)."""
    versions = [Version(1, 1, moment("2026-01-01"), cost, first_seen and moment(first_seen))]
    versions += [Version(n, n, moment(start), other) for n, (start, other) in enumerate(later, 2)]
    state = State(Info(provider=provider, service=service), **{name: moment(at) for name, at in state.items()})
    return Entry(host, model, upstream, versions, [(1, state)])


def snapshot(*entries, aliases=()):
    return Snapshot(Update([moment("2027-01-01")] * 3, list(entries or [entry()]), list(aliases), [FRIDAY]))


def chat(prompt=1000, output=1000, *, model="m", sent=None, made=None, usage=None, **body):
    counts = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    details = {"prompt_tokens_details": sent, "completion_tokens_details": made}
    return {"model": model, "usage": counts | details | (usage or {}), **body}


def message(fresh=1000, output=1000, *, model="m", **usage):
    return {"model": model, "usage": {"input_tokens": fresh, "output_tokens": output, **usage}}


def written(short, long):
    split = {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long}
    return {"cache_creation_input_tokens": short + long, "cache_creation": split}


def gemini(model="m", candidates=None, **usage):
    return {"modelVersion": model, "usageMetadata": usage, "candidates": candidates}


def ask(response=None, *entries, host="acme", at=AT, aliases=(), **options):
    """By default the catalog holds `m` alone, at that host."""
    return cost(snapshot(*entries or [entry(host=host)], aliases=aliases), host, response, at=at, **options)


def outcome(answer):
    """Status, total and flags, to compare in one line."""
    assert answer.total is None or answer.total == sum(line.amount for line in answer.lines)
    return (answer.status, None if answer.total is None else f"{Decimal(answer.total).normalize():f}", *answer.flags)
