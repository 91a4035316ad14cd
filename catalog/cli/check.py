"""`catalog check` and `catalog lock`"""

import os
import sys
from pathlib import Path
from typing import BinaryIO

import click
import msgspec

from catalog.cli.common import open_catalog, say, url_option
from catalog.freshness import files
from catalog.freshness.formats import FORMATS
from catalog.freshness.report import Freshness, Question
from catalog.options import duration, one_line, plural
from catalog.pricing.errors import BadInput
from catalog.records import DatabaseDown

TIMEOUT_SECONDS = 30
_MODELS_HELP = "One host/model a line; # starts a comment."
_DEFAULT = Question()


class CouldNotCheck(click.ClickException):
    exit_code = 2


@click.command()
@url_option
@click.option("--max-age", default=_DEFAULT.max_age, show_default=True, help="Since a source's last success.")
@click.option("--max-pending", default=_DEFAULT.max_pending, show_default=True, help="For a change to a price in use.")
@click.option("--models", type=click.File("rb"), help=f"Check only these, and the sources behind them. {_MODELS_HELP}")
@click.option("--lock", type=click.File("rb"), help="Fail if a price has moved since `catalog lock` wrote this file.")
@click.option("--format", "style", type=click.Choice(list(FORMATS), case_sensitive=False), default="text")
def check(
    url: str | None, max_age: str, max_pending: str, models: BinaryIO | None, lock: BinaryIO | None, style: str
) -> None:
    """Check that the prices can be trusted today. Exits 0 if fresh, 1 if stale, 2 if it could not check.

    \b
    Examples:
      catalog check --max-age 24h
      catalog check --url https://prices.example.com --models models.txt --lock prices.lock --format github
    """
    duration(max_age), duration(max_pending)  # refuse a typo before asking anyone
    locked = files.read_lock(_read(lock), lock.name) if lock else {}
    names = files.read_models(_read(models), models.name) if models else list(locked)
    report = _ask(url, Question(max_age, max_pending, names))
    if lock:
        findings = [*report.findings, *files.moved(locked, report.prices)]
        report = Freshness.of(report.revision, report.checked_at, findings, report.prices)
    click.echo(FORMATS[style](report))
    sys.exit(0 if report.fresh else 1)


@click.command()
@url_option
@click.option("--models", type=click.File("rb"), required=True, help=_MODELS_HELP)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output.")
def lock(url: str | None, models: BinaryIO, output: Path | None) -> None:
    """Write the models' prices to a file that changes only when they do, for `catalog check --lock`.

    \b
    Example:
      catalog lock --models models.txt --output prices.lock
    """
    report = _ask(url, Question(models=files.read_models(_read(models), models.name)))
    if missing := [finding for finding in report.findings if finding.code == "no_price"]:
        causes = "\n".join(one_line(f"{finding.subject}: {finding.advice}") for finding in missing)
        raise click.ClickException(f"Nothing was locked, as not every model has an approved price.\n{causes}")
    with click.open_file(output or "-", "wb", atomic=output is not None, lazy=output is not None) as file:
        file.write(files.write_lock(report.prices))
    say(f"Locked {plural(len(report.prices), 'price')} at revision {report.revision}.")


def _read(file: BinaryIO) -> bytes:
    data = file.read(files.MAX_BYTES + 1)
    if len(data) > files.MAX_BYTES:
        raise BadInput(f"{file.name} is larger than {files.MAX_BYTES // 2**20} MiB")
    return data


def _ask(url: str | None, question: Question) -> Freshness:
    return _ask_server(url, question) if url else _ask_database(question)


def _ask_database(question: Question) -> Freshness:
    from catalog.freshness.check import check
    from catalog.store import snapshots

    try:
        settings, database = open_catalog()
        with database.read() as connection:
            return check(connection, snapshots.latest(connection), settings, question)
    except DatabaseDown as error:
        raise CouldNotCheck(str(error)) from None


def _ask_server(url: str, question: Question) -> Freshness:
    import httpx

    token = os.environ.get("CATALOG_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise CouldNotCheck("CATALOG_TOKEN holds characters that no token has.")
    headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {token}"} if token else {})
    try:
        body = msgspec.json.encode(question)
        answer = httpx.post(f"{url.rstrip('/')}/v1/freshness", content=body, headers=headers, timeout=TIMEOUT_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CouldNotCheck(f"The catalog cannot be reached: {error or type(error).__name__}. Check --url.") from None
    try:
        if answer.status_code in (200, 503):
            return msgspec.json.decode(answer.content, type=Freshness)
    except msgspec.DecodeError:
        pass
    try:
        detail = one_line(msgspec.json.decode(answer.content, type=_Refusal).detail)
    except msgspec.DecodeError:
        detail = "That is not a catalog's answer. Check --url."
    hint = " This command reads the token from CATALOG_TOKEN." if answer.status_code == 401 else ""
    raise CouldNotCheck(f"The server answered {answer.status_code}. {detail}{hint}")


class _Refusal(msgspec.Struct):
    detail: str
