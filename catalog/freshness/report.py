"""The question and the answer of a freshness check, the same over HTTP and locally."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catalog.pricing.price import Price

MAX_MODELS = 2000
Level = Literal["fail", "warn"]


class Question(Struct, forbid_unknown_fields=True):
    max_age: Annotated[str, Meta(max_length=40)] = "48h"
    max_pending: Annotated[str, Meta(max_length=40)] = "72h"
    # `host/model`, or `host/model via upstream`. With none, the whole catalog is checked.
    models: Annotated[list[Annotated[str, Meta(max_length=1000)]], Meta(max_length=MAX_MODELS)] = []


class Finding(Struct, frozen=True):
    level: Level
    code: str
    subject: str
    message: str
    advice: str


class Held(Struct):
    """The whole price in force for a model that was asked about."""

    model: str  # after aliases
    price: Price


class Freshness(Struct):
    fresh: bool
    revision: int
    checked_at: datetime
    findings: list[Finding]
    prices: dict[str, Held]

    @classmethod
    def of(cls, revision: int, at: datetime, findings: list[Finding], prices: dict[str, Held]) -> "Freshness":
        ordered = sorted(findings, key=lambda finding: finding.level != "fail")
        return cls(all(finding.level != "fail" for finding in findings), revision, at, ordered, prices)
