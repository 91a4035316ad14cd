"""What the export takes from LiteLLM's own list: keys, capabilities and spellings, but no price."""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from catalog.exports.litellm.fields import NAMES, TEXT_MODES, Row
from catalog.exports.result import LeftOut

RULES = "fallback_generalizations"
SETTINGS = "provider_specific_entry"
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]..")
_PRICE = re.compile("cost|pric|multiplier")
_CONDITIONAL = re.compile("dbu|above|cache|reasoning|_(?:batches|flex|priority|balanced|ultrafast|decisions)$")
# LiteLLM's list names these after the side that asks, and our sources after what is counted.
_OTHER_SIDE = {
    "input_cost_per_image": "output_cost_per_image",
    "input_cost_per_pixel": "output_cost_per_pixel",
    "output_cost_per_second": "input_cost_per_second",
}


def read(body: bytes) -> dict[str, Row]:
    # Half an emoji in a comment would get the whole export refused.
    text = _SURROGATE.sub("?", body.decode("utf-8-sig", "replace"))
    rows = json.loads(text, parse_float=_number, parse_constant=_number)
    return {key: row for key, row in rows.items() if isinstance(row, dict) and key != "sample_spec"}


@lru_cache(maxsize=4096)
def _number(text: str) -> Decimal | None:
    """As LiteLLM will read it, which also bounds its length when it is written without an exponent."""
    return Decimal(repr(value)) if math.isfinite(value := float(text)) else None


@lru_cache(maxsize=4096)
def _is_price(name: str) -> bool:
    return _PRICE.search(name) is not None


def with_prices(row: Row, fields: Row) -> Row:
    """The row without any price of its own, and with these."""
    result = {name: value for name, value in row.items() if not _is_price(name)} | fields
    if isinstance(settings := row.get(SETTINGS), dict):
        kept = {
            name: _nested(value, fields) if isinstance(value, dict) else value
            for name, value in settings.items()
            if name != "fast" and len(name) != 2 and not _is_price(name)  # two letters are a region's multiplier
        }
        result[SETTINGS] = kept | fields.get(SETTINGS, {})
    return result


def _nested(settings: Row, fields: Row) -> Row:
    """Some providers' calculators look for their prices among their settings."""
    ours = {name.lower(): value for name, value in fields.items()}
    return {
        name: ours.get(name.lower(), value)
        for name, value in settings.items()
        if name.lower() in ours or not _is_price(name)
    }


def as_the_list_bills(fields: Row, row: Row) -> Row:
    """Outside text models, each provider's calculator reads fields of its own, and those that it misses cost 0.

    The list's row shows which they are, so the approved price must fill them all, under the same names.
    """
    fields, spelled = dict(fields), {name.lower(): name for name in fields}
    paid = [name for name, value in row.items() if _is_price(name) and "multiplier" not in name and _is_paid(value)]
    for name in paid:
        ours = spelled.get(name.lower())
        if ours is None and (other := _OTHER_SIDE.get(name)) in fields:
            fields[name] = fields[other]
        elif ours is not None:
            fields[name] = fields.pop(ours) if ours in fields else fields[name]
        elif not _CONDITIONAL.search(name) and name != "scheduled_pricing":
            raise LeftOut("LiteLLM bills it by a field that the approved price cannot fill")
    if not paid and row.get("mode") != "embedding" and _is_paid(fields):
        raise LeftOut("the list does not show by which field LiteLLM bills it")
    return fields


def passed_through(row: Row) -> Row | None:
    """The row at the list's own price, unless that would make calls free."""
    prices = {name: value for name, value in row.items() if _is_price(name)}
    rates = [value for name, value in prices.items() if "_cost_per_" in name or name.endswith("_cost")]
    if any(isinstance(rate, str) for rate in rates) or any(number < 0 for number in _numbers(prices)):
        return None
    prompt, answer = row.get(NAMES["input"]), row.get(NAMES["output"])
    if row.get("mode", "chat") in tuple(TEXT_MODES) and not row.get("tiered_pricing"):
        if prompt is None or answer is None or not (prompt or answer):
            return None
    elif not _is_paid({name: value for name, value in prices.items() if "multiplier" not in name}):
        return None
    return {NAMES["cache_read"]: prompt} | row if prompt else row


def _numbers(value: object) -> Iterator[Decimal | int]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        elif isinstance(value, Decimal | int):
            yield value


def _is_paid(value: object) -> bool:
    return any(number > 0 for number in _numbers(value))


def rules_for(block: Row, rows: dict[str, Row]) -> Row:
    """The list's fallback rules, kept from making any unlisted model known, which LiteLLM would then price at 0.

    A rule that routes stays. One that completes listed rows is narrowed to those that are exported.
    """
    kept = []
    for rule in block["rules"] if isinstance(block.get("rules"), list) else ():
        match rule:
            case {"model_info": {"litellm_provider": _, **rest}} if not rest:
                kept.append(rule)
            case {"model_info": dict(info), "pattern": str(pattern), "fill_missing_for_providers": list(labels)}:
                info, text = with_prices(info, {}), _needed_text(pattern)
                keys = [
                    re.escape(key)
                    for key, row in rows.items()
                    if text in key.lower() and row.get("litellm_provider") in labels and not info.keys() <= row.keys()
                ]
                if keys:
                    kept.append(rule | {"model_info": info, "pattern": f"^(?=(?:{'|'.join(keys)})$).*?(?:{pattern})"})
    return {"rules": kept}


def _needed_text(pattern: str) -> str:
    """Text that every match holds, to keep the narrowed rule short. A feed's pattern is never run: it could hang."""
    outline = re.sub(r"\\.|\[[^][]*]|\{[^{}]*}", "*", pattern)
    for _ in range(5):
        outline = re.sub(r"\([^()]*\)", "*", outline)
    if "|" in outline:
        return ""
    # Each run's last character may be optional.
    return max(re.findall("[a-z/-]+", outline), key=len, default="")[:-1]
