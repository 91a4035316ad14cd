"""`catalog cost`"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from decimal import Decimal
from typing import IO, TYPE_CHECKING, Any

import click

from catalog.cli.common import local_snapshot, print_json, print_table, say, url_option
from catalog.csv_cells import safe_cell
from catalog.options import one_line, plural
from catalog.pricing.money import plain
from catalog.pricing.price import currency_code

if TYPE_CHECKING:
    from catalog.pricing.snapshot import Snapshot
    from catalog.usage.log import Record
    from catalog.usage.summary import Summary


@click.command()
@click.argument("file", type=click.File("rb"))
@url_option
@click.option("--summary", is_flag=True, help="Print totals by model, not a record for each line.")
@click.option("--by", metavar="LABEL", multiple=True, help="Summarise by this label. It can be repeated.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv"], case_sensitive=False),
    help="Default: JSON Lines for records, a table for a summary.",
)
@click.option("--currency", help="Convert at the ECB's rate for each call's date.")
def cost(
    file: IO[bytes], url: str | None, summary: bool, by: tuple[str, ...], form: str | None, currency: str | None
) -> None:
    """Price a log of calls.

    FILE holds JSON Lines, gzipped or not; "-" is standard input. Each line is a body of POST /v1/cost:

    \b
      {"host": "openai", "at": "2026-09-01", "response": {...}, "labels": {"team": "search"}}

    A bad line gives an error record and the rest goes on; the exit code is then 1.

    \b
    Examples:
      catalog cost calls.jsonl > costs.jsonl
      catalog cost calls.jsonl.gz --summary --currency EUR
      catalog cost calls.jsonl --by team --format csv --url http://127.0.0.1:8000
    """
    from catalog.usage import log, tables
    from catalog.usage.summary import summarise

    code = currency_code(currency) if currency else None
    snapshot, statuses = _snapshot(url), Counter[str]()
    records = _watched(log.records(snapshot, _unpacked(file), code), statuses)
    if summary or by or form == "table":
        with closing(_DiskTally()) as tally:
            totals = summarise(snapshot, records, tally, by, code)
        _print_summary(totals, form)
        for label in by:
            if all(group.key[label] is None for group in totals.groups):
                say(f"No call has the label {label!r}.")
    elif form == "csv":
        _print_csv(tables.record_rows(records))
    else:
        sys.stdout.buffer.writelines(log.as_json_lines(records))
    sys.stdout.flush()
    if lacking := statuses["unpriced"] + statuses["pending"]:
        causes = f"{statuses['unpriced']:,} unpriced, {statuses['pending']:,} pending"
        say(f"No total for {plural(lacking, 'call')}: {causes}.")
    if statuses["error"]:
        say(f"{plural(statuses['error'], 'line')} could not be read.")
        sys.exit(1)


def _snapshot(url: str | None) -> "Snapshot":
    if not url:
        return local_snapshot()
    from catalog.client import Client, Unreachable

    try:
        # Nothing from a copy on disk: a report on old prices would look just like a right one.
        return Client(url, refresh_every=None, cache_dir=False).snapshot
    except Unreachable as error:
        raise click.ClickException(str(error)) from error


def _unpacked(file: IO[bytes]) -> Any:
    import gzip
    import io

    buffered: Any = file if hasattr(file, "peek") else io.BufferedReader(file)
    return gzip.GzipFile(fileobj=buffered) if buffered.peek(1).startswith(b"\x1f") else buffered


def _watched(records: Iterable["Record"], statuses: Counter[str]) -> Iterator["Record"]:
    """Counts the records that lack a total, and names the first bad lines, which a summary would not show."""
    from catalog.usage import Cost
    from catalog.usage.log import BadLine

    for record in records:
        if type(record) is BadLine:
            statuses["error"] += 1
            if statuses["error"] <= 5:
                say(f"Line {record.line}: {one_line(record.error)}")
        elif type(record) is Cost and record.total is None:
            statuses[record.status] += 1
        yield record


def _print_summary(summary: "Summary", form: str | None) -> None:
    from catalog.usage import tables

    if form == "json":
        print_json(summary)
    elif form == "csv":
        _print_csv(tables.summary_rows(summary))
    else:
        for number, (headers, rows, numbers) in enumerate(tables.summary_tables(summary)):
            click.echo("\n" if number else "", nl=False)
            print_table(headers, rows, right=numbers)
        if not summary.all.complete:
            click.echo("\n+ Incomplete: it lacks calls that are unpriced, pending or unreadable.")


def _print_csv(rows: Iterable[Iterable[object]]) -> None:
    import codecs
    import csv

    def cell(value: object) -> object:
        if isinstance(value, str):
            return safe_cell(value)
        return plain(value) if isinstance(value, Decimal) else str(value).lower() if isinstance(value, bool) else value

    csv.writer(codecs.getwriter("utf-8")(sys.stdout.buffer)).writerows(map(cell, row) for row in rows)


class _DiskTally:
    """Exact percentiles and distinct units in flat memory, by keeping their values in a temporary database."""

    def __init__(self) -> None:
        import sqlite3

        self._reasoning = Counter[tuple[int, int]]()
        self._units: set[tuple[int, str]] = set()
        self._db = sqlite3.connect("")  # a file that SQLite deletes itself
        self._db.executescript(
            "CREATE TABLE reasoning (grp, tokens, calls, PRIMARY KEY (grp, tokens)) WITHOUT ROWID;"
            "CREATE TABLE units (grp, unit, PRIMARY KEY (grp, unit)) WITHOUT ROWID;"
        )

    def add(self, group: int, reasoning: int | None, successful_unit: str | None) -> None:
        if reasoning is not None:
            self._reasoning[group, reasoning] += 1
        if successful_unit is not None:
            self._units.add((group, successful_unit))
        if len(self._reasoning) + len(self._units) >= 10_000:
            self._flush()

    def reasoning(self, group: int | None) -> Iterable[tuple[int, int]]:
        return self._select("SELECT tokens, calls FROM reasoning {} ORDER BY tokens", group)

    def units(self, group: int | None) -> int:
        [(count,)] = self._select("SELECT count(DISTINCT unit) FROM units {}", group)
        return int(count)

    def close(self) -> None:
        self._db.close()

    def _select(self, query: str, group: int | None) -> Iterable[Any]:
        self._flush()
        if group is None:
            return self._db.execute(query.format(""))
        return self._db.execute(query.format("WHERE grp = ?"), [group])

    def _flush(self) -> None:
        self._db.executemany(
            "INSERT INTO reasoning VALUES (?, ?, ?) "
            "ON CONFLICT (grp, tokens) DO UPDATE SET calls = calls + excluded.calls",
            sorted((*key, calls) for key, calls in self._reasoning.items()),
        )
        self._db.executemany("INSERT OR IGNORE INTO units VALUES (?, ?)", sorted(self._units))
        self._reasoning.clear()
        self._units.clear()
