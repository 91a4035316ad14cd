"""Records and summaries as rows: whole for a CSV file, and rounded for people."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from msgspec.structs import astuple

from catalog.pricing.money import EXACT, plain, to_json
from catalog.pricing.times import stamp
from catalog.usage.counts import Usage
from catalog.usage.log import BadLine, Record
from catalog.usage.summary import BUCKETS, Amounts, Group, Summary

Row = list[object]
Table = tuple[list[str], list[Row], list[str]]  # headers, rows, and the headers of numbers

_RECORD = ("host", "model", "upstream", "service", "version", "revision", "currency", "total", "cut_off")
_COUNTS = ("calls", "priced", "estimated", "unpriced", "pending", "reported_calls", "successful_units")
_SHARES = ("reasoning_share", "reasoning_median", "reasoning_p95", "cut_off_share")
_AMOUNTS = ("currency", "total", "reported", "best_known", "per_successful_unit")
_ALL, _NONE = "(all)", "(none)"


def record_rows(records: Iterable[Record]) -> Iterator[Row]:
    rest = ["at", *_RECORD, *Usage.__struct_fields__, "reported", "reported_currency", "flags"]
    yield ["line", "status", *rest, "detail", "labels"]
    for record in records:
        labels = to_json(record.labels).decode() if record.labels else None
        if isinstance(record, BadLine):
            yield [record.line, "error", *[None] * len(rest), record.error, labels]
            continue
        reported = astuple(record.reported) if record.reported else (None, None)
        fields = [stamp(record.at), *[getattr(record, name) for name in _RECORD], *astuple(record.usage), *reported]
        yield [record.line, record.status, *fields, " ".join(record.flags), record.detail, labels]


def summary_rows(summary: Summary) -> Iterator[Row]:
    """A row for each group and currency. A group's counts stand in its first row only, so that columns add up."""
    buckets = [f"{bucket}_cost" for bucket in BUCKETS]
    yield [*summary.by, *_AMOUNTS, *buckets, "complete", "best_known_complete", *_COUNTS, *_SHARES]
    for group in summary.groups:
        counts = [getattr(group, name) for name in (*_COUNTS, *_SHARES)]
        for amounts in group.amounts or [Amounts("")]:
            money = [*[getattr(amounts, name) for name in _AMOUNTS], *map(amounts.buckets.get, BUCKETS)]
            yield [*group.key.values(), *money, group.complete, group.best_known_complete, *counts]
            counts = [None] * len(counts)


def summary_tables(summary: Summary) -> list[Table]:
    """Three narrow tables, since one would not fit a terminal."""
    totals: list[Row] = []
    buckets: list[Row] = []
    calls: list[Row] = []
    for group in (*summary.groups, summary.all):
        name = _ALL if group is summary.all else "/".join(_NONE if v is None else v for v in group.key.values())
        for amounts in group.amounts or [Amounts("")]:
            total, best = _money(amounts.total, group.complete), _money(amounts.best_known, group.best_known_complete)
            per_unit = _money(amounts.per_successful_unit, group.best_known_complete)
            totals.append([name, amounts.currency, total, _money(amounts.reported), best, per_unit])
            if amounts.buckets:
                buckets.append([name, amounts.currency, *[_money(amounts.buckets[bucket]) for bucket in BUCKETS]])
        calls.append([name, *_calls(group)])
    titles = (
        ["Currency", "Total", "Reported", "Best known", "Per success"],
        ["Currency", *[bucket.replace("_", " ").capitalize() for bucket in BUCKETS]],
        ["Calls", "Estimated", "Unpriced", "Pending", "Cut off", "Reasoning", "Median", "p95"],
    )
    key = "/".join(summary.by)
    return [([key, *names], rows, names) for names, rows in zip(titles, (totals, buckets, calls), strict=True) if rows]


def _calls(group: Group) -> Row:
    counts = [f"{count:,}" for count in (group.calls, group.estimated, group.unpriced, group.pending)]
    shares = ["-" if share is None else f"{share:.1%}" for share in (group.cut_off_share, group.reasoning_share)]
    return [*counts, *shares, *["-" if n is None else f"{n:,}" for n in (group.reasoning_median, group.reasoning_p95)]]


def _money(amount: Decimal | None, complete: bool = True) -> str:
    if amount is None:
        return "-"
    # Six decimals, or as many as a smaller amount needs to show three digits.
    places = max(6, 2 - amount.adjusted())
    return plain(EXACT.quantize(amount, Decimal(f"1e-{places}"))) + ("" if complete else "+")
