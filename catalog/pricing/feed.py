"""The contract between the catalog and a source. A source imports this package and nothing else of the catalog."""

from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Protocol

from msgspec import Struct, field

from catalog.pricing.errors import BadInput
from catalog.pricing.price import Price

EntryKey = tuple[str, str, str]  # host, model, upstream ("" for none)
MAX_NAME = 300


class FeedError(Exception):
    """The whole feed is unusable. The message names the cause and holds no secret."""


class Info(Struct, frozen=True, omit_defaults=True, gc=False):
    """What is known about a model besides its price. It needs no review."""

    name: str = ""
    context_limit: int | None = None
    efforts: tuple[str, ...] = ()
    deprecated: bool = False
    deprecated_on: date | None = None
    canonical: str = ""  # the maker's id for the model, to recognise it at other hosts
    url: str = ""  # where the host states its prices; from a feed, so not trusted
    provider: str = ""  # upstreams only: the label that responses carry
    service: str = ""  # upstreams only: the service tier that the tag stands for, such as flex


class Scheduled(Struct, frozen=True):
    """The whole price from a date that the source announces, past or future."""

    at: datetime
    price: Price


class Quote(Struct, frozen=True, omit_defaults=True):
    host: str
    model: str
    price: Price | None  # None: the source says that there is no fixed price
    upstream: str = ""
    scheduled: tuple[Scheduled, ...] = ()  # oldest first
    official: bool = False  # the source is this host's own API
    partial: bool = False  # that API leaves out some of the host's rates, so lists that agree may add them
    free: bool = False  # the source itself calls a price of zero free
    info: Info = Info()

    @property
    def key(self) -> EntryKey:
        return (self.host, self.model, self.upstream)


class AliasQuote(Struct, frozen=True):
    host: str
    name: str
    target: str
    official: bool = False
    fixed: bool = False  # it can only ever have meant this model, as a dated slug does


class Skipped(Struct, frozen=True):
    """A row that could not be used. Where it names an entry, that entry's last quote stays."""

    row: str
    reason: str
    host: str = ""
    model: str = ""  # stands for all its upstreams too; empty, for the whole host


class Feed(Struct):
    """Everything that one document says. It holds at most one quote for an entry."""

    quotes: list[Quote] = []
    aliases: list[AliasQuote] = []
    exchange_rates: dict[date, dict[str, Decimal]] = {}  # units per euro
    skipped: list[Skipped] = []
    notes: list[str] = []  # oddities that were resolved, such as two rows under one tag
    unknown_fields: dict[str, int] = {}  # price fields that became no rate, with their number of rows
    # Row name to (host, model). A source that fills this has its document kept, for the export in its format.
    rows: dict[str, tuple[str, str]] = field(default_factory=dict)


class Http(Protocol):
    def get(self, url: str, *, headers: Mapping[str, str] | None = None, whole_feed: bool = False) -> bytes:
        """The body of a 200 answer, or `FeedError`. Safe across threads.

        `whole_feed` says that nothing has changed if this document has not, so its ETag may end the fetch.
        """


class Request(Struct, frozen=True):
    url: str
    key: str = ""
    last_success: datetime | None = None


def fetch_one(http: Http, request: Request) -> bytes:
    return http.get(request.url, whole_feed=True)


class Source(Struct, frozen=True):
    """Published under the entry-point group `catalog.sources`, whose entry name is the source's name."""

    url: str
    parse: Callable[[bytes], Feed]  # pure: the same bytes give the same feed at any time
    fetch: Callable[[Http, Request], bytes] = fetch_one
    community: bool = False  # a list kept by volunteers, which is stale once it stops changing
    key_env: str = ""  # the variable that holds its API key; the source is off without it


def check_name(what: str, name: str) -> None:
    """Hosts, models, upstreams and aliases are short, printable text."""
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or name != name.strip():
        raise BadInput(
            f"{name[:60]!r} is not a {what}: give 1 to {MAX_NAME} printable characters, without outer spaces"
        )
