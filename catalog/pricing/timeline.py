"""An entry's approved prices and states, along both times: `at` and `revision`."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from catalog.pricing.feed import EntryKey, Info
from catalog.pricing.price import Price

Status = Literal["approved", "disputed", "unlisted"]


class Version(Struct, frozen=True, omit_defaults=True):
    id: int
    revision: int
    valid_from: datetime
    price: Price
    first_seen: datetime | None = None  # set where a reviewer dated the price before any source had it
    withdrawn: int | None = None  # the revision that withdrew it

    def is_backdated(self, at: datetime) -> bool:
        return self.first_seen is not None and at < self.first_seen


V = TypeVar("V", bound=Version)


class Timeline(Generic[V]):
    """A version holds until the next one starts. Of two with the same start, the newer wins."""

    __slots__ = ("starts", "versions")

    def __init__(self, versions: Iterable[V], revision: int | None = None) -> None:
        """`versions` in the order they were made."""
        if revision is None:
            by_start = {v.valid_from: v for v in versions if v.withdrawn is None}
        else:
            by_start = {v.valid_from: v for v in versions if v.revision <= revision < (v.withdrawn or revision + 1)}
        self.starts = sorted(by_start)
        self.versions = [by_start[start] for start in self.starts]

    def at(self, at: datetime) -> V | None:
        position = bisect_right(self.starts, at)
        return self.versions[position - 1] if position else None

    def after(self, at: datetime) -> list[V]:
        return self.versions[bisect_right(self.starts, at) :]

    def end_of(self, version: V) -> datetime | None:
        position = bisect_right(self.starts, version.valid_from)
        return self.starts[position] if position < len(self.starts) else None


class CrossCheck(Struct, frozen=True):
    """OpenRouter lists the same model at a price that differs by more than the threshold."""

    model: str
    deviation: Decimal


class State(Struct, frozen=True, omit_defaults=True):
    """What is served about an entry besides its amounts."""

    info: Info = Info()
    link: str = ""
    listed: bool = False  # a source has a price for it
    unlisted_since: datetime | None = None
    disputed_from: datetime | None = None  # the start of a change that awaits review
    awaiting: bool = False  # a first price awaits review
    variable: bool = False
    cross_check: CrossCheck | None = None

    def is_unlisted(self, at: datetime) -> bool:
        """Whether the sources had dropped it by then. The status says so for any date."""
        return self.unlisted_since is not None and at >= self.unlisted_since

    def status(self, at: datetime) -> Status:
        if self.disputed_from is not None and at >= self.disputed_from:
            return "disputed"
        return "approved" if self.unlisted_since is None else "unlisted"


class Entry(Struct, frozen=True, dict=True):
    host: str
    model: str
    upstream: str
    versions: list[Version]  # in the order they were made
    states: list[tuple[int, State]]  # each with the revision that set it, oldest first; never empty

    @property
    def key(self) -> EntryKey:
        return (self.host, self.model, self.upstream)

    @cached_property
    def timeline(self) -> Timeline[Version]:
        return Timeline(self.versions)

    @cached_property
    def state(self) -> State:
        return self.states[-1][1]

    @cached_property
    def search_text(self) -> str:
        return f"{self.host}/{self.model} {self.upstream} {self.state.info.name}".lower()

    def timeline_at(self, revision: int | None) -> Timeline[Version]:
        return self.timeline if revision is None else Timeline(self.versions, revision)

    def state_at(self, revision: int | None) -> State:
        if revision is None:
            return self.state
        return next((state for since, state in reversed(self.states) if since <= revision), State())

    def known_at(self, revision: int | None) -> bool:
        return revision is None or self.states[0][0] <= revision


class Alias(Struct, frozen=True, omit_defaults=True):
    """From `valid_from`, `name` means `target`, according to one source or to a reviewer."""

    host: str
    name: str
    target: str | None  # None ends it
    valid_from: datetime
    revision: int
    source: str = ""  # empty for a reviewer's
    official: bool = False

    @property
    def outranks_entry(self) -> bool:
        return self.official or not self.source


def alias_at(history: Iterable[Alias], at: datetime, revision: int | None) -> Alias | None:
    """A reviewer's alias wins over an official one, and that over a list's. `history` is oldest first."""
    latest: dict[str, Alias] = {}
    for alias in history:
        if alias.valid_from <= at and (revision is None or alias.revision <= revision):
            known = latest.get(alias.source)
            if known is None or alias.valid_from >= known.valid_from:
                latest[alias.source] = alias
    standing = [alias for alias in latest.values() if alias.target is not None]
    return max(standing, key=lambda a: (not a.source, a.official, a.valid_from, a.source), default=None)


def entry_name(host: str, model: str, upstream: str = "") -> str:
    return f"{host}/{model} via {upstream}" if upstream else f"{host}/{model}"
