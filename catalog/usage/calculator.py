"""The one cost function that the API, the pages, the CLI and the client share."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.lookup import Range, card_for, serving_upstreams
from catalog.pricing.money import EXACT
from catalog.pricing.price import STANDARD, Card, currency_code, region_name, service_name
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.timeline import Entry, Version, entry_name
from catalog.pricing.times import moment, utcnow
from catalog.usage.answer import Cost
from catalog.usage.bill import NoRate, bill, convert
from catalog.usage.counts import Call, Reported, Usage, from_meters
from catalog.usage.dialects import read_response
from catalog.usage.flags import ASSUMPTIONS
from catalog.usage.hosts import DEFAULT, RULES, Rules
from catalog.usage.request import CostRequest
from catalog.usage.streams import assemble

_TOLERANCE = Decimal("0.001")
_NOTHING = Usage()
_ESTIMATING = frozenset(ASSUMPTIONS)
_COMMON_SERVICES = dict.fromkeys((None, "default", "standard", "auto", "on_demand"), STANDARD)
_raw_json = msgspec.json.Encoder(decimal_format="number").encode


def cost(snapshot: Snapshot, host: str | None, response: Any = None, **options: Any) -> Cost:
    """`options` are the other fields of `CostRequest`: `at`, `model`, `currency`, `stream`, `usage` and so on."""
    return cost_of(snapshot, CostRequest(host, response, **options))


def cost_of(snapshot: Snapshot, request: CostRequest, line: int | None = None) -> Cost:
    """A missing price gives an `unpriced` cost, and only a malformed question raises `BadInput`.

    `line` makes the answer a log's record, which keeps the raw usage and for which "now" is only a guess.
    """
    host = request.host.lower() if request.host else ""
    rules = RULES.get(host, DEFAULT)
    if request.response is not None and request.stream is None and request.usage is None:
        call = read_response(request.response, rules, request.dialect)
    else:
        call = _read_other(request, rules)
    usage, flags = call.usage, call.flags
    if request.variant:
        call.variant = request.variant.lower()

    if request.at is not None:
        at = _time(request.at) if isinstance(request.at, (int, float)) else moment(request.at)
    elif call.created:
        at = _time(call.created)
    else:
        at = utcnow()
        if line is not None:
            flags.append("no_date")

    service = None if request.service else _COMMON_SERVICES.get(call.service)
    answer = Cost(
        "priced",
        host,
        request.model or call.model or None,
        at,
        service or _service(request.service, call, rules),
        snapshot.revision if request.revision is None else request.revision,
        usage,
        usage.reasoning / usage.output if usage.output and usage.reasoning is not None else None,
        call.cut_off,
        call.reported,
        flags,
        None,
        currency_code(request.currency) if request.currency else None,
    )
    if request.region or call.region:
        answer.region = region_name(request.region or call.region) or None
    if request.labels is not None:
        answer.labels = request.labels
    if line is not None:
        answer.line, answer.raw_usage = line, msgspec.Raw(_raw_json(call.raw))

    if not call.prompt and usage == _NOTHING and not call.more:
        if call.reported:
            _no_total(answer, "no_counts", "The response states a charge but no counts: give plain counts as `usage`.")
        else:
            _no_total(answer, "no_usage", "The response or stream carries no final usage.")
            answer.status = "pending"
    elif answer.model is None:
        _no_total(answer, "no_model", "The response names no model: give `model`, the id that was sent to the host.")
    else:
        try:
            _price(snapshot, request, call, rules, answer, answer.model)
        except NoPrice as error:
            _no_total(answer, error.reason, str(error))
        except NoRate as error:
            _no_total(answer, "no_rate", f"{entry_name(host, answer.model)} {error}.")
    if flags:
        answer.flags = list(dict.fromkeys(flags))
        if answer.total is not None and not _ESTIMATING.isdisjoint(flags):
            answer.status = "estimated"
    return answer


def _read_other(request: CostRequest, rules: Rules) -> Call:
    if request.response is None and request.usage is None and request.stream is not None:
        return read_response(assemble(request.stream), rules, request.dialect)
    if request.response is None and request.stream is None and request.usage is not None:
        return from_meters(request.usage)
    raise BadInput("give exactly one of `response` (the provider's JSON), `stream` (its events) and `usage` (counts)")


def _time(value: Any) -> datetime:
    """A time as responses give it: text, or Unix seconds or milliseconds."""
    if isinstance(value, (str, datetime)):
        return moment(value)
    try:
        seconds = float(value)
        if seconds >= 1e9:  # a smaller number is more likely a date such as 20260901
            return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        pass
    raise BadInput('the call\'s time is not Unix seconds since 2001: give `at` as text, such as "2026-09-01T16:00Z"')


def _service(asked: str | None, call: Call, rules: Rules) -> str:
    """The tier that served the call. Only a batch overrules the response, since responses do not show it."""
    given, served = (rules.services.get(name, name) for name in (service_name(asked), service_name(call.service)))
    if not call.service or given == "batch":
        return given
    if asked and given != served:
        call.flags.append("service_differs")
    return served


def _no_total(answer: Cost, reason: str, detail: str) -> None:
    answer.status, answer.reason, answer.detail = "unpriced", reason, detail
    answer.total, answer.lines, answer.fx, answer.range = None, [], None, None


def _price(snapshot: Snapshot, request: CostRequest, call: Call, rules: Rules, answer: Cost, model: str) -> None:
    host, at, revision, flags = answer.host, answer.at, request.revision, call.flags
    main = call.legs[0] if call.legs else call
    if call.legs and main.model:
        model = main.model  # a compound model has no price of its own
    card = None
    if request.upstream:
        entry, version = snapshot.find(host, model, at, request.upstream, revision)
    elif rules.router or call.provider:
        entry, version, card = _route(snapshot, main, call.provider, answer, model, revision)
    else:
        entry, version = snapshot.find(host, model, at, "", revision)
        if (host, entry.model) in snapshot.upstreams:
            entry, version, card = _route(snapshot, main, None, answer, model, revision)

    price = version.price
    answer.version, answer.upstream = version.id, entry.upstream or None
    if main is call or not main.model:
        answer.model = entry.model
    if answer.currency is None:
        answer.currency = price.currency
    total = _charge(snapshot, main, entry, version, card, answer, revision)
    if call.legs:
        for leg in call.legs[1:]:
            found = snapshot.find(host, leg.model, at, "", revision) if leg.model else (entry, version)
            total = EXACT.add(total, _charge(snapshot, leg, *found, None, answer, revision))
    answer.total = total

    if not request.model:
        if rules.upstream_dropped:
            flags.append("upstream_unknown")
    elif (served := call.model) and served != entry.model and (host, served, "") in snapshot.entries:
        _compare_models(model, served, flags)
    if call.reported and _differs(snapshot, call.reported, total, answer.currency, at, rules, revision):
        flags.append("reported_differs")


def _compare_models(given: str, served: str, flags: list[str]) -> None:
    if not (given.startswith(served) or served.startswith(given)):  # a date or a suffix makes no other model
        flags.append("model_differs")


def _charge(
    snapshot: Snapshot, leg: Call, entry: Entry, version: Version, card: Card | None, answer: Cost, revision: int | None
) -> Decimal:
    """Add one leg's lines to the answer, in its currency, with what is doubtful about their price."""
    price, at, flags, lines = version.price, answer.at, answer.flags, answer.lines
    region = answer.region or ""
    if region and region not in price.regions:
        region = ""
        flags.append("region_unknown")
    if card is None or region:
        card = card_for(entry, price, at, leg.prompt, answer.service, region, revision)
    start, first = len(lines), answer.context_from is None
    total = bill(leg, card, lines, flags, first)
    if first:
        answer.context_from = card.context_from
    if entry.model != answer.model:
        for line in lines[start:]:
            line.model = entry.model
    if price.currency != answer.currency and (fx := snapshot.fx(price.currency, answer.currency or "", at, revision)):
        convert(lines[start:], fx)
        total, answer.fx = fx.convert(total), answer.fx or fx

    if version.first_seen is not None and at < version.first_seen:
        flags.append("backdated")
    state = entry.state if revision is None else entry.state_at(revision)
    if state.disputed_from is not None and state.status(at) == "disputed":
        flags.append("disputed")
    if state.unlisted_since is not None and at >= state.unlisted_since:
        flags.append("unlisted")
    return total


