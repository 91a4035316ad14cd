"""From the price fields of one LiteLLM row to its prices."""

import re
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import Scheduled
from catalog.pricing.meters import METERS
from catalog.pricing.money import EXACT, tidy
from catalog.pricing.price import MAX_RATES, STANDARD, Price, Rate
from catalog.pricing.times import moment
from sources._values import Row, amount, price_of, round_tier, table, tables, text, whole
from sources.litellm.fields import SYNONYMS, price_fields, read_field
from sources.litellm.off_peak import off_peak_window

MAX_SCHEDULED = 50
_UPLIFTS = {"fedramp_uplift_multiplier": "fedramp", "regional_endpoint_uplift_multiplier": "regional"}
_RESIDENCY = re.compile("regional_processing_uplift_multiplier_([a-z]{2,20})")
_GEO = re.compile("[a-z]{2}")
_NO_OUTPUT_TOKENS = frozenset({"embedding", "rerank", "moderation", "image_generation", "image_edit", "audio_speech"})


class Priced(Struct, frozen=True):
    price: Price | None
    scheduled: tuple[Scheduled, ...]
    unknown: set[str]  # fields that became no rate


def read_prices(host: str, fields: Row, mode: str, size: str) -> Priced:
    """`size` makes every rate a variant."""
    unknown: set[str] = set()
    changes = tables(fields.pop("scheduled_pricing", None), "scheduled_pricing")
    if len(changes) > MAX_SCHEDULED:
        raise BadInput(f"it schedules more than {MAX_SCHEDULED} prices")
    price = _Rates(host, mode, unknown).price(fields, size)
    scheduled = {}
    dated = [(moment(str(change.get("effective_at"))), change) for change in changes]
    for at, change in sorted(dated, key=lambda pair: pair[0]):
        # A change names only what it replaces, and null deletes a rate.
        fields = fields | price_fields(change)
        if (later := _Rates(host, mode, unknown).price(fields, size)) is None:
            raise BadInput("a scheduled change leaves it without rates")
        scheduled[at] = Scheduled(at, later)
    return Priced(price, tuple(scheduled.values()), unknown)


