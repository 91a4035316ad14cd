"""A price beside the one that it would replace, and beside what each source says."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from catalog.curation.compare import aligned, close, relative
from catalog.pricing.meters import METERS
from catalog.pricing.price import Price, Rate
from catalog.records import Claim

FOLD_ABOVE = 10  # rates


class Said(Struct):
    """One source's amount for a rate."""

    amount: Decimal | None
    differs: bool


class Line(Struct):
    rate: Rate
    old: Decimal | None
    new: Decimal | None
    relative: Decimal | None  # None unless both are there, in one currency
    moved: str  # up, down, added, lost, converted, or nothing
    said: list[Said]  # in the order of the claims

    @property
    def is_contested(self) -> bool:
        return any(said.differs for said in self.said)

    @property
    def urgency(self) -> tuple[bool, Decimal, bool, bool]:
        size = Decimal(1) if self.moved == "lost" else abs(self.relative or Decimal(0))
        return (bool(size), size, self.is_contested, bool(self.moved))


class Difference(Struct):
    old: Price | None
    new: Price
    claims: Sequence[Claim]
    lines: list[Line]

    @classmethod
    def of(cls, old: Price | None, new: Price, claims: Sequence[Claim] = ()) -> "Difference":
        old = aligned(old, new) if old else None
        quotes = [aligned(claim.price, new) for claim in claims]
        rates: dict[object, Rate] = {}
        for price in (new, *([old] if old else []), *quotes):
            for rate in price.rates:
                rates.setdefault(rate.key, rate)
        return cls(old, new, claims, [_line(rate, old, new, quotes) for rate in rates.values()])

    def brief(self, most: int) -> "Brief":
        """The rates that matter most, in reading order: largest steps, then what is contested, then the first."""
        own = [line for line in self.lines if line.new is not None or line.old is not None]
        ranked = sorted(range(len(own)), key=lambda place: own[place].urgency, reverse=True)
        hidden = [own[place] for place in ranked[most:]]
        return Brief(
            [own[place] for place in sorted(ranked[:most])],
            len(hidden),
            sum(bool(line.moved) for line in hidden),
            sum(line.is_contested for line in hidden),
        )

    @property
    def parts(self) -> tuple[list[Line], list[Line]]:
        """The lines to show, and those to fold away: of a long price, what is unchanged and uncontested."""
        shown, folded = [], []
        always = len(self.lines) if len(self.lines) <= FOLD_ABOVE else 4 if self.old else FOLD_ABOVE
        for place, line in enumerate(self.lines):
            if place < always or line.moved or line.is_contested:
                shown.append(line)
            else:
                folded.append(line)
        return shown, folded


class Brief(Struct):
    lines: list[Line]
    hidden: int
    hidden_moved: int
    hidden_contested: int

    @property
    def has_tokens(self) -> bool:
        return any(METERS[line.rate.meter].kind == "token" for line in self.lines)


def _line(rate: Rate, old: Price | None, new: Price, quotes: list[Price]) -> Line:
    key = rate.key
    before, after = old.amounts.get(key) if old else None, new.amounts.get(key)
    said = []
    for quote in quotes:
        amount = quote.amounts.get(key)
        differs = (
            amount is not None and after is not None and not (quote.currency == new.currency and close(amount, after))
        )
        said.append(Said(amount, differs))
    size, moved = None, ""
    if old is None or (before is None and after is None):
        pass
    elif before is None or after is None:
        moved = "added" if before is None else "lost"
    elif old.currency != new.currency:
        moved = "converted"
    elif size := relative(before, after):
        moved = "up" if size > 0 else "down"
    return Line(rate, before, after, size, moved, said)
