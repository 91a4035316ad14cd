"""`catalog serve`"""

from contextlib import nullcontext

import click

from catalog.cli.common import open_catalog, say


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="On any but a loopback address, reads need a token."
)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1, 64), help="Serving processes.")
@click.option("--no-sync", is_flag=True, help="Do not sync on a schedule.")
@click.option("--demo", is_flag=True, help="Serve sample prices from a throwaway database, with no network.")
def serve(host: str, port: int, workers: int, no_sync: bool, demo: bool) -> None:
    """Serve the API and the reviewer's pages, and sync on a schedule.

    \b
    Examples:
      catalog serve --demo
      catalog serve --host 0.0.0.0 --workers 2
    """
    from catalog import registry, server
    from catalog.store import tokens

    ip = server.address(host, port)
    if demo:
        from catalog.demo import demo as sample_catalog

    with sample_catalog() if demo else nullcontext():
        settings, database = open_catalog()
        registry.known(settings.sources)
        with database.write() as connection:
            link = tokens.first_link(connection)
        database.close()  # workers are forked, and must not share a connection

        name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(ip) or (f"[{host}]" if ":" in host else host)
        url = f"http://{name}:{port}"
        say(f"Serving on {url}")
        if demo:
            say("This is a demo: its prices are samples, not real ones, and are deleted when it stops.")
            say(f"Try: curl {url}/v1/prices/anthropic/claude-sonnet-5")
            say(f"For commands on it: export CATALOG_DATABASE_URL={settings.database_url}")
        if link:
            say(f"Sign in to review (this link works once): {url}/sign-in?code={link}")
        server.serve(ip, port, workers, sync=not (no_sync or demo))
