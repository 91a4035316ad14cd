"""What curation knows about an entry. Curation decides on these records, and the store keeps them."""

from datetime import datetime
from decimal import Decimal
from typing import Literal, get_args

from msgspec import Struct

from catalog.pricing.feed import EntryKey, Quote, Scheduled
from catalog.pricing.price import Price
from catalog.pricing.timeline import State, Timeline, Version

Grade = Literal["official", "confirmed", "single", "conflict", "suspect"]
Kind = Literal["new", "change"]
ProposalStatus = Literal["pending", "drift", "approved", "rejected", "reopened", "superseded", "withdrawn"]
Origin = Literal["reviewed", "followed", "manual"]
Role = Literal["reviewer", "reader"]

GRADES: tuple[Grade, ...] = get_args(Grade)
KINDS: tuple[Kind, ...] = get_args(Kind)
PROPOSAL_STATUSES: tuple[ProposalStatus, ...] = get_args(ProposalStatus)
OPEN: tuple[ProposalStatus, ...] = ("pending", "drift")


class Rules(Struct, frozen=True):
    threshold: Decimal = Decimal("0.25")
    follow: bool = True


class Claim(Struct, frozen=True, omit_defaults=True):
    """What one source's quote says for one moment. A list of these is evidence."""

    source: str
    price: Price
    since: datetime  # when this unbroken run of the price began
    announced: bool = False  # the source itself states `since`
    official: bool = False
    partial: bool = False
    free: bool = False
    overruled: bool = False  # a reviewer rejected it, or approved another price
    rejected: bool = False

    def repeats(self, other: "Claim") -> bool:
        return self.source == other.source and self.price == other.price

    def is_same_run(self, other: "Claim") -> bool:
        return self.since == other.since and self.repeats(other)


class Standing(Struct, frozen=True):
    """A source's latest quote for an entry."""

    source: str
    quote: Quote
    since: datetime
    until: datetime | None = None  # when an official source dropped it; other dropped quotes are not kept

    def claim(self, at: datetime) -> Claim | None:
        quote, due = self.quote, _due(self.quote, at)
        price = due.price if due else quote.price
        if price is None:
            return None
        since = max(due.at, self.since) if due else self.since
        announced = due is not None and due.at == since
        return Claim(self.source, price, since, announced, quote.official, quote.partial, quote.free)

    @classmethod
    def after(cls, old: "Standing | None", source: str, quote: Quote, seen: datetime) -> "Standing":
        """A quote seen at `seen`. Its run goes on if only its details or its announcements changed."""
        before = old.claim(seen) if old and old.until is None else None
        due = _due(quote, seen)
        if before and before.price == (due.price if due else quote.price):
            return cls(source, quote, before.since)
        if due and (before is None or due.at > before.since):
            return cls(source, quote, due.at)
        return cls(source, quote, seen)


def _due(quote: Quote, at: datetime) -> Scheduled | None:
    for item in reversed(quote.scheduled):
        if item.at <= at:
            return item
    return None


class Provenance(Struct, frozen=True, omit_defaults=True):
    """Who made a version, why, and on what evidence."""

    origin: Origin
    by: str
    at: datetime
    note: str = ""
    evidence: tuple[Claim, ...] = ()
    proposal: int | None = None
    replaces: int | None = None  # the version that it was compared with
    baseline: Price | None = None  # followed versions: the reviewed amounts that deviation is measured from


class Withdrawal(Struct, frozen=True):
    by: str
    at: datetime
    note: str
    refuses: bool  # a reviewer's withdrawal rejects the announcement too


class Approved(Version, frozen=True, kw_only=True):
    """A version with its provenance."""

    provenance: Provenance
    withdrawal: Withdrawal | None = None

    @property
    def baseline(self) -> Price:
        return self.provenance.baseline or self.price

    @property
    def by_hand(self) -> bool:
        return self.provenance.origin == "manual"


class Candidate(Struct, frozen=True, omit_defaults=True):
    """A price that the sources ask for, with all that a reviewer is shown."""

    price: Price
    valid_from: datetime
    grade: Grade
    reason: str
    evidence: tuple[Claim, ...]
    backers: tuple[str, ...]  # the sources whose quotes a rejection refuses
    replaces: int | None = None
    deviation: Decimal | None = None
    cause: str = ""  # why it is not simply followed
    alone: bool = False  # never approved in bulk

    @property
    def kind(self) -> Kind:
        return "new" if self.replaces is None else "change"

    def slot(self, now: datetime) -> datetime:
        """An entry has one open proposal for now, and one for each announced date."""
        return max(self.valid_from, now)


class Proposal(Struct):
    id: int
    candidate: Candidate
    status: ProposalStatus
    opened_at: datetime  # inherited from the proposal that it superseded
    closed_at: datetime | None = None
    closed_by: str = ""
    note: str = ""


class Dossier(Struct):
    """Everything that a decision about one entry depends on."""

    id: int
    key: EntryKey
    state: State | None = None
    standing: dict[str, Standing] = {}
    versions: list[Approved] = []
    open: list[Proposal] = []
    rejected: list[Proposal] = []

    @property
    def timeline(self) -> Timeline[Approved]:
        return Timeline(self.versions)

    @property
    def quotes(self) -> list[Standing]:
        """Those that stand now, by source name."""
        return [standing for _, standing in sorted(self.standing.items()) if standing.until is None]

    def time(self, now: datetime) -> datetime:
        """Decisions never go back in time, or an old capture would take today's versions for future ones."""
        return max(now, self.versions[-1].provenance.at) if self.versions else now

    def claims(self, at: datetime) -> list[Claim]:
        return [claim for standing in self.quotes if (claim := standing.claim(at))]

    def announced_dates(self, now: datetime) -> list[datetime]:
        return sorted(
            {item.at for s in self.standing.values() if not s.until for item in s.quote.scheduled if item.at > now}
        )


class Report(Struct):
    """What a source's last readable document held besides prices."""

    skipped: list[str] = []
    notes: list[str] = []
    unknown_fields: dict[str, int] = {}
    skipped_count: int = 0  # the lists hold only the first rows


class NotFound(LookupError):
    """No proposal, version or token has that id."""


class Conflict(Exception):
    """The request was sound when it was made, but the catalog has moved on."""


class DatabaseDown(Exception):
    """The database cannot be used now. The message holds no password."""
