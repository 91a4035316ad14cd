"""An export, and what it could not hold."""

from decimal import Decimal
from functools import cache

import msgspec
from msgspec import Struct

from catalog.pricing.errors import NoPrice
from catalog.pricing.money import plain


class LeftOut(Exception):
    """The client would price this model wrongly. The message is the reason, and names no model."""


class Export(Struct):
    body: bytes
    rows: int
    left_out: dict[tuple[str, str], str] = {}  # by host and name, with the reason


def json_export(document: object, rows: int, left_out: dict[tuple[str, str], str]) -> Export:
    if not rows:
        advice = (
            f"This format can hold none of the approved prices: {'; '.join(sorted(set(left_out.values())))}."
            if left_out
            else "No price is approved yet. `catalog proposals` lists those that wait."
        )
        raise NoPrice("unknown", f"There is nothing to export, and an empty list would erase a client's. {advice}")
    number = cache(_plain_number)
    return Export(msgspec.json.Encoder(decimal_format=number).encode(document) + b"\n", rows, left_out)


def _plain_number(amount: Decimal) -> msgspec.Raw:
    return msgspec.Raw(plain(amount))
