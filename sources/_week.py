"""Parts of a week as bit sets, one bit a minute from Monday 00:00 UTC, so that they can be cut and joined."""

import re
from collections.abc import Iterable

from catalog.pricing.errors import BadInput
from catalog.pricing.windows import DAY, DAYS, WEEK, Span, daily, window

ALWAYS = (1 << WEEK) - 1
_DAY_NAMES = {name.lower(): number for number, name in enumerate(DAYS)}


def hours(start: int, end: int) -> int:
    """These minutes of every day. They may run past midnight; equal ends mean all day."""
    return _bits(daily(start, end))


def days(numbers: Iterable[int], ahead: int = 0) -> int:
    """Whole days (Monday is 0) of a calendar that is `ahead` of UTC by so many minutes."""
    starts = [(number * DAY - ahead) % WEEK for number in set(numbers)]
    return _bits((start, start + DAY) for start in starts)


def minute(hour: int, minutes: int) -> int:
    if minutes > 59 or hour * 60 + minutes > DAY:
        raise BadInput(f"{hour:02}:{minutes:02} is not a time of day")
    return (hour * 60 + minutes) % DAY


def day_number(name: object) -> int:
    if not isinstance(name, str) or (number := _DAY_NAMES.get(name[:3].lower())) is None:
        raise BadInput(f"{name!r:.40} is not a day of the week")
    return number


def window_text(bits: int) -> str:
    return window(run.span() for run in re.finditer("1+", f"{bits:b}"[::-1]))


def _bits(spans: Iterable[Span]) -> int:
    bits = 0
    for start, end in spans:
        bits |= (1 << end) - (1 << start)
    return (bits | bits >> WEEK) & ALWAYS
