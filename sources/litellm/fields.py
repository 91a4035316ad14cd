"""The grammar of LiteLLM's price fields: `<base>[_above_<N>hr][_above_<N>k_tokens][_<service or variant>]`."""

import re
from functools import lru_cache

from msgspec import Struct

from catalog.pricing.meters import METERS
from catalog.pricing.price import STANDARD, service_name
from sources._values import Row

_BASES = {
    **{f"{side}_cost_per_token": side for side in ("input", "output")},
    **{f"{s}_cost_per_{m}_token": f"{s}_{m}" for s in ("input", "output") for m in ("audio", "image", "video")},
    **{
        f"cache_{verb}_input{medium}_token_cost": f"cache_{ours}{medium}"
        for verb, ours in (("read", "read"), ("creation", "write"))
        for medium in ("", "_audio", "_image", "_video")
    },
    **{
        f"{side}_cost_per_{unit}": f"{unit}s_{way}"
        for side, way in (("input", "in"), ("output", "out"))
        for unit in ("image", "pixel", "character", "second", "video")
    },
    "explicit_cache_read_input_token_cost": "cache_read_explicit",
    "output_cost_per_reasoning_token": "reasoning",
    "citation_cost_per_token": "citation",
    "input_cost_per_request": "request",
    "input_cost_per_query": "query",
    "input_cost_per_text_message": "message",
    "google_maps_grounding_cost_per_query": "maps_search",
    "code_interpreter_cost_per_session": "code_session",
    "cost_per_second": "seconds",
    "input_cost_per_audio_per_second": "audio_seconds_in",
    "input_cost_per_video_per_second": "video_seconds_in",
    "output_cost_per_video_per_second": "video_seconds_out",
    "ocr_cost_per_page": "pages",
    "annotation_cost_per_page": "annotated_pages",
}
# Second names for a field. They count where a row lacks the regular one.
SYNONYMS = {
    "input_cost_per_token_cache_hit": "cache_read_input_token_cost",
    "input_cost_per_token_batch_requests": "input_cost_per_token_batches",
    "cache_read_input_token_cost_per_audio_token": "cache_read_input_audio_token_cost",
}
_NAME = re.compile(
    f"({'|'.join(sorted(_BASES, key=len, reverse=True))})"
    r"(?:_above_(\d{1,3})hr)?(?:_above_(\d{1,6})k_tokens)?(?:_([\w.]{1,60}))?",
    re.ASCII,
)
_SERVICE = re.compile("[a-z]+")
_VARIANT = re.compile(r"\d[\d.]*[kp]?|above_\w+|premium_image")
_UNIT_SERVICES = frozenset({"batches", "flex", "priority"})
_ABOUT_PRICE = re.compile("cost|pric|multiplier|^provider_specific_entry$")


class Field(Struct, frozen=True, gc=False):
    meter: str
    per: int
    above: int  # the round size of its context tier, or 0
    service: str
    variant: str


@lru_cache(maxsize=4096)
def read_field(name: str) -> Field | None:
    """None for a name outside the grammar, or with no meter."""
    if not (match := _NAME.fullmatch(name)):
        return None
    base, lifetime, thousands, suffix = match.groups()
    meter = METERS.get(_BASES[base] + (f"_{lifetime}h" if lifetime else ""))
    if meter is None:
        return None
    service, variant = STANDARD, ""
    if suffix in _UNIT_SERVICES or (suffix and meter.kind == "token" and _SERVICE.fullmatch(suffix)):
        service = "batch" if suffix == "batches" else service_name(suffix)
    elif suffix and meter.kind == "unit" and _VARIANT.fullmatch(suffix.lower()):
        variant = suffix.lower()
    elif suffix:
        return None
    return Field(meter.name, meter.per, int(thousands or 0) * 1000, service, variant)


def price_fields(row: Row) -> Row:
    """The part of a row that is about its price."""
    return {name: row[name] for name in _price_names(tuple(row))}


@lru_cache(maxsize=4096)
def _price_names(names: tuple[str, ...]) -> list[str]:
    return sorted(filter(_is_about_price, names))


@lru_cache(maxsize=4096)
def _is_about_price(name: str) -> bool:
    return _ABOUT_PRICE.search(name) is not None
