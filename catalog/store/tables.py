"""The schema. Prices are JSON text with decimal strings, because SQLite would turn a numeric column into floats.

What is served lives in tables that only grow (revision, entry_state, version, withdrawal, alias, exchange_day),
each row with the revision that added it. That is what keeps an old revision's answers the same for ever.
"""

from datetime import date, datetime

from sqlalchemy import BigInteger, Index, Table, UniqueConstraint
from sqlmodel import Field, SQLModel


class Head(SQLModel, table=True):
    """One row. Every write locks it first, so writes happen one after another on either database."""

    id: int = Field(primary_key=True)
    clock: datetime  # when a source was last read; an older capture is judged as of then
    rules: str  # the settings that the open proposals were decided under


class Revision(SQLModel, table=True):
    id: int = Field(primary_key=True)
    at: datetime


class Entry(SQLModel, table=True):
    __table_args__ = (UniqueConstraint("host", "model", "upstream", name="entry_key"),)

    id: int = Field(primary_key=True)
    host: str
    model: str
    upstream: str
    link: str = Field(index=True)
    announces: bool  # a quote has a future date, whose passing needs a new decision
    revision: int = Field(index=True)  # the last one that changed what is served about it


class EntryState(SQLModel, table=True):
    __tablename__ = "entry_state"

    entry_id: int = Field(primary_key=True, foreign_key="entry.id")
    revision: int = Field(primary_key=True, foreign_key="revision.id")
    state: str


class Quote(SQLModel, table=True):
    entry_id: int = Field(primary_key=True, foreign_key="entry.id")
    source: str = Field(primary_key=True)
    quote: str
    since: datetime
    until: datetime | None


class Version(SQLModel, table=True):
    id: int = Field(primary_key=True)
    entry_id: int = Field(foreign_key="entry.id", index=True)
    revision: int = Field(foreign_key="revision.id", index=True)
    valid_from: datetime
    price: str
    first_seen: datetime | None
    provenance: str


class Withdrawal(SQLModel, table=True):
    version_id: int = Field(primary_key=True, foreign_key="version.id")
    revision: int = Field(foreign_key="revision.id")
    withdrawal: str


class Proposal(SQLModel, table=True):
    __table_args__ = (Index("proposal_queue", "status", "kind", "grade", "alone", "harm", "entry_id"),)

    id: int = Field(primary_key=True)
    entry_id: int = Field(foreign_key="entry.id", index=True)
    status: str
    kind: str
    grade: str
    alone: bool
    harm: float
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str
    note: str
    candidate: str


class Alias(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
    host: str
    name: str
    target: str | None
    valid_from: datetime
    revision: int = Field(foreign_key="revision.id", index=True)
    source: str
    official: bool


class ExchangeDay(SQLModel, table=True):
    __tablename__ = "exchange_day"

    revision: int = Field(primary_key=True, foreign_key="revision.id")
    day: date = Field(primary_key=True)
    rates: str


class Source(SQLModel, table=True):
    name: str = Field(primary_key=True)
    last_attempt: datetime
    last_success: datetime | None
    last_change: datetime | None  # of the document's bytes
    error: str
    entries: int
    etag: str
    digest: str
    reader: str  # the release and settings that read it; another must read even an unchanged document again
    report: str


class Document(SQLModel, table=True):
    """A list's last document, for the export that keeps its other fields."""

    source: str = Field(primary_key=True)
    body: bytes  # compressed
    rows: str


class Run(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
    source: str = Field(index=True)
    at: datetime
    outcome: str
    entries: int
    error: str


class Activity(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
    at: datetime
    by: str
    action: str
    summary: str
    note: str
    entry_id: int | None = Field(foreign_key="entry.id")
    revision: int | None = Field(foreign_key="revision.id")


class Token(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
    name: str
    role: str
    digest: str = Field(unique=True)
    created_at: datetime
    revoked_at: datetime | None


class SignIn(SQLModel, table=True):
    """A browser's session, or a one-time link that has not become one yet."""

    __tablename__ = "sign_in"

    digest: str = Field(primary_key=True)
    token_id: int = Field(foreign_key="token.id")
    is_link: bool
    expires_at: datetime


class Demand(SQLModel, table=True):
    """How often callers asked for a model, whether or not it had a price."""

    host: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    upstream: str = Field(primary_key=True)
    lookups: int = Field(sa_type=BigInteger)
    last_at: datetime


def _table(name: str) -> Table:
    return SQLModel.metadata.tables[name]


# Queries use the tables directly: a sync writes tens of thousands of rows, and model objects would triple its time.
head, revision, entry, entry_state = map(_table, ("head", "revision", "entry", "entry_state"))
quote, version, withdrawal, proposal = map(_table, ("quote", "version", "withdrawal", "proposal"))
alias, exchange_day, source, document = map(_table, ("alias", "exchange_day", "source", "document"))
run, activity, token, sign_in, demand = map(_table, ("run", "activity", "token", "sign_in", "demand"))
