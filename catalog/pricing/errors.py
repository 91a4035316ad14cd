"""The two ways a question about a price goes unanswered."""

from typing import Literal

Reason = Literal[
    "unknown",
    "ambiguous",
    "awaiting_review",
    "variable_price",
    "not_yet",
    "no_service",
    "no_region",
    "no_exchange_rate",
    "unknown_revision",
]


class BadInput(ValueError):
    """The question is malformed. The message names the value and what is expected."""


class NoPrice(LookupError):
    """The question is sound, but the catalog has no approved answer. The message says what to do."""

    def __init__(self, reason: Reason, message: str, near: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.reason = reason
        self.near = near

    @property
    def with_suggestions(self) -> str:
        return f"{self} Near names: {', '.join(self.near)}." if self.near else str(self)
