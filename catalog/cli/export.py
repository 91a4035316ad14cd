"""`catalog export`"""

from collections import Counter

import click

from catalog.cli.common import open_catalog, say
from catalog.exports import MEDIA_TYPES
from catalog.options import plural


@click.command()
@click.argument("name", metavar="FORMAT", type=click.Choice(list(MEDIA_TYPES), case_sensitive=False))
@click.option("--passthrough", is_flag=True, help="litellm only: keep that list's own price where none is approved.")
def export(name: str, passthrough: bool) -> None:
    """Write the approved prices for another tool.

    FORMAT is litellm, genai-prices or csv. A model that the tool would price wrongly is left out, and standard
    error says how many and why. A server offers the same at /v1/export/FORMAT.

    \b
    Examples:
      catalog export csv > prices.csv
      catalog export litellm --passthrough > model_prices.json
    """
    from catalog.exports import build
    from catalog.pricing.times import utcnow
    from catalog.store import snapshots, sources

    build.check_options(name, passthrough)
    with open_catalog()[1].read() as connection:
        snapshot = snapshots.latest(connection)
        stored = sources.document(connection, "litellm") if name == "litellm" else None
    result = build.export(name, snapshot, utcnow(), stored, passthrough)
    click.echo(result.body, nl=False)
    say(f"Exported {plural(result.rows, 'model' if name == 'genai-prices' else 'row')}.")
    for reason, count in Counter(result.left_out.values()).most_common():
        say(f"Left out {plural(count, 'name')}: {reason}.")
