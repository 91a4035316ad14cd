"""What commands share. Results go to standard output; everything else goes to standard error."""

import getpass
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from catalog.options import one_line
from catalog.pricing.money import to_json

if TYPE_CHECKING:
    from catalog.pricing.snapshot import Snapshot
    from catalog.settings import Settings
    from catalog.store.database import Database

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, as the API would.")


def _not_empty(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    """In CI, `--url "$CATALOG_URL"` with that variable unset must not check a new, empty database."""
    if url is not None and not url.strip():
        raise click.BadParameter("it is empty. Is CATALOG_URL set?")
    return url


url_option = click.option(
    "--url",
    callback=_not_empty,
    envvar="CATALOG_URL",
    help="Ask this server, with CATALOG_TOKEN. Default: CATALOG_URL, else the local database.",
)


def open_catalog() -> tuple["Settings", "Database"]:
    """Creates and migrates the database when needed. It is closed when the command ends."""
    from catalog.settings import Settings
    from catalog.store.database import Database

    settings = Settings.load()
    database = Database(settings.database_url)
    click.get_current_context().call_on_close(database.close)
    if database.migrate():
        say(f"Created an empty catalog in {database.path.resolve() if database.is_sqlite else 'the database'}.")
    return settings, database


def local_snapshot() -> "Snapshot":
    from catalog.store import snapshots

    with open_catalog()[1].read() as connection:
        return snapshots.latest(connection)


def operator() -> str:
    """Who a decision on the command line is credited to."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "cli:unknown"


def say(message: str) -> None:
    click.echo(message, err=True)


def print_json(value: object) -> None:
    click.echo(to_json(value))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()) -> None:
    """`right` names the columns of numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # one row a line, for grep
    # Text may wrap between words, but an amount or an id that is cut in two would be misread.
    widths = [max(map(len, " ".join(column).split()), default=0) for column in zip(headers, *cells, strict=True)]
    if sum(widths) + 3 * len(widths) > console.width:
        labelled = ([f"{header}: {cell}" for header, cell in zip(headers, row, strict=True) if cell] for row in cells)
        click.echo("\n\n".join("\n  ".join(lines) for lines in labelled))
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    spare = console.width - sum(widths) - 3 * len(widths)
    wishes = sorted(
        (max(map(len, column)) - widths[n], n) for n, column in enumerate(zip(headers, *cells, strict=True))
    )
    for served, (wish, n) in enumerate(wishes):  # an even share each, and what one does not need goes to the rest
        widths[n] += (more := min(wish, spare // (len(wishes) - served)))
        spare -= more
    for header, width in zip(headers, widths, strict=True):
        table.add_column(Text(header), justify="right" if header in right else "left", width=width)
    for row in cells:
        table.add_row(*map(Text, row))  # Text, so that a name from a feed is never read as markup
    console.print(table)
