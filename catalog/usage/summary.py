"""Totals over a log's records, by model or by labels."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, Protocol, get_args

from msgspec import Struct, field

from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.money import EXACT, tidy
from catalog.pricing.snapshot import Snapshot
from catalog.usage.answer import Cost, Status
from catalog.usage.bill import ZERO
from catalog.usage.counts import PART_OF, Reported
from catalog.usage.log import BadLine, Record

MAX_GROUPS = 50_000
BUCKETS = ("input", "cache_read", "cache_write", "output", "reasoning", "other")
_BUCKET_OF = PART_OF | {bucket: bucket for bucket in BUCKETS}
_FIELDS = ("host", "model", "upstream", "service", "status")  # these can be grouped by, where no label has the name
_FAILED = ("false", "0", "0.0", "no", "failed")
_add = EXACT.add


class Tally(Protocol):
    """Holds what grows with the log, so that it can be kept out of memory. Group None means all groups."""

    def add(self, group: int, reasoning: int | None, successful_unit: str | None) -> None: ...

    def reasoning(self, group: int | None) -> Iterable[tuple[int, int]]:
        """Each count of reasoning tokens, smallest first, with its number of calls."""

    def units(self, group: int | None) -> int:
        """The number of distinct successful units."""


class Amounts(Struct):
    """One currency's part of a group. None means that no call had such an amount."""

    currency: str
    total: Decimal | None = None
    buckets: dict[str, Decimal] = {}  # they add up to the total, so here output is without its reasoning
    reported: Decimal | None = None
    best_known: Decimal | None = None  # each call's reported cost, or else its computed one
    per_successful_unit: Decimal | None = None


class Group(Struct):
    key: dict[str, str | None]
    calls: int = 0
    priced: int = 0
    estimated: int = 0
    unpriced: int = 0
    pending: int = 0
    reported_calls: int = 0
    complete: bool = True  # whether the total holds every call
    best_known_complete: bool = True
    amounts: list[Amounts] = []
    reasoning_share: float | None = None
    reasoning_median: float | None = None
    reasoning_p95: int | None = None
    cut_off_share: float | None = None
    successful_units: int = 0


class Summary(Struct):
    revision: int
    by: tuple[str, ...]
    groups: list[Group]
    all: Group
    bad_lines: int


class _Sums(Struct):
    number: int | None
    counts: Counter[str] = field(default_factory=Counter)
    money: dict[str, dict[str, Decimal]] = {}  # by currency, then by bucket or by kind of total

    def pay(self, currency: str, name: str, amount: Decimal) -> None:
        sums = self.money.setdefault(currency, {})
        sums[name] = _add(sums.get(name, ZERO), amount)


def summarise(
    snapshot: Snapshot, records: Iterable[Record], tally: Tally, by: Sequence[str] = (), currency: str | None = None
) -> Summary:
    """Without `by`, a group is a model at a host. `currency` converts the reported costs, like the records' own."""
    names = tuple(by) or ("host", "model")
    groups: dict[tuple[str | None, ...], _Sums] = {}
    bad_lines = 0
    for record in records:
        if isinstance(record, BadLine):
            bad_lines += 1
            continue
        labels = record.labels or {}
        key = tuple([_label(record, labels, name) for name in by]) if by else (record.host, record.model)
        if (sums := groups.get(key)) is None:
            if len(groups) == MAX_GROUPS:
                raise BadInput(f"there are over {MAX_GROUPS:,} groups: summarise by a label with fewer values")
            sums = groups[key] = _Sums(len(groups))
        _count(sums, record, labels, tally)
        _pay(sums, record, _in_currency(snapshot, record, currency))

    everything = _Sums(None)
    for sums in groups.values():
        everything.counts.update(sums.counts)
        for code, amounts in sums.money.items():
            for name, amount in amounts.items():
                everything.pay(code, name, amount)
    overall = _group({}, everything, tally)
    if bad_lines:
        overall.complete = overall.best_known_complete = False
    keys = sorted(groups, key=lambda key: [(part is None, part or "") for part in key])
    rows = [_group(dict(zip(names, key, strict=True)), groups[key], tally) for key in keys]
    return Summary(snapshot.revision, names, rows, overall, bad_lines)


