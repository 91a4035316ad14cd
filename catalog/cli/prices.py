"""`catalog price`, `history` and `compare`"""

from typing import Any

import click

from catalog.cli.common import json_option, local_snapshot, open_catalog, print_json, print_table, say
from catalog.options import plural
from catalog.pricing.meters import METERS
from catalog.pricing.money import plain
from catalog.pricing.timeline import entry_name
from catalog.pricing.times import stamp

_TOKENS = click.IntRange(0, 10**15)
_at = click.option("--at", metavar="T", help="A date or time, as in 2026-09-01 (UTC). Default: now.")
_context = click.option("--context", default=0, type=_TOKENS, help="Prompt tokens, which select the tier.")
_service = click.option("--service", help="standard (the default), batch, flex, priority, …")
_upstream = click.option("--upstream", default="", help="A router's upstream, by its tag.")
_STATUS_NOTES = {
    "disputed": "Disputed: a change awaits review (`catalog proposals --kind change`).",
    "unlisted": "Unlisted: no source has this model any more.",
}


@click.command()
@click.argument("host")
@click.argument("model")
@_at
@_context
@click.option("--currency", help="Convert at the ECB's rate for that date.")
@_service
@_upstream
@click.option("--region", help="A region with rates of its own, such as eu.")
@click.option("--revision", type=int, help="Answer as the catalog did at this revision.")
@json_option
def price(host: str, model: str, as_json: bool, **conditions: Any) -> None:
    """Show one approved price.

    \b
    Examples:
      catalog price anthropic claude-sonnet-5
      catalog price openai gpt-6.1-sol --context 300000 --at 2026-12-01 --currency EUR
    """
    from catalog.pricing.lookup import lookup

    answer = lookup(local_snapshot(), host, model, **conditions)
    if as_json:
        print_json(answer)
        return
    until = f" until {stamp(answer.valid_to)}" if answer.valid_to else ""
    click.echo(
        f"{entry_name(answer.host, answer.model, answer.upstream or '')}: {answer.status}, {answer.service} service"
    )
    click.echo(f"Version {answer.version}, from {stamp(answer.valid_from)}{until}; revision {answer.revision}\n")
    ranges = answer.upstreams.range if answer.upstreams else {}
    rows = [(meter, "", amount) for meter, amount in answer.rates.items()]
    rows += [(meter, variant, amount) for meter, found in answer.variants.items() for variant, amount in found.items()]
    print_table(
        ("Meter", answer.currency, "Per", "Upstreams" if ranges else ""),
        (
            (
                f"{meter} ({variant})" if variant else meter,
                plain(amount),
                "million tokens" if METERS[meter].kind == "token" else METERS[meter].unit,
                f"{plain(ranges[meter].min)} to {plain(ranges[meter].max)}" if meter in ranges and not variant else "",
            )
            for meter, variant, amount in rows
        ),
        right=(answer.currency,),
    )
    tiers = ", ".join(map(str, answer.context_tiers))
    notes = (
        len(answer.context_tiers) > 1 and f"Tier from {answer.context_from} tokens. Tiers: {tiers} (--context).",
        len(answer.services) > 1 and f"Services: {', '.join(answer.services)} (--service).",
        answer.window and f"In the time window {answer.window} (UTC).",
        answer.fx
        and f"Converted from {answer.fx.source} at {plain(answer.fx.rate)}, the ECB's rate of {answer.fx.date}.",
        answer.cross_check and f"OpenRouter lists {answer.cross_check.model} at a markedly different price.",
        answer.backdated and "A reviewer dated this price before any source had it.",
        _STATUS_NOTES.get(answer.status),
    )
    if lines := [note for note in notes if isinstance(note, str) and note]:
        click.echo("\n" + "\n".join(lines))


@click.command()
@click.argument("host")
@click.argument("model")
@_upstream
@json_option
def history(host: str, model: str, upstream: str, as_json: bool) -> None:
    """Show every version of a price, oldest first.

    \b
    Example:
      catalog history openrouter openai/gpt-5.6-luna
    """
    from catalog import views
    from catalog.curation.compare import describe
    from catalog.pricing.lookup import entry_named
    from catalog.store import dossiers

    entry = entry_named(local_snapshot(), host, model, upstream)
    with open_catalog()[1].read() as connection:
        dossier = dossiers.dossier(connection, entry.key)
    versions = views.history(dossier) if dossier else []
    if as_json:
        print_json(views.Page(versions, len(versions)))
        return
    if not versions:
        say(f"{entry_name(*entry.key)} has no approved price yet. See `catalog proposals --host {entry.host}`.")
        return
    prices, before, rows = {version.id: version.price for version in entry.versions}, None, []
    for view in versions:
        end = (
            "withdrawn"
            if view.withdrawn
            else "replaced"
            if view.replaced
            else stamp(view.valid_to)
            if view.valid_to
            else ""
        )
        what = f"{describe(before, prices[view.id])} [{view.currency}]"
        rows.append((view.id, stamp(view.valid_from), end, what, view.approved_by, view.note))
        before = before if view.withdrawn else prices[view.id]
    print_table(("Version", "From", "Until", "Price", "By", "Why"), rows, right=("Version",))


@click.command()
@click.argument("model")
@click.option("--input", default=0, type=_TOKENS, help="Input tokens in the mix.")
@click.option("--output", default=0, type=_TOKENS, help="Output tokens in the mix.")
@click.option("--cache-read", default=0, type=_TOKENS, help="Cached tokens in the mix.")
@click.option("--cache-write", default=0, type=_TOKENS, help="Tokens written to the cache in the mix.")
@click.option("--currency", default="USD", show_default=True)
@_at
@_context
@_service
@json_option
def compare(
    model: str, currency: str, at: str | None, context: int, service: str | None, as_json: bool, **mix: int
) -> None:
    """Show one model at every host and upstream, cheapest first.

    The default mix is 750,000 input and 250,000 output tokens.

    \b
    Example:
      catalog compare deepseek-v3.2 --input 1000000 --output 50000 --currency EUR
    """
    from catalog.pricing import browse

    found = browse.compare(local_snapshot(), model, mix, at=at, currency=currency, context=context, service=service)
    if as_json:
        print_json(found)
        return
    cost = f"Cost ({found.currency})"
    print_table(
        ("Host", "Model", "Upstream", cost, *found.mix, "Status"),
        (
            (
                o.host,
                o.model,
                o.upstream or "",
                plain(o.cost),
                *(plain(o.rates[meter]) for meter in found.mix),
                o.status,
            )
            for o in found.items
        ),
        right=(cost, *found.mix),
    )
    say(f"\nFor {' and '.join(f'{tokens:,} {meter}' for meter, tokens in found.mix.items())} tokens.")
    if found.left_out:
        say(f"Left out: {plural(len(found.left_out), 'entry', 'entries')} without such a price (--json says why).")
