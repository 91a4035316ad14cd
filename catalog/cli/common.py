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
url_option = click.option(
    "--url",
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
    database.migrate()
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

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(header), justify="right" if header in right else "left", overflow="fold")
    for row in rows:
        # Text objects, so that a name from a feed is never read as markup.
        table.add_row(*(Text(one_line(str(cell))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # one row a line, for grep
    console.print(table)
