"""A price as rows of text fields, and back."""

from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import astuple

from catalog.pricing.errors import BadInput
from catalog.pricing.money import plain
from catalog.pricing.price import STANDARD, Price
from catalog.review.forms import Form, amount, whole
from catalog.views import RateView, typed_price

SPARE_ROWS = 2
MORE_ROWS = 4


class Row(Struct, frozen=True):
    meter: str = ""
    amount: str = ""
    context_from: str = ""
    service: str = ""
    window: str = ""
    region: str = ""
    variant: str = ""


class Editor(Struct):
    """It holds text, so that a form with a mistake comes back as it was typed."""

    currency: str
    rows: list[Row]

    @classmethod
    def of(cls, price: Price | None) -> "Editor":
        if price is None:
            return cls("USD", [Row("input"), Row("output"), *[Row()] * SPARE_ROWS])
        rows = [
            Row(
                rate.meter,
                plain(rate.amount),
                str(rate.context_from or ""),
                "" if rate.service == STANDARD else rate.service,
                rate.window,
                rate.region,
                rate.variant,
            )
            for rate in price.rates
        ]
        return cls(price.currency, rows + [Row()] * SPARE_ROWS)

    @classmethod
    def typed(cls, form: Form) -> "Editor":
        columns = (form.every(name) for name in Row.__struct_fields__)
        rows = [Row(*cells) for cells in zip_longest(*columns, fillvalue="")]
        return cls(form["currency"], rows + [Row()] * (MORE_ROWS if "more" in form else 0))

    def differs_from(self, price: Price) -> bool:
        """A form without the editor's fields corrects nothing."""
        untouched = Editor.of(price)
        return bool(self.rows) and (self.currency, self._filled()) != (untouched.currency, untouched._filled())

    def _filled(self) -> list[Row]:
        return [row for row in self.rows if any(astuple(row))]

    def price(self) -> Price:
        """A row without an amount is left out."""
        rates = [_rate(number, row) for number, row in enumerate(self.rows, 1) if row.amount]
        if not rates:
            raise BadInput("A price needs at least one rate with an amount.")
        return typed_price(self.currency, rates)


def _rate(number: int, row: Row) -> RateView:
    try:
        if not row.meter:
            raise BadInput("the amount needs a meter, such as input")
        tier = whole(row.context_from or "0")
        rate = RateView(row.meter, amount(row.amount), tier, row.service, row.window, row.region, row.variant)
        typed_price("USD", [rate])  # alone first, so that the message can name the row
    except BadInput as error:
        raise BadInput(f"Rate {number}{f' ({row.meter[:40]})' if row.meter else ''}: {error}.") from None
    return rate
