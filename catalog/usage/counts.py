"""What a call used, in the same words for every provider."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from catalog.pricing.errors import BadInput
from catalog.pricing.meters import METERS
from catalog.pricing.money import EXACT, check_amount
from catalog.usage.hosts import Rules

MAX_COUNT = 10**12
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)] | None
Name = Annotated[str, Meta(max_length=1000)] | None
Quantity = int | Decimal  # only seconds and the like have fractions

# Meters whose tokens are also counted in one of the four totals of `Usage`.
PART_OF = {
    "reasoning": "output",
    **{meter: "input" for meter in METERS if meter.startswith("input_")},
    **{meter: "cache_read" for meter in METERS if meter.startswith("cache_read_")},
    **{meter: "cache_write" for meter in METERS if meter.startswith("cache_write_")},
    **{meter: "output" for meter in METERS if meter.startswith("output_")},
}


class Usage(Struct, gc=False):
    """Tokens. None means that the provider did not say, which is not zero."""

    input: int | None = None  # neither read from a cache nor written to one
    cache_read: int | None = None
    cache_write: int | None = None  # all lifetimes
    cache_write_1h: int | None = None
    output: int | None = None  # reasoning included
    reasoning: int | None = None


class Reported(Struct, gc=False):
    """The provider's own figure."""

    amount: Decimal
    currency: str


class Call(Struct, gc=False):
    """Everything that a response says about its cost."""

    usage: Usage
    prompt: int  # its whole size, which selects the context tier
    flags: list[str]
    model: str | None = None
    service: str | None = None
    cut_off: bool = False
    created: Any = None  # read only where no date is given
    provider: str | None = None
    reported: Reported | None = None
    region: str | None = None
    variant: str | None = None
    lifetime_known: bool = False  # of cache writes, where `usage.cache_write_1h` does not show it
    more: dict[str, Quantity] | None = None  # by meter: parts of the totals, fees and units
    legs: "list[Call] | None" = None  # billed in its place, where several prompts or models were involved
    raw: Any = None  # the provider's usage object

    def count(self, meter: str, quantity: int) -> None:
        if self.more is None:
            self.more = {meter: quantity}
        else:
            self.more[meter] = self.more.get(meter, 0) + quantity


class Dialect(Struct, frozen=True):
    shape: type  # the fields of a response that matter
    read: Callable[[Any, Rules], Call]


def long_writes(written: int | None, long: int | None, short: int | None, flags: list[str]) -> int | None:
    """The longer-lived part of a split by lifetime, if the split fits. A stream can leave it stale."""
    if (long or 0) + (short or 0) == (written or 0):
        return long or 0
    if short is None and (long or 0) <= (written or 0):
        return long
    flags.append("cache_split_mismatch")
    return None


def from_meters(given: Mapping[str, Any]) -> Call:
    """Plain counts. As in `Usage`, `output` includes `reasoning` and `cache_write` all lifetimes."""
    counts = {meter: _quantity(meter, value) for meter, value in given.items() if value is not None}
    if not counts:
        raise BadInput('usage holds no count: give some by meter, as in {"input": 1000, "output": 200}')
    for whole in ("input", "cache_read", "cache_write", "output"):
        parts = {meter: count for meter, count in counts.items() if PART_OF.get(meter) == whole}
        if parts and counts.setdefault(whole, sum(parts.values())) < sum(parts.values()):
            raise BadInput(f"usage.{whole} includes {' and '.join(parts)}, so it cannot be smaller")
    usage = Usage(**{name: int(counts.pop(name)) for name in Usage.__struct_fields__ if name in counts})
    prompt = (usage.input or 0) + (usage.cache_read or 0) + (usage.cache_write or 0)
    # Leaving a meter out says that it was not used. Null says that it was not reported.
    flags = ["count_missing"] if given.get("input", 0) is None or given.get("output", 0) is None else []
    return Call(usage, prompt, flags, lifetime_known=True, more=counts, raw=given)


def _quantity(meter: str, value: Any) -> Quantity:
    if meter not in METERS:
        raise BadInput(f"usage.{str(meter)[:40]} is not a meter (GET /v1/meters); a provider's counts go in `response`")
    whole = METERS[meter].unit != "second"
    try:
        number = msgspec.convert(value, Decimal)
        check_amount(number)
        if number <= MAX_COUNT and (number == int(number) or not whole):
            return int(number) if number == int(number) else EXACT.plus(number)
    except ValueError:
        pass
    raise BadInput(f"usage.{meter} must be a {'whole ' if whole else ''}number from 0 to {MAX_COUNT:,}")
