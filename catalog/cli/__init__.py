"""The `catalog` command.

Each command imports what it needs when it runs: `--help` and `check --url` must not pay for the store or the server.
"""

import gc
from typing import Any

import click

from catalog.cli import check, cost, export, prices, review, serve, sync, tokens
from catalog.pricing.errors import BadInput, NoPrice
from catalog.records import Conflict, DatabaseDown, NotFound


class _Catalog(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Expected failures are one line. Exit 2 means that the question was wrong, 1 that it has no answer."""
        try:
            return super().invoke(ctx)
        except (BadInput, NoPrice, NotFound, Conflict, DatabaseDown) as error:
            failure = click.ClickException(error.with_suggestions if isinstance(error, NoPrice) else str(error))
            failure.exit_code = 2 if isinstance(error, BadInput) else 1  # type: ignore[misc]
            raise failure from error


@click.group(cls=_Catalog, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="model-price-catalog")
def main() -> None:
    """Reviewed, dated prices of AI models.

    \b
    Try it on sample prices:   catalog serve --demo
    Start a real catalog:      catalog sync
                               catalog approve --grade official,confirmed
                               catalog price anthropic claude-sonnet-5

    The database is CATALOG_DATABASE_URL, by default the file catalog.db in this folder.
    """
    gc.set_threshold(100_000, 50, 100)  # commands make millions of small objects, and next to no cycles


for _command in (
    serve.serve,
    sync.sync,
    review.proposals,
    review.approve,
    review.reject,
    prices.price,
    prices.history,
    prices.compare,
    cost.cost,
    check.check,
    check.lock,
    export.export,
    tokens.token,
):
    main.add_command(_command)
