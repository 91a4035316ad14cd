"""What each name costs over time, in dollars: the part that the clients' formats share."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from catalog.exports.result import LeftOut
from catalog.pricing.errors import NoPrice
from catalog.pricing.meters import METERS
from catalog.pricing.money import tidy
from catalog.pricing.price import STANDARD, Card, Price
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.timeline import Entry, Version
from catalog.usage.counts import PART_OF

Amounts = dict[str, Decimal]  # by meter
MAX_CARDS = 500  # real prices have up to 60
GENERATED_MEDIA = ("output_audio", "output_image", "output_video")
# The meter that bills a token where its own has no rate, in the calculator and in both clients.
FALLS_TO = PART_OF | {"cache_read": "input", "cache_write": "input", "citation": "output"}
# A price does not say what kind of model it is for, so only the name can tell that nothing is generated.
EMBEDS = re.compile(r"embed|voyage|minilm|(?<![a-z])(?:bge|gte|e5)-", re.IGNORECASE)


class Listing(Struct):
    """A name that a caller can send to a host, and that has a price now."""

    host: str
    name: str
    entry: Entry  # what it means now
    starts: list[datetime]
    versions: list[Version]
    current: int  # the position of the version in force

    @property
    def key(self) -> tuple[str, str]:
        return (self.host, self.name)


def listings(snapshot: Snapshot, now: datetime) -> Iterator[Listing]:
    """Entries and aliases, in the order of their names. Neither client knows a router's upstreams."""
    names = {(entry.host, entry.model) for entry in snapshot.approved if not entry.upstream}
    for host, name in sorted(names.union(snapshot.aliases)):
        try:
            entry, _ = snapshot.find(host, name, now)
        except NoPrice:
            continue
        starts, versions = entry.timeline.starts, entry.timeline.versions
        if (host, name) in snapshot.aliases:
            starts, versions = _through_aliases(snapshot, host, name, now)
        yield Listing(host, name, entry, starts, versions, bisect_right(starts, now) - 1)


def _through_aliases(snapshot: Snapshot, host: str, name: str, now: datetime) -> tuple[list[datetime], list[Version]]:
    aliases, entries = snapshot.meanings(host, name)
    moments = {alias.valid_from for alias in aliases}
    moments.update(start for entry in entries if not entry.upstream for start in entry.timeline.starts)
    found: dict[datetime, Version] = {}
    last = None
    # With `now`, since a name that stands for another spelling can have a price without any moment of its own.
    for at in sorted(moments | {now}):
        with suppress(NoPrice):
            if (version := snapshot.find(host, name, at)[1]) is not last:
                last = found[at] = version
    return list(found), list(found.values())


def in_dollars(snapshot: Snapshot, price: Price, on: datetime, now: datetime) -> Price:
    if price.currency == "USD":
        return price
    try:
        fx = snapshot.exchange.between(price.currency, "USD", on.date(), now.date())
    except NoPrice:
        raise LeftOut("no current ECB rate converts its currency") from None
    return Price("USD", tuple(replace(rate, amount=tidy(fx.convert(rate.amount))) for rate in price.rates))


def era(snapshot: Snapshot, now: datetime) -> tuple[date, int]:
    """Changes whenever time alone can change an export: exchange rates age by the day, and dated things fall due."""
    return now.date(), bisect_right(_moments(snapshot), now)


@lru_cache(maxsize=1)
def _moments(snapshot: Snapshot) -> list[datetime]:
    moments = {start for entry in snapshot.approved for start in entry.timeline.starts}
    moments.update(entry.state.disputed_from for entry in snapshot.approved if entry.state.disputed_from)
    moments.update(alias.valid_from for history in snapshot.aliases.values() for alias in history)
    return sorted(moments)


def cards(price: Price, windows: tuple[str, ...] = (), region: str = "") -> dict[tuple[str, int], Card]:
    """By service and tier, the standard service first."""
    if len(price.tiers) * len(price.services) * (len(price.regions) + 1) * (len(price.windows) + 1) > MAX_CARDS:
        raise LeftOut(f"it has more than {MAX_CARDS} combinations of conditions")
    found = {
        (service, tier): card
        for service in price.services
        for tier in price.tiers
        if (card := price.card_under(tier, service, region, windows))
    }
    if not region and any((STANDARD, tier) not in found for tier in price.tiers):
        raise LeftOut("it lacks standard rates at some prompt size")
    return found


def billed(amounts: Amounts, meter: str) -> Decimal | None:
    """The rate that a meter's tokens cost, which is another meter's where it has none."""
    while meter not in amounts:
        if meter not in FALLS_TO:
            return None
        meter = FALLS_TO[meter]
    return amounts[meter]


def flat(card: Card) -> Amounts:
    """One amount a meter. As in the calculator, the dearest variant stands in where there is no plain rate."""
    if not card.variants:
        return card.rates
    return {meter: max(amounts.values()) for meter, amounts in card.variants.items()} | card.rates


def check_tokens_tell_the_cost(amounts: Amounts) -> None:
    """A client that counts only tokens must not make the paid part of a call free."""
    paid = [meter for meter, amount in amounts.items() if amount and METERS[meter].kind == "unit"]
    if not paid:
        return
    makes_media = any(meter.endswith("_out") and meter != "characters_out" for meter in paid)
    if not any(map(amounts.get, ("output", *GENERATED_MEDIA) if makes_media else ("input", "output"))):
        raise LeftOut("it is paid by a unit that the client does not count")


def clock(minute: int) -> str:
    """The time of day of a minute of the week. Both clients call the end of a day 00:00."""
    return f"{minute // 60 % 24:02}:{minute % 60:02}"
