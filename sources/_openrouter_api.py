"""OpenRouter's paging and its `pricing` object, which its two sources and its imitators share."""

from decimal import Decimal
from typing import Any
from urllib.parse import urljoin, urlsplit

from msgspec import Raw, Struct
from msgspec.json import Decoder, encode

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import FeedError, Http, Request
from catalog.pricing.meters import METERS
from catalog.pricing.price import Price, Rate
from sources import _week
from sources._collector import NO_KNOWN_FIELD, Collector
from sources._values import Row, amount, document, inside, price_of, tables, whole

MAX_PAGES = 50
MAX_OVERRIDES = 50
_METERS = {
    "prompt": "input",
    "completion": "output",
    "input_cache_read": "cache_read",
    # For Gemini this is below the input rate. Written tokens are billed as read too, so it stands as it is.
    "input_cache_write": "cache_write",
    "input_cache_write_1h": "cache_write_1h",
    "internal_reasoning": "reasoning",
    "audio": "input_audio",
    "audio_output": "output_audio",
    "input_audio_cache": "cache_read_audio",
    "image": "input_image",
    "image_output": "output_image",
    "web_search": "web_search",
    "request": "request",
}
# Both are documented as per image, yet every captured value is per token. No price lies near these bounds.
_PER_IMAGE = {"image": ("images_in", Decimal("0.00002")), "image_output": ("images_out", Decimal("0.0005"))}
_NOT_RATES = frozenset({"overrides", "discount", "currency"})  # the discount is already applied
_CONDITIONS = frozenset({"min_prompt_tokens", "utc_start", "utc_end", "utc_days"})

Amounts = dict[str, Decimal]  # by meter


class _Page(Struct):
    data: list[Raw]
    links: Any = None


_read_page = Decoder(_Page).decode


def fetch_list(http: Http, request: Request, whole_feed: bool = True) -> bytes:
    """The model list as one document, however many pages it takes."""
    url, records = request.url, []
    for number in range(MAX_PAGES):
        body = http.get(url, whole_feed=whole_feed and number == 0)
        page = document(body, _read_page)
        records += page.data
        if not (following := inside(page.links, "next")):
            return encode({"data": records}) if number else body
        try:
            url = urljoin(url, following)
            is_same_origin = urlsplit(url)[:2] == urlsplit(request.url)[:2]
        except (ValueError, TypeError):
            is_same_origin = False
        if not is_same_origin:
            raise FeedError("the list's next page is not on the same server")
    raise FeedError(f"the list has more than {MAX_PAGES} pages")


def is_variable(pricing: Row) -> bool:
    """A router that picks a model for each call has no fixed price."""
    return any(pricing.get(field) in ("-1", -1) for field in ("prompt", "completion"))


def read_pricing(collector: Collector, pricing: Row, currency: str = "USD") -> Price | None:
    """None where there is no rate."""
    unknown: set[str] = set()
    base = _amounts(pricing, unknown)
    overrides = [_Override.of(fields, unknown) for fields in tables(pricing.get("overrides"), "overrides")]
    if len(overrides) > MAX_OVERRIDES:
        raise BadInput(f"it has more than {MAX_OVERRIDES} overrides")
    rates = []
    for start in sorted({0, *[override.start for override in overrides]}):
        rates += _tier(base, [override for override in overrides if override.start <= start], start)
    collector.unknown(unknown)
    if unknown and not rates:
        raise BadInput(NO_KNOWN_FIELD)
    return price_of(currency, rates)


class _Override(Struct):
    start: int
    minutes: int
    amounts: Amounts

    @classmethod
    def of(cls, fields: Row, unknown: set[str]) -> "_Override":
        fields = {name: value for name, value in fields.items() if value is not None}
        # Prices are strings. Anything else that is new may be a condition, and ignoring it would apply the override.
        for name, value in fields.items():
            if name not in _CONDITIONS and name not in _METERS and not _is_number_text(value):
                raise BadInput(f"an override has the unknown condition {name!r:.40}")
        start = whole(fields["min_prompt_tokens"], "min_prompt_tokens") + 1 if "min_prompt_tokens" in fields else 0
        minutes = _week.ALWAYS
        if "utc_start" in fields or "utc_end" in fields:
            clocks = [divmod(whole(fields.get(name), name), 100) for name in ("utc_start", "utc_end")]
            minutes = _week.hours(*[_week.minute(*clock) for clock in clocks])
        if days := fields.get("utc_days"):
            minutes &= _week.days(map(_week.day_number, days if isinstance(days, list) else [days]))
        prices = {name: value for name, value in fields.items() if name not in _CONDITIONS}
        return cls(start, minutes, _amounts(prices, unknown))


def _is_number_text(value: object) -> bool:
    return isinstance(value, str) and value.replace(".", "", 1).isdigit()


def _amounts(fields: Row, unknown: set[str]) -> Amounts:
    amounts = {}
    for field, value in fields.items():
        if value is None or field in _NOT_RATES:
            continue
        if (meter := _METERS.get(field)) is None:
            unknown.add(field)
            continue
        if field in _PER_IMAGE and amount(value) > _PER_IMAGE[field][1] and value != fields.get("prompt"):
            meter = _PER_IMAGE[field][0]
        amounts[meter] = amount(value, METERS[meter].per)
    return amounts


def _tier(base: Amounts, overrides: list[_Override], start: int) -> list[Rate]:
    """Later overrides win, and what they omit is inherited.

    The listed base follows the clock, so the dearest period takes its place, and the others become windows.
    """
    (peak, _), *cheaper = sorted(_periods(base, overrides), key=lambda period: _dearness(period[0]), reverse=True)
    timed = [override.minutes for override in overrides if override.minutes != _week.ALWAYS]
    if timed and not cheaper and _union(timed) != _week.ALWAYS:
        raise BadInput("its base price is that of the time window now open, so its price at other hours is unknown")
    # A card carries fees over to higher tiers by itself.
    rates = [
        Rate(meter, each, start)
        for meter, each in peak.items()
        if not start or METERS[meter].kind == "token" or any(meter in override.amounts for override in overrides)
    ]
    for amounts, minutes in cheaper:
        window = _week.window_text(minutes)
        rates += [Rate(meter, each, start, window=window) for meter, each in amounts.items() if each != peak.get(meter)]
    return rates


def _periods(base: Amounts, overrides: list[_Override]) -> list[tuple[Amounts, int]]:
    """The week, cut into the parts that have different amounts."""
    periods = [(base, _week.ALWAYS)]
    for override in overrides:
        parts: dict[frozenset[tuple[str, Decimal]], int] = {}
        for amounts, minutes in periods:
            covered = minutes & override.minutes
            for part, bits in ((_overridden(amounts, override.amounts), covered), (amounts, minutes ^ covered)):
                if bits:
                    key = frozenset(part.items())
                    parts[key] = parts.get(key, 0) | bits
        periods = [(dict(key), bits) for key, bits in parts.items()]
    return periods


def _overridden(amounts: Amounts, override: Amounts) -> Amounts:
    """Overrides have no key for reasoning. Where it costs what output does, it moves with output."""
    if "output" in override and "reasoning" in amounts and amounts["reasoning"] == amounts.get("output"):
        return amounts | {"reasoning": override["output"]} | override
    return amounts | override


def _union(parts: list[int]) -> int:
    bits = 0
    for part in parts:
        bits |= part
    return bits


def _dearness(amounts: Amounts) -> list[Decimal]:
    return [amounts.get(meter, Decimal(0)) for meter in METERS]
