"""From one price in dollars to the price fields of a LiteLLM row, such that LiteLLM bills what the catalog does."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from catalog.exports.litellm.providers import ALWAYS_FREE, IGNORED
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
from catalog.pricing.money import EXACT, tidy
from catalog.pricing.price import STANDARD, Card, Price
from catalog.pricing.windows import DAY, spans

Row = dict[str, Any]
Cards = dict[tuple[str, int], Card]

TEXT_MODES = frozenset({"chat", "completion", "responses"})
NAMES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
    "cache_write_12h": "cache_creation_input_token_cost_above_12hr",
    "cache_read_explicit": "explicit_cache_read_input_token_cost",
    "reasoning": "output_cost_per_reasoning_token",
    "citation": "citation_cost_per_token",
    "input_audio": "input_cost_per_audio_token",
    "output_audio": "output_cost_per_audio_token",
    "cache_read_audio": "cache_read_input_audio_token_cost",
    "cache_write_audio": "cache_creation_input_audio_token_cost",
    "input_image": "input_cost_per_image_token",
    "output_image": "output_cost_per_image_token",
    "cache_read_image": "cache_read_input_image_token_cost",
    "input_video": "input_cost_per_video_token",
    "output_video": "output_cost_per_video_token",
    "request": "input_cost_per_request",
    "query": "input_cost_per_query",
    "message": "input_cost_per_text_message",
    "maps_search": "google_maps_grounding_cost_per_query",
    "code_session": "code_interpreter_cost_per_session",
    "images_in": "input_cost_per_image",
    "images_out": "output_cost_per_image",
    "pixels_in": "input_cost_per_pixel",
    "pixels_out": "output_cost_per_pixel",
    "videos_out": "output_cost_per_video",
    "seconds": "cost_per_second",
    "seconds_in": "input_cost_per_second",
    "seconds_out": "output_cost_per_second",
    "audio_seconds_in": "input_cost_per_audio_per_second",
    "video_seconds_in": "input_cost_per_video_per_second",
    "video_seconds_out": "output_cost_per_video_per_second",
    "characters_in": "input_cost_per_character",
    "characters_out": "output_cost_per_character",
    "pages": "ocr_cost_per_page",
    "annotated_pages": "annotation_cost_per_page",
}
_SERVICES = {STANDARD: "", "batch": "_batches"} | {
    name: f"_{name}" for name in ("flex", "priority", "balanced", "ultrafast", "decisions")
}
_UPLIFTS = {"fedramp": "fedramp_uplift_multiplier", "regional": "regional_endpoint_uplift_multiplier"}
_OFF_PEAK = ("input", "output", "cache_read", "cache_write", "reasoning")
_SEARCH_SIZES = ("low", "medium", "high")


def price_fields(price: Price, provider: str, mode: str, is_claude: bool) -> Row:
    """Raises `LeftOut`."""
    found = cards(price)
    base = flat(found[STANDARD, 0])
    _check(price, found, base, provider, mode)
    meters = {meter for card in found.values() for meter in card.rates}
    if "input" in base:
        meters.add("cache_read")  # without it, the cached tokens of a batch cost 0
    if mode in TEXT_MODES:
        meters -= {"characters_in", "characters_out"}  # Vertex would bill these in place of the tokens
    fields: Row = {}
    for (service, tier), card in found.items():
        if service in _SERVICES:
            suffix = _above(tier, provider) + _SERVICES[service]
            repeated = _repeated(found, tier)
            for meter, amount in _complete(card, meters).items():
                if (
                    meter in NAMES
                    and meter not in repeated
                    and (not suffix or METERS[meter].kind == "token" or amount != base.get(meter))
                ):
                    fields[NAMES[meter] + suffix] = _each(meter, amount)
    fields |= _variants(found[STANDARD, 0]) | _multipliers(price, found, is_claude)
    if price.windows:
        fields["off_peak_pricing"] = _off_peak(price, found, meters)
    return fields


def _check(price: Price, found: Cards, base: Amounts, provider: str, mode: str) -> None:
    every = [flat(card) for card in found.values()]
    if provider in ALWAYS_FREE and any(rate.amount for rate in price.rates):
        raise LeftOut("LiteLLM prices this provider at 0")
    if mode in TEXT_MODES:
        if any(not {"input", "output"} <= found[STANDARD, tier].rates.keys() for tier in price.tiers):
            raise LeftOut("it lacks an input or an output rate")
        check_tokens_tell_the_cost(base)
    if mode in TEXT_MODES or mode == "embedding":
        if any(amounts.get("request") for amounts in every):
            raise LeftOut("LiteLLM ignores its fee on each request")
        if not base.get("input") and not base.get("output") and any(rate.amount for rate in price.rates):
            raise LeftOut("LiteLLM takes a model for free when its base token rates are")
    ignored = [(amounts, meter) for amounts in every for meter in IGNORED.get(provider, ()) if meter in amounts]
    if any(amounts[meter] != billed(amounts, FALLS_TO[meter]) for amounts, meter in ignored) or (
        provider == "perplexity" and len(price.tiers) > 1
    ):
        raise LeftOut("LiteLLM ignores one of its rates at this provider")


def _complete(card: Card, meters: set[str]) -> Amounts:
    """With every meter spelled out, since LiteLLM would take a missing one from another tier or service."""
    amounts = {meter: billed(card.rates, meter) for meter in METERS if meter in meters}
    return {
        meter: amount
        for meter, amount in amounts.items()
        if amount is not None and (meter in card.rates or meter not in GENERATED_MEDIA)
    }


def _repeated(found: Cards, tier: int) -> set[str]:
    """The meters to leave out of a tier that is for media alone: LiteLLM would prefer them to their flex rates."""
    pairs = [(found.get((service, 0)), card) for (service, start), card in found.items() if tier and start == tier]
    moved = {m for base, card in pairs for m, amount in card.rates.items() if not base or base.rates.get(m) != amount}
    return set(METERS) - moved if pairs and moved.isdisjoint(("input", "output")) else set()


def _each(meter: str, amount: Decimal) -> Decimal:
    return EXACT.divide(amount, METERS[meter].per)


def _above(tier: int, provider: str) -> str:
    if not tier:
        return ""
    size = tier if provider == "xai" else tier - 1
    # At Vertex, the spelling `128k` selects an old calculator that knows neither caches nor services.
    in_thousands = size % 1000 == 0 and (provider, size) != ("vertex_ai", 128_000)
    return f"_above_{size // 1000}k_tokens" if in_thousands else f"_above_{size}_tokens"


def _variants(card: Card) -> Row:
    fields: Row = {}
    if (fee := flat(card).get("web_search")) is not None:
        sizes = card.variants.get("web_search", {})
        fields["search_context_cost_per_query"] = {f"search_context_size_{s}": sizes.get(s, fee) for s in _SEARCH_SIZES}
    if "file_search" in card.rates:
        fields["file_search_cost_per_1k_calls"] = EXACT.multiply(card.rates["file_search"], 1000)
    for meter, amounts in card.variants.items():
        for variant, amount in amounts.items():
            length, slash, size = variant.partition("/")
            if meter == "videos_out" and slash:
                fields.setdefault("output_cost_per_video_clip", {}).setdefault(length, {})[size] = amount
            elif METERS[meter].kind == "unit" and not slash and "x" not in variant:  # a size has a row of its own
                fields[f"{NAMES[meter]}_{variant.upper() if meter == 'images_out' else variant}"] = amount
    return fields


def _multipliers(price: Price, found: Cards, is_claude: bool) -> Row:
    """LiteLLM knows regions, and Claude's fast mode, only as one factor on all token rates."""
    fields: Row = {}
    settings: Row = {}
    for region in price.regions:
        factor = _factor([(found.get(key), card) for key, card in cards(price, region=region).items()])
        if region in _UPLIFTS:
            fields[_UPLIFTS[region]] = factor
        elif is_claude:
            settings[region] = factor
        else:
            fields[f"regional_processing_uplift_multiplier_{region}"] = factor
    if is_claude and (fast := [(found[STANDARD, tier], card) for (s, tier), card in found.items() if s == "fast"]):
        settings["fast"] = _factor([*fast])
    return fields | {"provider_specific_entry": settings} if settings else fields


