"""What every benchmark reports."""

from msgspec import Struct


class Result(Struct):
    work: str
    ours: float
    peer: float | None  # what it is held against, in the same unit
    unit: str
    ratio: float | None
    target: str
    met: bool