def _label(record: Cost, labels: dict[str, Any], name: str) -> str | None:
    value = labels.get(name, getattr(record, name) if name in _FIELDS else None)
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _count(sums: _Sums, record: Cost, labels: dict[str, Any], tally: Tally) -> None:
    counts, reasoning, unit = sums.counts, None, None
    counts[record.status] += 1
    counts["cut_off"] += record.cut_off
    if record.reasoning_share is not None:
        reasoning = record.usage.reasoning or 0
        counts["reasoned"] += 1
        counts["reasoning"] += reasoning
        counts["output"] += record.usage.output or 0
    if (verdict := labels.get("success")) is not None:
        succeeded = str(verdict).strip().lower() not in _FAILED
    else:
        succeeded = not record.cut_off and record.status != "pending"
    if succeeded and (unit := _label(record, labels, "unit")) is None:
        counts["lone_successes"] += 1  # an attempt without the label is a unit of its own
    if reasoning is not None or unit is not None:
        tally.add(sums.number or 0, reasoning, unit)


def _in_currency(snapshot: Snapshot, record: Cost, currency: str | None) -> Reported | None:
    if record.reported is None or currency is None:
        return record.reported
    try:
        fx = snapshot.fx(record.reported.currency, currency, record.at)
    except NoPrice:
        fx = None  # it stays in its own currency, and so in a row of its own
    return Reported(fx.convert(record.reported.amount), currency) if fx else record.reported


def _pay(sums: _Sums, record: Cost, reported: Reported | None) -> None:
    if reported:
        sums.counts["reported"] += 1
        sums.pay(reported.currency, "reported", reported.amount)
        sums.pay(reported.currency, "best_known", reported.amount)
    if record.total is None or record.currency is None:
        sums.counts["unknown"] += reported is None
        return
    sums.pay(record.currency, "total", record.total)
    if reported is None:
        sums.pay(record.currency, "best_known", record.total)
    in_output = 0 if any(line.meter == "reasoning" for line in record.lines) else record.usage.reasoning or 0
    for line in record.lines:
        amount = line.amount
        if in_output and line.meter == "output":
            tokens = min(in_output, int(line.quantity))
            part = EXACT.divide(EXACT.multiply(amount, tokens), line.quantity)
            sums.pay(record.currency, "reasoning", part)
            amount, in_output = EXACT.subtract(amount, part), in_output - tokens
        sums.pay(record.currency, _BUCKET_OF.get(line.meter, "other"), amount)


def _group(key: dict[str, str | None], sums: _Sums, tally: Tally) -> Group:
    counts = sums.counts
    priced, estimated, unpriced, pending = (counts[status] for status in get_args(Status))
    calls = priced + estimated + unpriced + pending
    group = Group(key, calls, priced, estimated, unpriced, pending, counts["reported"])
    group.complete, group.best_known_complete = not (group.unpriced or group.pending), not counts["unknown"]
    group.cut_off_share = counts["cut_off"] / calls if calls else None
    group.successful_units = counts["lone_successes"] + tally.units(sums.number)
    if reasoned := counts["reasoned"]:
        ranks = ((reasoned + 1) // 2, reasoned // 2 + 1, math.ceil(reasoned * 95 / 100))
        below, above, group.reasoning_p95 = _at_ranks(tally.reasoning(sums.number), ranks)
        group.reasoning_median = below if below == above else (below + above) / 2
        group.reasoning_share = counts["reasoning"] / counts["output"]
    in_one_currency = sum("best_known" in money for money in sums.money.values()) == 1
    for code, money in sorted(sums.money.items()):
        buckets = {bucket: money.get(bucket, ZERO) for bucket in BUCKETS} if "total" in money else {}
        amounts = Amounts(code, money.get("total"), buckets, money.get("reported"), money.get("best_known"))
        if in_one_currency and amounts.best_known is not None and group.successful_units:
            amounts.per_successful_unit = tidy(EXACT.divide(amounts.best_known, group.successful_units))
        group.amounts.append(amounts)
    return group


def _at_ranks(ordered: Iterable[tuple[int, int]], ranks: Sequence[int]) -> list[int]:
    """The values at some places, counted from 1 and in rising order."""
    found: list[int] = []
    seen = 0
    for value, times in ordered:
        seen += times
        while len(found) < len(ranks) and ranks[len(found)] <= seen:
            found.append(value)
    return found
