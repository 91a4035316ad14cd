"""The two files that an application keeps: the list of its models, and the lock of their prices."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

import msgspec
from msgspec import Struct

from catalog.freshness.report import MAX_MODELS, Finding, Held
from catalog.pricing.errors import BadInput
from catalog.pricing.feed import EntryKey, check_name
from catalog.pricing.money import check_amount, plain, to_json
from catalog.pricing.timeline import entry_name

MAX_BYTES = 16 * 2**20
LOCK_FORMAT = 1
_COMMENT = re.compile(r"(^|\s)#.*")
_RELOCK = "If that is expected, run `catalog lock` again and commit the file."


def entry_key(name: str) -> EntryKey:
    """From `host/model` or `host/model via upstream`."""
    name, _, upstream = name.partition(" via ")
    host, _, model = (part.strip() for part in name.partition("/"))
    if not host or not model:
        raise BadInput(f"{name[:80]!r} is not host/model, such as anthropic/claude-sonnet-5")
    check_name("host/model", f"{host}/{model}{upstream}".strip())
    return (host.lower(), model, upstream.strip())


def read_models(data: bytes, file: str) -> list[str]:
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text: save it as UTF-8") from None
    models = set()
    for number, line in enumerate(lines, 1):
        if name := _COMMENT.sub("", line).strip():
            try:
                models.add(entry_name(*entry_key(name)))
            except BadInput as error:
                raise BadInput(f"{file}, line {number}: {error}") from None
    if not 0 < len(models) <= MAX_MODELS:
        raise BadInput(f"{file} names {len(models):,} models: give 1 to {MAX_MODELS:,}, one host/model a line")
    return sorted(models)


class Locked(Struct, forbid_unknown_fields=True):
    model: str
    currency: str
    rates: dict[str, Decimal]  # by label


class Lock(Struct, forbid_unknown_fields=True):
    format: int
    prices: dict[str, Locked]


def _locked(held: Held) -> Locked:
    return Locked(held.model, held.price.currency, {rate.label: rate.amount for rate in held.price.rates})


def write_lock(prices: dict[str, Held]) -> bytes:
    """One rate a line, and no date or revision, so that the file changes only where a price does."""
    lock = Lock(LOCK_FORMAT, {name: _locked(prices[name]) for name in sorted(prices)})
    return msgspec.json.format(to_json(lock), indent=2) + b"\n"


def read_lock(data: bytes, file: str) -> dict[str, Locked]:
    try:
        # Python's own reader also takes the UTF-16 that PowerShell's `>` writes.
        lock = msgspec.convert(json.loads(data, parse_float=Decimal), Lock)
        for locked in lock.prices.values():
            for amount in locked.rates.values():
                check_amount(amount)
        prices = {entry_name(*entry_key(name)): locked for name, locked in lock.prices.items()}
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(f"{file} is not a lock file ({error}). `catalog lock --models FILE` writes one.") from None
    if lock.format != LOCK_FORMAT or not prices:
        raise BadInput(f"{file} is empty, or from another release. `catalog lock --models FILE` writes a new one.")
    return prices


def moved(lock: dict[str, Locked], prices: dict[str, Held]) -> Iterator[Finding]:
    """A model without a price has its own finding already."""
    for name, held in prices.items():
        if name not in lock:
            yield Finding("fail", "not_locked", name, "It is not in the lock file.", _RELOCK)
        elif differences := _differences(lock[name], _locked(held)):
            yield Finding("fail", "price_moved", name, f"Its price has moved: {'; '.join(differences)}.", _RELOCK)


def _differences(old: Locked, new: Locked) -> list[str]:
    def shown(amount: Decimal | None) -> str:
        return "none" if amount is None else plain(amount)

    found = [f"model {old.model} → {new.model}"] if old.model != new.model else []
    if old.currency.upper() != new.currency:
        found.append(f"currency {old.currency} → {new.currency}")
    pairs = ((label, old.rates.get(label), new.rates.get(label)) for label in old.rates | new.rates)
    return found + [f"{label} {shown(was)} → {shown(now)}" for label, was, now in pairs if was != now]
