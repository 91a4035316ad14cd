"""When LiteLLM's `off_peak_pricing` applies."""

import re
from datetime import datetime, timedelta

from catalog.pricing.errors import BadInput
from sources import _week
from sources._values import Row, tables

_HOURS = re.compile(r"\s*(\d\d?):(\d\d)\s*-\s*(\d\d?):(\d\d)\s*", re.ASCII)


def off_peak_window(block: Row) -> str:
    """Hours are in UTC, but the day of the week is read on the block's own calendar."""
    ahead = _minutes_ahead(block.get("weekday_timezone") or "UTC")
    bits = _hours(block.get("hours_utc"))
    for rule in tables(block.get("windows"), "windows"):
        days = [_day(day) for day in _listed(rule.get("weekdays"))] or range(7)
        bits |= _hours(rule.get("hours_utc")) & _week.days(days, ahead)
    if not bits:
        raise BadInput("its off-peak price names no hours")
    return _week.window_text(bits)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _hours(value: object) -> int:
    bits = 0
    for piece in _listed(value):
        if not isinstance(piece, str) or not (match := _HOURS.fullmatch(piece)):
            raise BadInput(f"{piece!r:.40} is not a range of hours")
        from_hour, from_minute, to_hour, to_minute = map(int, match.groups())
        bits |= _week.hours(_week.minute(from_hour, from_minute), _week.minute(to_hour, to_minute))
    return bits


def _day(value: object) -> int:
    return value - 1 if type(value) is int and 1 <= value <= 7 else _week.day_number(value)


def _minutes_ahead(name: object) -> int:
    if name == "UTC":
        return 0
    from zoneinfo import ZoneInfo  # few documents need it

    try:
        zone = ZoneInfo(str(name))
    except (KeyError, ValueError, OSError, TypeError, ImportError):
        raise BadInput(f"{name!r:.40} is not a time zone") from None
    # Fixed dates keep the parser free of the clock.
    winter, summer = (datetime(2026, month, 15, tzinfo=zone).utcoffset() for month in (1, 7))
    if winter is None or winter != summer:
        raise BadInput(f"its off-peak days move with daylight saving in {name}, which a window in UTC cannot follow")
    return winter // timedelta(minutes=1)
