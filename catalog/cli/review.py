"""`catalog proposals`, `approve` and `reject`"""

import sys
from typing import TYPE_CHECKING

import click

from catalog.cli.common import json_option, open_catalog, operator, print_json, print_table, say
from catalog.options import bulk_grades, plural
from catalog.pricing.errors import BadInput
from catalog.pricing.timeline import entry_name
from catalog.pricing.times import moment, stamp

if TYPE_CHECKING:
    from catalog.curation.review import BulkOutcome

_ids = click.argument("ids", nargs=-1, type=click.IntRange(1, 2**31 - 1), metavar="[ID]...")
_host = click.option("--host", metavar="HOST,...")
_kind = click.option("--kind", metavar="new|change")
_note = click.option("--note", default="", help="Why; it is kept with the decision.")
TABLE_ROWS = 50


@click.command()
@_host
@click.option("--model", help="Its exact id.")
@_kind
@click.option("--grade", metavar="GRADE,...", help="official, confirmed, single, conflict or suspect.")
@click.option("--status", metavar="STATUS,...", help="pending (the default), drift, approved, rejected, …")
@click.option("--limit", type=click.IntRange(1, 2**31 - 1), help=f"Default: {TABLE_ROWS} in a table, all in JSON.")
@json_option
def proposals(limit: int | None, as_json: bool, **filters: str | None) -> None:
    """List what waits for a reviewer: models in use first, then by harm.

    \b
    Examples:
      catalog proposals --host openai,anthropic
      catalog proposals --kind change --grade conflict --json
    """
    from catalog.curation.compare import describe
    from catalog.store import proposals as queue
    from catalog.views import Page, proposal_view

    wanted = queue.Filter.typed(**filters)
    with open_catalog()[1].read() as connection:
        total = queue.count(connection, wanted)
        items = queue.page(connection, wanted, limit or (total if as_json else TABLE_ROWS))
    if as_json:
        print_json(Page([proposal_view(item) for item in items], total))
        return
    if not items:
        say("No proposal matches. `catalog sync` reads the sources.")
        return
    rows = []
    for item in items:
        candidate = item.proposal.candidate
        what = f"{describe(item.approved, candidate.price)} [{candidate.price.currency}]"
        start = candidate.valid_from.date()
        rows.append(
            (item.proposal.id, entry_name(*item.key), candidate.kind, candidate.grade, what, start, candidate.reason)
        )
    print_table(("ID", "Entry", "Kind", "Grade", "Price", "From", "Why"), rows, right=("ID",))
    say(f"\n{len(items):,} of {total:,}. Decide with `catalog approve ID...` or `catalog reject ID...`.")


@click.command()
@_ids
@click.option("--grade", metavar="GRADE,...", help="Approve all pending proposals of these grades.")
@_host
@_kind
@click.option("--yes", "-y", is_flag=True, help="Do not ask before approving by grade.")
@click.option("--valid-from", metavar="T", help="Start the prices at this date or time, as in 2026-09-01.")
@_note
def approve(
    ids: tuple[int, ...],
    grade: str | None,
    host: str | None,
    kind: str | None,
    yes: bool,
    valid_from: str | None,
    note: str,
) -> None:
    """Approve proposals, by id or by grade.

    A suspect proposal, or one against a price set by hand, is only approved when its id is given alone.

    \b
    Examples:
      catalog approve 412
      catalog approve --grade official,confirmed --host openai --valid-from 2026-10-01
    """
    from msgspec.structs import replace

    from catalog.curation.review import Review
    from catalog.store import proposals as queue

    if bool(ids) == bool(grade and bulk_grades(grade)) or (ids and (host or kind)):
        raise BadInput("Give either proposal ids, or --grade with --host and --kind as you need them.")
    start = moment(valid_from) if valid_from else None
    settings, database = open_catalog()
    review = Review(database, settings.rules, operator())
    if len(ids) == 1:
        outcome = review.approve(ids[0], note, start)
        assert outcome.version is not None
        click.echo(f"Approved {entry_name(*outcome.dossier.key)} from {stamp(outcome.version.valid_from)}.")
        return
    chosen = list(ids)
    if grade:
        with database.read() as connection:
            chosen = queue.ids_of(
                connection, replace(queue.Filter.typed(grade=grade, host=host, kind=kind), bulk_only=True)
            )
        if not chosen:
            click.echo("No pending proposal matches.")
            return
        if not yes:
            click.confirm(f"Approve {plural(len(chosen), 'proposal')}?", abort=True, err=True)
    _report("Approved", review.approve_many(chosen, note, start))


@click.command()
@_ids
@_note
def reject(ids: tuple[int, ...], note: str) -> None:
    """Reject proposals. The same quotes are not proposed again.

    \b
    Example:
      catalog reject 412 413 --note "per thousand, not per million"
    """
    from catalog.curation.review import Review

    if not ids:
        raise BadInput("Give the ids to reject. `catalog proposals` lists them.")
    settings, database = open_catalog()
    _report("Rejected", Review(database, settings.rules, operator()).reject_many(ids, note))


def _report(verb: str, outcome: "BulkOutcome") -> None:
    click.echo(f"{verb} {plural(len(outcome.decided), 'proposal')}. The catalog is at revision {outcome.revision}.")
    for _, reason in sorted(outcome.skipped.items()):
        say(reason)
    if outcome.skipped:
        sys.exit(1)
