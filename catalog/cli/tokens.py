"""`catalog token`"""

import click

from catalog.cli.common import open_catalog, print_table, say
from catalog.pricing.times import stamp
from catalog.records import Role


@click.group()
def token() -> None:
    """Create, list and revoke access tokens.

    \b
    Examples:
      catalog token create ci --role reader
      catalog token revoke ci
    """


@token.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["reviewer", "reader"], case_sensitive=False))
def create(name: str, role: Role) -> None:
    """Print a new token. Decisions made with it are credited to NAME.

    \b
    Example:
      export CATALOG_TOKEN=$(catalog token create ci --role reader)
    """
    from catalog.store import tokens

    with open_catalog()[1].write() as connection:
        secret = tokens.create(connection, name, role)
    click.echo(secret)
    say("Keep it now: only its hash is stored.")


@token.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets.

    \b
    Example:
      catalog token list
    """
    from catalog.store import tokens

    with open_catalog()[1].read() as connection:
        every = tokens.every(connection)
    rows = ((t.name, t.role, stamp(t.created_at), stamp(t.revoked_at) if t.revoked_at else "") for t in every)
    print_table(("Name", "Role", "Created", "Revoked"), rows)


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token, and every sign-in made with it.

    \b
    Example:
      catalog token revoke ci
    """
    from catalog.store import tokens

    with open_catalog()[1].write() as connection:
        tokens.revoke(connection, name)
    click.echo(f"Revoked {name}.")