def _factor(pairs: list[tuple[Card | None, Card]]) -> Decimal:
    rates = [
        (usual.rates.get(meter), amount)
        for usual, special in pairs
        for meter, amount in special.rates.items()
        if usual and METERS[meter].kind == "token"
    ]
    factor = next((tidy(EXACT.divide(amount, usual)) for usual, amount in rates if usual), Decimal(1))
    if any(usual is not None and tidy(EXACT.multiply(usual, factor)) != tidy(amount) for usual, amount in rates):
        raise LeftOut("its regional or fast rates are not one multiple of the standard ones")
    return factor


def _off_peak(price: Price, found: Cards, meters: set[str]) -> Row:
    """An open window overrides every tier and service in LiteLLM, batches apart."""
    window = price.windows[0]
    inside = cards(price, (window,))
    peak, off_peak = _complete(found[STANDARD, 0], meters), _complete(inside[STANDARD, 0], meters)
    if (
        len(price.windows) > 1
        or any(key not in ((STANDARD, 0), ("batch", 0)) for key in inside)
        or any(rate.window and rate.service != STANDARD for rate in price.rates)
        or any(meter not in _OFF_PEAK and amount != peak.get(meter) for meter, amount in off_peak.items())
    ):
        raise LeftOut("its time windows are more than LiteLLM's off-peak price can say")
    days: dict[str, list[int]] = defaultdict(list)
    for start, end in spans(window):
        days[f"{clock(start)}-{clock(end)}"].append(start // DAY + 1)
    block: Row = {NAMES[meter]: _each(meter, off_peak[meter]) for meter in _OFF_PEAK if meter in off_peak}
    return block | {"windows": [{"hours_utc": hours, "weekdays": weekdays} for hours, weekdays in days.items()]}
