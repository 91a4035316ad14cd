"""The one cost function that the API, the pages, the CLI and the client share."""

from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import msgspec

from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.exchange import Fx
from catalog.pricing.lookup import Range
from catalog.pricing.money import EXACT
from catalog.pricing.price import STANDARD, currency_code, region_name, service_name
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.times import moment, utcnow
from catalog.usage.answer import Cost, Line
from catalog.usage.bill import NoRate, bill
from catalog.usage.counts import Call, Reported, Usage, from_meters
from catalog.usage.dialects import read_response
from catalog.usage.flags import ASSUMPTIONS
from catalog.usage.hosts import DEFAULT, RULES, Rules
from catalog.usage.request import CostRequest
from catalog.usage.streams import assemble
from catalog.usage.tariffs import Tariff, tariff_for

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
        at = moment(request.at) if type(request.at) is str else _time(request.at)
    elif call.created:
        at = _time(call.created)
    else:
        at = utcnow()
        if line is not None:
            flags.append("no_date")

    model = request.model or call.model or None
    service = None if request.service else _COMMON_SERVICES.get(call.service)
    answer = Cost(
        "priced",
        host,
        model,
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
        _no_counts(answer)
    elif model is None:
        _no_total(answer, "no_model", "The response names no model: give `model`, the id that was sent to the host.")
    else:
        try:
            if call.legs:
                total = answer.total = _price_legs(snapshot, request, call, call.legs, answer, model)
            else:
                total = answer.total = _price(snapshot, request, call, answer, model)
        except NoPrice as error:
            _no_total(answer, error.reason, str(error))
        except NoRate as error:
            _no_total(answer, "no_rate", str(error))
        else:
            if call.reported and (call.reported.amount != total or call.reported.currency != answer.currency):
                _compare_totals(snapshot, request, call.reported, total, answer, rules)
            if request.model:
                _compare_models(snapshot, model, call.model, answer)
            elif rules.upstream_dropped:
                flags.append("upstream_unknown")
    if flags:
        if len(flags) > 1:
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
    if isinstance(value, (str, date)):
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


def _no_counts(answer: Cost) -> None:
    if answer.reported:
        _no_total(answer, "no_counts", "The response states a charge but no counts: give plain counts as `usage`.")
    else:
        _no_total(answer, "no_usage", "The response or stream carries no final usage.")
        answer.status = "pending"


def _no_total(answer: Cost, reason: str, detail: str) -> None:
    answer.status, answer.reason, answer.detail = "unpriced", reason, detail
    answer.total, answer.lines, answer.fx, answer.range = None, [], None, None


def _price(snapshot: Snapshot, request: CostRequest, call: Call, answer: Cost, model: str) -> Decimal:
    """Fill in the answer's price and lines, and return their total."""
    terms = (request.upstream, call.provider, answer.service, answer.region, request.revision)
    tariff = tariff_for(snapshot, answer.host, model, answer.at, call.prompt, terms)
    if tariff.rivals:
        tariff = _among_rivals(snapshot, request, call, tariff, answer)
    answer.model = tariff.model
    answer.version = tariff.version
    answer.upstream = tariff.upstream
    answer.context_from = tariff.card.context_from
    total = bill(call, tariff, answer.lines, answer.flags)
    if tariff.doubts:
        answer.flags += tariff.doubts
    if answer.currency is None:
        answer.currency = tariff.currency
        return total
    return _converted(snapshot, request, tariff, total, answer.lines, answer)


def _price_legs(
    snapshot: Snapshot, request: CostRequest, call: Call, legs: list[Call], answer: Cost, model: str
) -> Decimal:
    """Each leg has its own tier, and may have its own model. The first one stands for the call."""
    first, *others = legs
    first.provider = call.provider
    total = _price(snapshot, request, first, answer, first.model or model)
    if first.model:  # a compound model has no price of its own
        for line in answer.lines:
            line.model = answer.model
        answer.model = model
    for leg in others:
        terms = (None if leg.model else answer.upstream, call.provider, answer.service, answer.region, request.revision)
        tariff = tariff_for(snapshot, answer.host, leg.model or model, answer.at, leg.prompt, terms)
        lines: list[Line] = []
        amount = bill(leg, tariff, lines, answer.flags, first=False)
        total = EXACT.add(total, _converted(snapshot, request, tariff, amount, lines, answer))
        for line in lines:
            line.model = leg.model and tariff.model
        answer.lines += lines
        answer.flags += (*tariff.doubts, "upstream_ambiguous") if tariff.dearest_rival_applies else tariff.doubts
        answer.range = None  # it was only the first leg's
    return total


def _converted(
    snapshot: Snapshot, request: CostRequest, tariff: Tariff, total: Decimal, lines: list[Line], answer: Cost
) -> Decimal:
    """Put a tariff's lines and their total into the answer's currency."""
    if tariff.currency != answer.currency and (fx := _fx(snapshot, request, tariff.currency, answer)):
        for line in lines:
            line.rate, line.amount = fx.convert(line.rate), fx.convert(line.amount)
        total, answer.fx = fx.convert(total), answer.fx or fx
    return total


def _fx(snapshot: Snapshot, request: CostRequest, source: str, answer: Cost) -> Fx | None:
    return snapshot.fx(source, answer.currency or source, answer.at, request.revision)


def _among_rivals(snapshot: Snapshot, request: CostRequest, call: Call, tariff: Tariff, answer: Cost) -> Tariff:
    """Give the answer the range of totals over the upstreams that could have served, and choose the one to bill."""
    answer.currency = answer.currency or tariff.currency
    totals, dearest, most = [], tariff, None
    for rival in tariff.rivals:
        try:
            total = bill(call, rival, [], [])
            if rival.currency != answer.currency and (fx := _fx(snapshot, request, rival.currency, answer)):
                total = fx.convert(total)
        except (NoRate, NoPrice):
            continue
        totals.append(total)
        if most is None or total > most:
            dearest, most = rival, total
    # A range that leaves out an upstream would be a wrong one.
    spread = Range(min(totals), most) if most is not None and len(totals) == len(tariff.rivals) else None
    if not tariff.dearest_rival_applies:
        answer.range = spread
        return tariff
    if spread is None or spread.min != spread.max:
        answer.range = spread
        answer.flags.append("upstream_ambiguous")
    return dearest


def _compare_models(snapshot: Snapshot, given: str, served: str | None, answer: Cost) -> None:
    if not served or served == answer.model or given.startswith(served) or served.startswith(given):
        return  # a date or a suffix makes no other model
    if (answer.host, served, "") in snapshot.entries:
        answer.flags.append("model_differs")


def _compare_totals(
    snapshot: Snapshot, request: CostRequest, reported: Reported, total: Decimal, answer: Cost, rules: Rules
) -> None:
    theirs = reported.amount
    try:
        if reported.currency != answer.currency and (fx := _fx(snapshot, request, reported.currency, answer)):
            theirs = fx.convert(theirs)
    except NoPrice:
        return
    gap = EXACT.subtract(total, theirs).copy_abs()
    if gap > rules.cost_rounding and gap > EXACT.multiply(theirs, _TOLERANCE):
        answer.flags.append("reported_differs")
