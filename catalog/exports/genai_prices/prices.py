"""From one price in dollars to genai-prices' keys, such that it bills what the catalog does."""

from decimal import Decimal
from typing import Any

from msgspec import Struct

from catalog.exports.result import LeftOut
from catalog.exports.served import (
    FALLS_TO,
    GENERATED_MEDIA,
    Amounts,
    billed,
    cards,
    check_tokens_tell_the_cost,
    clock,
    flat,
)
from catalog.pricing.meters import METERS
from catalog.pricing.money import EXACT
from catalog.pricing.price import STANDARD, Price
from catalog.pricing.windows import DAY, spans

Block = dict[str, Any]  # price key to amount, or to base and tiers

# Each meter's keys, and how many of the meter's units they are for. Tokens are per million on both sides.
_KEYS: dict[str, tuple[tuple[str, ...], int]] = {
    **{
        meter: ((f"{meter}_mtok",), 1)
        for meter in (
            *("input", "output", "cache_read", "cache_write", "cache_write_1h"),
            *("input_audio", "input_image", "input_video", *GENERATED_MEDIA),
        )
    },
    "reasoning": (("output_reasoning_mtok",), 1),
    "citation": (("output_citation_mtok",), 1),
    "request": (("requests_kcount",), 1000),
    "query": (("rerank_searches_kcount",), 1000),
    "message": (("input_text_messages_kcount",), 1000),
    "web_search": (("web_searches_kcount",), 1000),
    "x_search": (("social_searches_kcount",), 1000),
    "file_search": (("storage_searches_kcount",), 1000),
    "seconds_in": (("audio_hours", "input_audio_hours"), 3600),
    "characters_in": (("input_mchars",), 1_000_000),
    "pages": (("input_document_kpages",), 1000),
    "annotated_pages": (("input_annotated_document_kpages",), 1000),
}
# Where a medium and a kind of token both have a rate, the client wants one for tokens that are both.
_OVERLAPS = [
    (f"{side}_{medium}", kind, key.format(medium), own if own in METERS else kind)
    for side, kind, key in (
        ("input", "cache_read", "cache_{}_read_mtok"),
        ("input", "cache_write", "cache_{}_write_mtok"),
        ("input", "cache_write_1h", "cache_{}_write_1h_mtok"),
        ("output", "reasoning", "output_{}_reasoning_mtok"),
        ("output", "citation", "output_{}_citation_mtok"),
    )
    for medium in ("audio", "image", "video")
    for own in [f"{kind}_{medium}"]
]


class Sheet(Struct, frozen=True):
    """A price that the client can hold."""

    tiers: tuple[int, ...]
    services: dict[str, list[Amounts]]  # one for each tier
    windows: list[tuple[dict[str, str], list[Amounts]]]  # daily hours, and the standard service within them
    meters: frozenset[str]


def sheet(price: Price, embeds: bool) -> Sheet:
    """Raises `LeftOut`."""
    services = _by_service(price, (), embeds)
    windows = [(hours, _by_service(price, (w,), embeds)[STANDARD]) for w in price.windows for hours in _daily(w)]
    if len(price.windows) > 1 or any(rate.window and rate.service != STANDARD for rate in price.rates):
        raise LeftOut("its time windows depend on more than the time of day")
    every = [amounts for tiers in (*services.values(), *(tiers for _, tiers in windows)) for amounts in tiers]
    meters = {meter for amounts in every for meter in amounts if _matters(meter, amounts)}
    for medium, kind, _, own in _OVERLAPS:
        if own != kind and own in meters:
            meters |= {medium, kind}
    if "cache_write_1h" in meters:
        meters.add("cache_write")
    return Sheet(price.tiers, services, windows, frozenset(meters))


def block(tiers: tuple[int, ...], amounts: list[Amounts], meters: frozenset[str]) -> Block:
    """Every one of `meters` is spelled out, since the client would take a missing key from another version."""
    keys = [(key, meter, per) for meter, (names, per) in _KEYS.items() if meter in meters for key in names]
    keys += [(key, own, 1) for medium, kind, key, own in _OVERLAPS if medium in meters and kind in meters]
    result: Block = {}
    for key, meter, per in keys:
        base, *higher = [EXACT.multiply(billed(each, meter) or Decimal(0), per) for each in amounts]
        if any(amount != base for amount in higher):
            # The client's tiers start above their `start`.
            steps = [{"start": tier - 1, "price": amount} for tier, amount in zip(tiers[1:], higher, strict=True)]
            result[key] = {"base": base, "tiers": steps}
        else:
            result[key] = base
    return result


def _matters(meter: str, amounts: Amounts) -> bool:
    """A part at its total's rate would only make the client ask for counts of overlaps."""
    is_detail = meter in FALLS_TO and meter not in ("cache_read", "cache_write")
    return not is_detail or amounts[meter] != billed(amounts, FALLS_TO[meter])


def _by_service(price: Price, windows: tuple[str, ...], embeds: bool) -> dict[str, list[Amounts]]:
    found = {key: flat(card) for key, card in cards(price, windows).items()}
    services: dict[str, list[Amounts]] = {service: [] for service in price.services}
    for tier in price.tiers:
        # The client cannot refuse a call that the catalog has no rate for. It gets the nearest, never 0.
        standard = _only(found[STANDARD, 0], GENERATED_MEDIA) | found[STANDARD, tier]
        nearest = _only(standard, ("input", "output", *GENERATED_MEDIA))
        for service, tiers in services.items():
            tiers.append(_checked(nearest | found.get((service, tier), standard), embeds))
    return services


def _only(amounts: Amounts, meters: tuple[str, ...]) -> Amounts:
    return {meter: amounts[meter] for meter in meters if meter in amounts}


def _checked(amounts: Amounts, embeds: bool) -> Amounts:
    if "annotated_pages" in amounts:  # the client bills an annotated page at this rate alone
        if "pages" not in amounts:
            raise LeftOut("it is paid by a unit that the client does not count")
        amounts = amounts | {"annotated_pages": EXACT.add(amounts["annotated_pages"], amounts["pages"])}
    if not any(METERS[meter].kind == "token" for meter in amounts):
        if any(meter not in _KEYS for meter in amounts):
            raise LeftOut("it is paid by a unit that the client does not count")
        return amounts
    check_tokens_tell_the_cost(amounts)
    if "output" not in amounts and (media := [amounts[meter] for meter in GENERATED_MEDIA if meter in amounts]):
        amounts = amounts | {"output": max(media)}  # all that it generates is media
    if "input" not in amounts or (
        "output" not in amounts and (not embeds or amounts.keys() & {"reasoning", "citation"})
    ):
        raise LeftOut("it lacks an input or an output rate")
    return amounts


def _daily(window: str) -> list[dict[str, str]]:
    hours = [(start % DAY, end - start) for start, end in spans(window)]
    if len(hours) != 7 * len(set(hours)):
        raise LeftOut("its time windows depend on more than the time of day")
    # Equal ends would mean never.
    parts = [part for pair in dict.fromkeys(hours) for part in ([(0, 720), (720, 720)] if pair[1] == DAY else [pair])]
    return [
        {"start_time": f"{clock(start)}:00Z", "end_time": f"{clock(start + length)}:00Z"} for start, length in parts
    ]
