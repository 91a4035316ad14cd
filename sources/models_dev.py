"""models.dev: a community list of `{provider: {models: {id: model}}}`, in USD per million tokens."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import Feed, Info, Quote, Source, check_name
from catalog.pricing.hosts import tier_start
from catalog.pricing.price import STANDARD, Price, Rate, service_name
from sources._collector import NO_KNOWN_FIELD, Collector, host_name
from sources._values import (
    ROW_ERRORS,
    Row,
    amount,
    document,
    efforts,
    inside,
    limit,
    members,
    price_of,
    read_row,
    round_tier,
    says_free,
    table,
    tables,
    text,
    web_address,
    whole,
)

_METERS = frozenset({"input", "output", "cache_read", "cache_write", "reasoning", "input_audio", "output_audio"})
_STRUCTURE = frozenset({"tiers", "tier", "context_over_200k"})
_ABSENT = Raw(b"null")


class _Provider(Struct):
    models: Raw
    doc: Any = None


class _Model(Struct, gc=False):
    # Undecoded, because thousands of rows share a price: its bytes find the one that was already built.
    cost: Raw = _ABSENT
    experimental: Raw = _ABSENT
    name: Any = None
    type: Any = None
    status: Any = None
    limit: Any = None
    reasoning_options: Any = None
    canonical_model_id: Any = None


_read_provider = Decoder(_Provider).decode
_read_model = Decoder(_Model).decode
_Priced = tuple[Price | None, set[str]]  # with the fields that became no rate


def parse(data: bytes) -> Feed:
    collector = Collector()
    prices: dict[tuple[bytes, bytes, int, bool], _Priced] = {}
    for label, raw_provider in document(data, members):
        host = ""
        try:
            host = host_name(label)
            provider = _read_provider(raw_provider)
            models = members(provider.models)
        except ROW_ERRORS as error:
            collector.skip(label, error, host, "")
            continue
        url, boundary = web_address(provider.doc), tier_start(host, 0)
        for model, raw in models:
            try:
                row = _read_model(raw)
                key = (bytes(row.cost), bytes(row.experimental), boundary, _writes_text(model, row))
                price, unknown = prices.get(key) or prices.setdefault(key, _price(host, key[0], key[1], key[3]))
                if unknown:
                    collector.unknown(unknown)
                if price:
                    quote = Quote(host, model, price, free=says_free(model, price), info=_info(row, url))
                    collector.add(f"{label}/{model}", quote)
                elif unknown:
                    raise BadInput(NO_KNOWN_FIELD)
            except ROW_ERRORS as error:
                collector.skip(f"{label}/{model}", error, host, model)
    return collector.finish()


def _writes_text(model: str, row: _Model) -> bool:
    """`output` is a required field, so models without output tokens give it as 0. Older documents have no `type`."""
    name = model.lower()
    return row.type in (None, "chat", "realtime") and "embed" not in name and "rerank" not in name


def _price(host: str, cost: bytes, experimental: bytes, writes_text: bool) -> _Priced:
    row = read_row(b'{"cost":%b,"experimental":%b}' % (cost, experimental))
    rates, unknown = [], set()
    for fields, context_from, service in _bands(host, row):
        for field, value in fields.items():
            if field in _METERS:
                if value is not None:
                    rates.append(Rate(field, amount(value), context_from, service))
            elif field not in _STRUCTURE or (service != STANDARD and field == "tiers"):
                unknown.add(field)
    if not writes_text and any(rate.amount for rate in rates):
        rates = [rate for rate in rates if rate.amount or rate.meter != "output"]
    return price_of("USD", rates), unknown


def _bands(host: str, row: Row) -> Iterator[tuple[Row, int, str]]:
    """Each group of rates, with its context tier and service."""
    cost = table(row["cost"], "cost")
    yield cost, 0, STANDARD
    tiers = tables(cost.get("tiers"), "tiers")
    for tier in tiers:
        condition = table(tier.get("tier"), "tier")
        if condition.get("type", "context") != "context":
            raise BadInput(f"it has a tier of the unknown type {condition['type']!r:.40}")
        yield tier, round_tier(host, whole(condition.get("size"), "a tier's size")), STANDARD
    # Beside `tiers` this is a copy under a misleading name: most of those tiers start elsewhere.
    if not tiers and "context_over_200k" in cost:
        yield table(cost["context_over_200k"], "context_over_200k"), tier_start(host, 200_000), STANDARD
    for name, mode in table(inside(row["experimental"], "modes"), "modes").items():
        if fields := table(inside(mode, "cost"), "a mode's cost"):
            # Responses name the `service_tier` that was sent: OpenAI's mode "fast" is the service "priority".
            service = service_name(text(inside(inside(mode.get("provider"), "body"), "service_tier")) or name)
            check_name("service", service)
            yield fields, 0, service


def _info(row: _Model, url: str) -> Info:
    levels: tuple[str, ...] = ()
    if type(row.reasoning_options) is list:
        for option in row.reasoning_options:
            if inside(option, "type") == "effort":
                levels = efforts(option.get("values"))
    return Info(
        name=text(row.name),
        context_limit=limit(inside(row.limit, "context")),
        efforts=levels,
        deprecated=row.status == "deprecated",
        canonical=text(row.canonical_model_id),
        url=url,
    )


source = Source("https://models.dev/api.json", parse, community=True)
