"""Reads what people type. What could mean two things is refused, never guessed."""

import re
from datetime import datetime
from decimal import Decimal
from urllib.parse import parse_qs

from catalog.api.common import MAX_ID, Call, optional_moment
from catalog.pricing.errors import BadInput
from catalog.pricing.price import MAX_RATES
from catalog.review import safety

MAX_FIELDS = 8 * MAX_RATES
_AMOUNT = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_WHOLE = re.compile(r"\d{1,15}|[1-9]\d{0,2}([, _]\d{3}){1,4}", re.ASCII)


class Form:
    """A form's fields, or an address's. One that is missing is empty."""

    def __init__(self, encoded: bytes = b"") -> None:
        try:
            self._fields = parse_qs(encoded.decode(), True, errors="strict", max_num_fields=MAX_FIELDS)
        except ValueError:
            raise BadInput(f"The form cannot be read: it must be UTF-8, with at most {MAX_FIELDS:,} fields.") from None
        if any("\0" in value for values in self._fields.values() for value in values):
            raise BadInput("The form holds a NUL character.")

    def __getitem__(self, name: str) -> str:
        return self._fields.get(name, [""])[0].strip()

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def every(self, name: str) -> list[str]:
        return [value.strip() for value in self._fields.get(name, [])]

    def number(self, name: str) -> int:
        """An id, a count or a page. 0 where there is none."""
        return identifier(self[name]) if self[name] else 0

    @property
    def valid_from(self) -> datetime | None:
        return optional_moment(self["valid_from"])


async def read_form(request: Call) -> None:
    if request.method == "POST":
        request.state.form = form = Form(await request.body())
        safety.check_form(request, form["csrf"])


def form_of(request: Call) -> Form:
    """Empty unless a form was sent, so a page can fill its fields from it either way."""
    form: Form = request.scope.get("state", {}).get("form") or Form()
    return form


def query_of(request: Call) -> Form:
    return Form(request.scope["query_string"])


def identifier(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 10 and int(text) <= MAX_ID):
        raise BadInput(f"{text[:40]!r} is not a number that these pages use. Start again from a link.")
    return int(text)


def amount(text: str) -> Decimal:
    if "," in text:
        raise BadInput(f"{text[:40]!r} has a comma, which could mark decimals or thousands: write it like 1.5 or 1000")
    if not _AMOUNT.fullmatch(text):
        raise BadInput(f"{text[:40]!r} is not an amount: write digits with a decimal point and no sign, like 2.5")
    return Decimal(text)


def whole(text: str) -> int:
    """Groups of three are safe here, since a count has no decimals."""
    if not _WHOLE.fullmatch(text):
        raise BadInput(f"{text[:40]!r} is not a whole number: write it like 200000 or 200,000")
    return int(re.sub("[, _]", "", text))
