"""Reading JSON that nobody has checked. A bad document is a `FeedError`, a bad row a `ValueError`."""

import operator
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import DecodeError, Raw, ValidationError
from msgspec.json import Decoder

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import FeedError
from catalog.pricing.hosts import tier_start
from catalog.pricing.meters import METERS
from catalog.pricing.money import EXACT, check_amount, tidy
from catalog.pricing.price import MAX_CONTEXT, Price, Rate

T = TypeVar("T")
Row = dict[str, Any]
ROW_ERRORS = (ValueError, RecursionError)  # `BadInput` and msgspec's errors are ValueErrors
MAX_TEXT = 300

_NUMBER = re.compile(r"-?(?:\d{1,40}\.?\d{0,60}|\.\d{1,60})(?:[eE][-+]?\d{1,3})?", re.ASCII)
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_MAY_BE_FREE = frozenset({"input", "output", "cache_read"})


class _Key(str):
    """Hashed by identity, so that a key which an object repeats keeps all its values."""

    __hash__ = object.__hash__


_members = Decoder(dict[_Key, Raw], dec_hook=operator.call).decode
# Numbers stay the text that the source wrote, until `amount` makes them decimals.
read_row: Callable[[Raw | bytes], Row] = Decoder(Row, float_hook=str).decode


def members(data: Raw | bytes) -> list[tuple[str, Raw]]:
    """An object's keys and undecoded values, repeated keys included."""
    return [(str(key), value) for key, value in _members(data).items()]


def document(data: bytes, decode: Callable[[bytes], T]) -> T:
    data = data.removeprefix(BOM_UTF8)
    if data[:1000].lstrip().startswith(b"<"):
        raise FeedError("the document is HTML or XML, not JSON: check the source's URL")
    if b"\0" in data[:4]:
        raise FeedError("the document is UTF-16 or binary, not UTF-8: save it as UTF-8")
    try:
        try:
            return decode(data)
        except DecodeError:
            # A description cut in the middle of an emoji must not cost the whole feed. No name may hold a NUL.
            return decode(_ESCAPE.sub(lambda match: rb"\u0000" if match[1] else match[0], data))
    except ValidationError as error:
        raise FeedError(f"the document does not have this source's layout: {text(str(error))}") from None
    except ValueError as error:
        raise FeedError(f"the document is not valid JSON: {text(str(error))}") from None
    except RecursionError:
        raise FeedError("the document is nested too deeply") from None


def table(value: object, what: str) -> Row:
    """An object that may be absent."""
    if isinstance(value, dict | None):
        return value or {}
    raise BadInput(f"{what} is not an object")


def tables(value: object, what: str) -> list[Row]:
    """A list of objects that may be absent."""
    if isinstance(value, list | None):
        return [table(item, f"an item of {what}") for item in value or ()]
    raise BadInput(f"{what} is not a list")


def amount(value: object, times: int = 1) -> Decimal:
    """A number or its text, multiplied into the meter's unit."""
    if type(value) is not str and type(value) is not int:
        raise BadInput(f"{value!r:.40} is not a number")
    return _amount(value, times)


@lru_cache(maxsize=16384)
def _amount(value: str | int, times: int) -> Decimal:
    if not _NUMBER.fullmatch(str(value)):
        raise BadInput(f"{value!r:.40} is not a number")
    exact = EXACT.multiply(Decimal(value), times)
    check_amount(exact)
    return tidy(exact)


def whole(value: object, what: str) -> int:
    """A count that a price depends on."""
    number = amount(value)
    if number != int(number) or number > MAX_CONTEXT:
        raise BadInput(f"{what} is not a whole number up to {MAX_CONTEXT:,}")
    return int(number)


def round_tier(host: str, size: int) -> int:
    """`context_from` for a list's tier. Some rows already give the first size above the round one."""
    return size if size == 0 or size % 1000 == 1 or size % 1024 == 1 else tier_start(host, size)


def price_of(currency: str, rates: list[Rate]) -> Price | None:
    """The price without the zeros that mean "does not apply", or None if there is no rate.

    Beside paid tokens, only input, output and cache reads are ever free: a zero cache write means no surcharge, and
    zero reasoning means billed as output. Zero tokens beside a paid unit mean that the model is not billed by token.
    """
    paid = [rate for rate in rates if rate.amount]
    if paid and len(paid) < len(rates):
        kinds = {"unit" if rate.meter == "query" else METERS[rate.meter].kind for rate in paid}
        if "token" in kinds or "unit" not in kinds:
            paid += [rate for rate in rates if not rate.amount and rate.meter in _MAY_BE_FREE]
        rates = paid
    return Price.of(currency, rates) if rates else None


def says_free(model: str, price: Price | None) -> bool:
    """The id itself calls a price of zero free."""
    return model.endswith((":free", "-free", "/free")) and price is not None and not any(r.amount for r in price.rates)


# What follows reads facts that are not prices. A bad one is left out, and never costs the row.


def text(value: object) -> str:
    if type(value) is not str:
        return ""
    value = value[:MAX_TEXT]
    return (value if value.isprintable() else "".join(c if c.isprintable() else " " for c in value)).strip()


def web_address(value: object) -> str:
    is_web = type(value) is str and value.startswith(("https://", "http://")) and len(value) <= MAX_TEXT
    return text(value) if is_web else ""


def limit(value: object) -> int | None:
    return value if type(value) is int and 0 < value <= MAX_CONTEXT else None


def inside(value: object, key: str) -> Any:
    return value.get(key) if type(value) is dict else None


def efforts(values: object) -> tuple[str, ...]:
    """Lowest first, whatever the source's order."""
    return _ordered(tuple([value for value in values if type(value) is str])) if type(values) is list else ()


@lru_cache(maxsize=256)
def _ordered(values: Iterable[str]) -> tuple[str, ...]:
    names = {text(value).lower()[:30] for value in values} - {""}
    return (*[name for name in _EFFORTS if name in names], *sorted(names.difference(_EFFORTS))[:10])


def day(value: object) -> date | None:
    try:
        return date.fromisoformat(value[:10]) if type(value) is str else None
    except ValueError:
        return None
