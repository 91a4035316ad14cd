"""What several dialects carry besides tokens: hosted tools, and the provider's own figure."""

from collections.abc import Mapping
from decimal import Decimal

from msgspec import Struct

from catalog.pricing.errors import BadInput
from catalog.pricing.money import EXACT, check_amount
from catalog.pricing.price import currency_code
from catalog.usage.counts import Call, Name, Reported
from catalog.usage.hosts import Rules

_TICK = Decimal("1e-10")
_FREE = ""
# The meter behind each provider's name for a hosted tool. Any other tool has a fee that we cannot work out.
_TOOLS = {
    "web_search_requests": "web_search",
    "web_search_calls": "web_search",
    "web_search_call": "web_search",
    "SERVER_SIDE_TOOL_WEB_SEARCH": "web_search",
    "google_search": "web_search",
    "google_maps": "maps_search",
    "x_search_calls": "x_search",
    "x_search_call": "x_search",
    "SERVER_SIDE_TOOL_X_SEARCH": "x_search",
    "file_search_calls": "file_search",
    "file_search_call": "file_search",
    "SERVER_SIDE_TOOL_COLLECTIONS_SEARCH": "file_search",
    "web_fetch_requests": _FREE,
    "tool_search_requests": _FREE,
    "mcp_calls": _FREE,
    "SERVER_SIDE_TOOL_MCP": _FREE,
    "tool_calls_requested": _FREE,
    "tool_calls_executed": _FREE,
}


def count_tools(call: Call, used: Mapping[str, int | None]) -> None:
    for tool, times in used.items():
        if times:
            meter = _TOOLS.get(tool)
            if meter:
                call.count(meter, times)
            elif meter is None:
                call.flags.append("tool_fees_unknown")


class _Itemised(Struct, gc=False):
    total_cost: Decimal | None = None
    currency: Name = None


class _CostDetails(Struct, gc=False):
    upstream_inference_cost: Decimal | None = None


class Charged(Struct, gc=False):
    """The fields of a usage object in which a host states its charge."""

    cost: Decimal | _Itemised | None = None
    cost_currency: Name = None
    cost_details: _CostDetails | None = None
    is_byok: bool | None = None
    cost_in_usd_ticks: Decimal | None = None


def reported(usage: Charged, rules: Rules, flags: list[str]) -> Reported | None:
    currency, unit = usage.cost_currency, rules.cost_unit
    if isinstance(usage.cost, _Itemised):
        amount, currency = usage.cost.total_cost, usage.cost.currency
    elif (amount := usage.cost) is None:
        amount, currency, unit = usage.cost_in_usd_ticks, None, _TICK
        if not amount and not rules.zero_ticks_are_real:
            return None
    if amount is None:
        return None
    try:
        check_amount(amount)
        if usage.is_byok:  # the router charged only its fee; the upstream charged the caller's own key
            if usage.cost_details is None or (upstream := usage.cost_details.upstream_inference_cost) is None:
                raise BadInput("the upstream's charge is missing")
            check_amount(upstream)
            amount = EXACT.add(amount, upstream)
        return Reported(EXACT.multiply(amount, unit), currency_code(currency) if currency else rules.cost_currency)
    except BadInput:
        flags.append("reported_unreadable")
        return None
