"""The answer. Its fields are those of the JSON that every interface gives."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from catalog.pricing.exchange import Fx
from catalog.pricing.lookup import Range
from catalog.usage.counts import Quantity, Reported, Usage

Status = Literal["priced", "estimated", "unpriced", "pending"]


class Line(Struct, gc=False, omit_defaults=True):
    meter: str
    quantity: Quantity
    rate: Decimal  # in the meter's own unit: per million for tokens
    amount: Decimal
    variant: str | None = None
    model: str | None = None  # where another model than the call's did this part


class Cost(Struct, gc=False):
    status: Status
    host: str
    model: str | None  # after aliases
    at: datetime
    service: str
    revision: int
    usage: Usage
    reasoning_share: float | None  # of the output; None where it is unreported or no model ran
    cut_off: bool  # by the length limit
    reported: Reported | None
    flags: list[str]
    total: Decimal | None = None  # always computed from the catalog, and never 0 for unknown
    currency: str | None = None
    lines: list[Line] = []
    version: int | None = None
    context_from: int | None = None
    upstream: str | None = None
    region: str | None = None
    fx: Fx | None = None
    range: Range | None = None  # of the total, over the upstreams that could have served the call
    reason: str | None = None  # why there is no total, as a code
    detail: str | None = None  # and in words
    labels: dict[str, Any] | UnsetType = UNSET
    # In a log's records only.
    line: int | UnsetType = UNSET
    raw_usage: Any = UNSET