class _Rates:
    def __init__(self, host: str, mode: str, unknown: set[str]) -> None:
        self.host, self.mode, self.unknown = host, mode, unknown
        self.rates: list[Rate] = []
        self.services: dict[str, Decimal] = {}  # multipliers
        self.regions: dict[str, Decimal] = {}

    def price(self, fields: Row, size: str) -> Price | None:
        fields = self._by_what_is_counted(fields)
        self._read(fields)
        self._fill_media_tiers()
        if "tiered_pricing" in fields:
            self._read_tiers(tables(fields["tiered_pricing"], "tiered_pricing"))
        if block := table(fields.get("off_peak_pricing"), "off_peak_pricing"):
            self._read_off_peak(block)
        if self.services or self.regions:
            self._multiply()
        rates = self.rates
        if self.mode in _NO_OUTPUT_TOKENS and any(rate.amount for rate in rates):
            rates = [rate for rate in rates if rate.amount or rate.meter != "output"]
        if size:
            rates = [replace(rate, variant=f"{size}/{rate.variant}".rstrip("/")) for rate in rates]
        return price_of("USD", rates)

    def _by_what_is_counted(self, fields: Row) -> Row:
        """Some names mean the opposite side, as LiteLLM's own calculator reads them."""
        fields = dict(fields)

        def is_paid(name: str) -> bool:
            return fields.get(name) is not None and amount(fields[name]) > 0

        def move(old: str, new: str) -> None:
            if old in fields:
                value = fields.pop(old)
                if not is_paid(new):
                    fields[new] = value

        if self.mode == "audio_transcription":
            move("output_cost_per_second", "input_cost_per_second")  # one recording, billed once
        elif self.mode == "image_generation":
            if not is_paid("output_cost_per_image") and not is_paid("output_cost_per_pixel"):
                move("input_cost_per_image", "output_cost_per_image")
                move("input_cost_per_pixel", "output_cost_per_pixel")
            elif fields.get("input_cost_per_image") == fields.get("output_cost_per_image"):
                move("input_cost_per_image", "output_cost_per_image")
        return fields

    def _read(self, fields: Row) -> None:
        for name, value in fields.items():
            if value is None:
                continue
            if name in SYNONYMS:
                name = SYNONYMS[name]
                if fields.get(name) is not None:
                    continue
            if field := read_field(name):
                start = round_tier(self.host, field.above) if field.above else 0
                rate = Rate(field.meter, amount(value, field.per), start, field.service, variant=field.variant)
                self.rates.append(rate)
            else:
                self._read_other(name, value)

    def _read_other(self, name: str, value: object) -> None:
        if name == "search_context_cost_per_query":
            sizes = {text(key.rpartition("_")[2]).lower(): amount(fee) for key, fee in table(value, name).items()}
            if len(set(sizes.values())) == 1:
                sizes = {"": sizes.popitem()[1]}
            self.rates += [Rate("web_search", fee, variant=size) for size, fee in sizes.items()]
        elif name == "output_cost_per_video_clip":
            for length, sizes in table(value, name).items():
                for size, each in table(sizes, name).items():
                    self.rates.append(Rate("videos_out", amount(each), variant=text(f"{length}/{size}").lower()))
        elif name == "file_search_cost_per_1k_calls":
            self.rates.append(Rate("file_search", tidy(EXACT.divide(amount(value), 1000))))
        elif name == "provider_specific_entry":
            self._read_settings(table(value, name))
        elif name in _UPLIFTS:
            self.regions[_UPLIFTS[name]] = amount(value)
        elif match := _RESIDENCY.fullmatch(name):
            self.regions[match[1]] = amount(value)
        elif name not in ("tiered_pricing", "off_peak_pricing"):
            self.unknown.add(name)

    def _read_settings(self, settings: Row) -> None:
        """Multipliers and a few prices, among settings that have nothing to do with either."""
        for name, value in settings.items():
            if name == "fast":
                self.services[name] = amount(value)
            elif _GEO.fullmatch(name):
                self.regions[name] = amount(value)
            elif isinstance(value, dict):
                self._read(price_fields(value))

    def _part(self, fields: Row) -> list[Rate]:
        part = _Rates(self.host, self.mode, self.unknown)
        part._read(price_fields(fields))
        return part.rates

    def _fill_media_tiers(self) -> None:
        """Some rows give a tier for audio alone. Text has no tier then, so its one rate holds there too."""
        tiered = [rate for rate in self.rates if rate.context_from]
        if tiered and all(rate.meter.endswith(("_audio", "_image", "_video")) for rate in tiered):
            tiers = {rate.context_from for rate in tiered if rate.service == STANDARD}
            stated = {rate.key for rate in self.rates}
            base = [rate for rate in self.rates if not rate.context_from and METERS[rate.meter].kind == "token"]
            carried = (replace(rate, context_from=tier) for tier in tiers for rate in base)
            self.rates += [rate for rate in carried if rate.key not in stated]

    def _read_tiers(self, tiers: list[Row]) -> None:
        """A tier's rates replace the row's flat ones."""
        found = []
        for tier in tiers:
            match tier:
                case {"range": [low, _]}:
                    start = round_tier(self.host, whole(low, "a tier's start"))
                    found += [replace(rate, context_from=start) for rate in self._part(tier)]
                case {"max_results_range": [low, high]}:
                    variant = f"{whole(low, 'a range')}-{whole(high, 'a range')} results"
                    found += [replace(rate, variant=variant) for rate in self._part(tier)]
                case _:
                    raise BadInput("it has a tier without a range")
        replaced = {rate.key for rate in found}
        self.rates = [rate for rate in self.rates if rate.key not in replaced] + found

    def _read_off_peak(self, block: Row) -> None:
        window, peak = off_peak_window(block), set(self.rates)
        self.rates += [replace(rate, window=window) for rate in self._part(block) if rate not in peak]

    def _multiply(self) -> None:
        """Multipliers apply to tokens, and those of a service and a region combine."""
        if not all((*self.services.values(), *self.regions.values())):
            raise BadInput("it has a multiplier of zero")
        tokens = [rate for rate in self.rates if METERS[rate.meter].kind == "token"]
        if len(tokens) * len(self.regions) > MAX_RATES:
            raise BadInput(f"it has more than {MAX_RATES:,} rates")
        for service, factor in self.services.items():
            if all(rate.service != service for rate in tokens):
                standard = [rate for rate in tokens if rate.service == STANDARD]
                added = [replace(rate, amount=_times(rate.amount, factor), service=service) for rate in standard]
                self.rates += added
                tokens += added
        for region, factor in self.regions.items():
            self.rates += [replace(rate, amount=_times(rate.amount, factor), region=region) for rate in tokens]


@lru_cache(maxsize=4096)
def _times(base: Decimal, factor: Decimal) -> Decimal:
    return tidy(EXACT.multiply(base, factor))
