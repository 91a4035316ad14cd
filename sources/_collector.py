"""Gathering a document's rows into a feed with at most one quote for an entry."""

from collections.abc import Callable, Iterable, Mapping

from msgspec import Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import AliasQuote, EntryKey, Feed, FeedError, Quote, Skipped, check_name
from catalog.pricing.meters import METERS
from catalog.pricing.price import Price, Rate
from catalog.pricing.timeline import entry_name
from sources._values import ROW_ERRORS, Row, amount, document, read_row, text

NO_KNOWN_FIELD = "none of its price fields is one that this parser knows"


class _Claim(Struct, gc=False):
    row: str
    quote: Quote | None  # None: the row could not be read
    main: bool


class Collector:
    """`main` is false for a row under a host's secondary label, which yields to one under the main label."""

    def __init__(self) -> None:
        self.feed = Feed()
        self._claims: dict[EntryKey, list[_Claim]] = {}
        self._aliases: dict[tuple[str, str], list[tuple[AliasQuote, bool]]] = {}

    def add(self, row: str, quote: Quote, main: bool = True) -> None:
        """Raises `BadInput` for a bad model or upstream."""
        check_name("model", quote.model)
        if quote.upstream:
            check_name("upstream", quote.upstream)
        self._claims.setdefault(quote.key, []).append(_Claim(row, quote, main))

    def skip(self, row: str, reason: object, host: str, model: str, upstream: str = "", main: bool = True) -> None:
        model = model if is_name(model) else ""
        self.feed.skipped.append(Skipped(text(row), text(str(reason)), host, model))
        self._claims.setdefault((host, model, upstream), []).append(_Claim(row, None, main))

    def unknown(self, fields: Iterable[str]) -> None:
        """Count one row's price fields that became no rate."""
        for name in map(text, fields):
            self.feed.unknown_fields[name] = self.feed.unknown_fields.get(name, 0) + 1

    def alias(self, alias: AliasQuote, main: bool = True) -> None:
        if not is_name(alias.name) or not is_name(alias.target):
            self.feed.notes.append(f"alias {alias.name!r:.60} was left out: it or its target is not a name")
        elif alias.name != alias.target:
            self._aliases.setdefault((alias.host, alias.name), []).append((alias, main))

    def finish(self) -> Feed:
        feed = self.feed
        for key, claims in self._claims.items():
            if quote := claims[0].quote if len(claims) == 1 else self._settle(key, claims):
                feed.quotes.append(quote)
        for (host, name), found in self._aliases.items():
            leading = [alias for alias, main in found if main] or [alias for alias, _ in found]
            if leading[0].fixed and (host, name, "") in self._claims:
                continue  # a name that is listed on its own has not always meant another model
            if len({alias.target for alias in leading}) == 1:
                feed.aliases.append(leading[0])
            else:
                feed.notes.append(f"alias {host}/{name} was left out: the document gives it several targets")
        if not feed.quotes and not any(skipped.model for skipped in feed.skipped):
            raise FeedError("the document lists no priced model: check the source's URL")
        return feed

    def _settle(self, key: EntryKey, claims: list[_Claim]) -> Quote | None:
        claims.sort(key=lambda claim: claim.row)
        leading = [claim for claim in claims if claim.main] or claims
        quotes = [claim.quote for claim in leading if claim.quote]
        if len(quotes) < len(leading):
            return None  # the unreadable row is reported, and may be the right one
        rows = text(" and ".join(claim.row for claim in leading))
        if (quote := _joined(quotes)) is None:
            self.feed.skipped.append(Skipped(rows, "these rows give different prices for one entry", *key[:2]))
        elif others := [c.row for c in claims if c.quote and not c.main and not _joined([quote, c.quote])]:
            self.feed.notes.append(
                f"{entry_name(*key)}: took {rows}, under the host's main label, over {text(' and '.join(others))}"
            )
        return quote


def _joined(quotes: list[Quote]) -> Quote | None:
    """Rows agree if they differ only by rates that one of them omits."""
    first = quotes[0]
    schedules = {quote.scheduled for quote in quotes}
    prices = {quote.price for quote in quotes}
    if len(schedules) > 1:
        return None
    if len(prices) == 1:
        return first
    if first.price is None or first.scheduled or any(p is None or p.currency != first.price.currency for p in prices):
        return None
    rates = [rate for price in prices if price for rate in price.rates]
    try:
        return replace(first, price=Price.of(first.price.currency, rates))
    except BadInput:
        return None


def is_name(name: str) -> bool:
    try:
        check_name("name", name)
    except BadInput:
        return False
    return True


def host_name(label: object) -> str:
    host = label.lower() if isinstance(label, str) else ""
    if "/" in host or not is_name(host):
        raise BadInput(f"{label!r:.60} is not a host: it needs a short, printable name without a slash")
    return host


class _ModelList(Struct):
    data: list[Raw]


_read_list = Decoder(_ModelList).decode


def model_list(data: bytes) -> list[Raw]:
    """The records of the `{"data": [...]}` envelope that the hosts' own APIs share."""
    return document(data, _read_list).data


def collect(records: list[Raw], host: str, read: Callable[[Collector, str, Row], None]) -> Feed:
    """Call `read` with each record and its `id`. A record that it refuses is skipped."""
    collector = Collector()
    for position, raw in enumerate(records, 1):
        model = ""
        try:
            record = read_row(raw)
            if not isinstance(record.get("id"), str):
                raise BadInput("it has no id")
            model = record["id"]
            check_name("model", model)
            read(collector, model, record)
        except ROW_ERRORS as error:
            collector.skip(model or f"record {position}", error, host, model)
    return collector.finish()


def read_rates(
    collector: Collector, fields: Row, meters: Mapping[str, str], *, per_million: bool = False, context_from: int = 0
) -> list[Rate]:
    """Rates for a flat object of prices. `per_million` says that tokens are not priced one by one."""
    stated = {name: value for name, value in fields.items() if value is not None}
    collector.unknown(stated.keys() - meters.keys())
    if stated and not stated.keys() & meters.keys():
        raise BadInput(NO_KNOWN_FIELD)
    return [
        Rate(meter, amount(stated[name], 1 if per_million else METERS[meter].per), context_from)
        for name, meter in meters.items()
        if name in stated
    ]
