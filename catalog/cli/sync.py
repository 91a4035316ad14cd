"""`catalog sync`"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from catalog.cli.common import open_catalog, operator, print_table, say
from catalog.options import bulk_grades, one_line, plural
from catalog.pricing.errors import BadInput
from catalog.pricing.times import stamp

if TYPE_CHECKING:
    from catalog.curation.summary import Summary
    from catalog.store.database import Database


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option(
    "--from",
    "directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Replay saved feeds, DIR/<source>/<UTC date or time>[.anything], instead of fetching.",
)
@click.option("--latest", is_flag=True, help="With --from: only each source's newest file, all in one sync.")
@click.option("--approve", default="", metavar="GRADE,...", help="Approve proposals of these grades after each sync.")
@click.option("--force", is_flag=True, help="Accept a feed with fewer than half of its last entries.")
@click.option("--by", hidden=True)  # the pages' "sync now" credits the reviewer
def sync(
    sources: tuple[str, ...], directory: Path | None, latest: bool, approve: str, force: bool, by: str | None
) -> None:
    """Read the sources, follow small changes and queue the rest. Exits 1 if a source failed.

    \b
    Examples:
      catalog sync
      catalog sync litellm models-dev
      catalog sync --from captures --approve official,confirmed,single
    """
    from catalog.curation.run import Syncer

    if latest and directory is None:
        raise BadInput("--latest goes with --from DIR")
    grades = bulk_grades(approve)
    settings, database = open_catalog()
    with _progress() as progress:
        syncer = Syncer(database, settings, by or operator(), grades, force, progress)
        summary, passed = (
            syncer.replay(directory, list(sources), latest) if directory else (syncer.live(list(sources)), {})
        )
    for why, names in passed.items():
        say(one_line(f"Passed over {plural(len(names), why)}: {_some(names)}."))
    if summary is None:
        if "already synced file" not in passed:
            raise BadInput(f"{directory} holds no feeds. They are named like {directory}/litellm/2026-12-25.json.")
        click.echo("Nothing new to read.")
        return
    _report(summary, database)
    if summary.failed:
        if not directory and not any(state.last_success for state, _ in summary.sources):
            say("No source could be reached. `make demo` (catalog serve --demo) shows the catalog on sample prices.")
        sys.exit(1)


@contextmanager
def _progress() -> Iterator[Callable[[str, int], object]]:
    if not sys.stderr.isatty():
        yield lambda step, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading the sources", total=None)
        yield lambda step, total: bar.update(task, description=escape(step), total=total, advance=1)


def _report(summary: "Summary", database: "Database") -> None:
    from catalog.store import proposals

    last = {state.name: (state, outcome) for state, outcome in summary.sources}
    print_table(
        ("Source", "Result", "Entries", "Skipped", "Unknown price fields"),
        (
            (
                name,
                outcome,
                f"{state.entries:,}",
                state.report.skipped_count or "",
                _some(list(state.report.unknown_fields)),
            )
            for name, (state, outcome) in sorted(last.items())
        ),
        right=("Entries", "Skipped"),
    )
    for state in summary.failed:
        say(f"{state.name} failed{f' at {stamp(state.last_attempt)}' if state.last_attempt else ''}: {state.error}")
    with database.read() as connection:
        waiting = proposals.count(connection, proposals.Filter())
        trusted = proposals.count(connection, proposals.Filter(grades=("official", "confirmed"), bulk_only=True))
    click.echo(f"\n{summary.headline.capitalize()}. Awaiting review: {waiting:,}.")
    if trusted:
        click.echo(f"Next: catalog approve --grade official,confirmed   ({plural(trusted, 'proposal')})")
    else:
        click.echo(f"Next: catalog {'proposals' if waiting else 'check'}")


def _some(names: list[str]) -> str:
    return ", ".join(names[:2]) + (f" and {len(names) - 2} more" if len(names) > 2 else "")