class _Offer(NamedTuple):
    total: Decimal
    entry: Entry
    version: Version
    card: Card


def _route(
    snapshot: Snapshot, call: Call, provider: str | None, answer: Cost, model: str, revision: int | None
) -> tuple[Entry, Version, Card | None]:
    """A router charges the price of the upstream that served. A response names only that upstream's provider."""
    at = answer.at
    listing = snapshot.resolve(answer.host, model, at, "", revision)
    serving = list(serving_upstreams(snapshot, listing, at, call.prompt, answer.service, revision))
    label = (provider or "").lower()
    named = [
        (entry, version, card)
        for entry, version, card in serving
        if label and label in (entry.state_at(revision).info.provider.lower(), entry.upstream.lower())
    ]
    if named:
        _, version, card = named[0]
        if all(other.each == card.each and v.price.currency == version.price.currency for _, v, other in named[1:]):
            return named[0]
        answer.currency = answer.currency or version.price.currency
        offers = _offers(snapshot, call, named, answer, revision)
        if len(offers) < len(named) or offers[0].total != offers[-1].total:
            answer.flags.append("upstream_ambiguous")
            answer.range = _range(offers, named)
        return offers[-1][1:] if offers else named[0]

    entry, version = snapshot.find(answer.host, model, at, "", revision)
    answer.flags.append("upstream_unknown")
    if serving:
        answer.currency = answer.currency or version.price.currency
        answer.range = _range(_offers(snapshot, call, serving, answer, revision), serving)
    return entry, version, None


def _offers(
    snapshot: Snapshot, call: Call, upstreams: list[tuple[Entry, Version, Card]], answer: Cost, revision: int | None
) -> list[_Offer]:
    """What the call costs at each upstream that has the rates for it, cheapest first."""
    offers = []
    for entry, version, card in upstreams:
        try:
            total = bill(call, card, [], [])
            fx = snapshot.fx(version.price.currency, answer.currency or "", answer.at, revision)
        except (NoRate, NoPrice):
            continue
        offers.append(_Offer(fx.convert(total) if fx else total, entry, version, card))
    return sorted(offers, key=lambda offer: (offer.total, offer.entry.upstream))


def _range(offers: list[_Offer], upstreams: list[Any]) -> Range | None:
    """A range that leaves out an upstream would be a wrong one."""
    return Range(offers[0].total, offers[-1].total) if len(offers) == len(upstreams) else None


def _differs(
    snapshot: Snapshot,
    reported: Reported,
    total: Decimal,
    currency: str,
    at: datetime,
    rules: Rules,
    revision: int | None,
) -> bool:
    if reported.currency != currency:
        try:
            fx = snapshot.fx(currency, reported.currency, at, revision)
        except NoPrice:
            return False
        total = fx.convert(total) if fx else total
    if total == reported.amount:
        return False
    gap = EXACT.subtract(total, reported.amount).copy_abs()
    return gap > rules.cost_rounding and gap > EXACT.multiply(reported.amount, _TOLERANCE)
