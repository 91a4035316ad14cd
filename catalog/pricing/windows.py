"""Weekly time windows, in UTC.

A window is kept as its one canonical text, such as `Mon-Fri 01:00-04:00,06:00-10:00; Sat-Sun 00:00-24:00`,
so that two sources which describe the same hours differently produce equal rates.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from itertools import groupby

from catalog.pricing.errors import BadInput

DAY = 24 * 60
WEEK = 7 * DAY
DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
Span = tuple[int, int]  # minutes since Monday 00:00; the end is excluded

_CLOCK = r"([01]\d|2[0-3]|24(?=:00)):([0-5]\d)"
_HOURS = re.compile(f"{_CLOCK}-{_CLOCK}")


def daily(start: int, end: int, days: Iterable[int] = range(7)) -> list[Span]:
    """Minutes `start` to `end` from each day (Monday is 0). It may run past midnight; equal ends mean 24 hours."""
    length = (end - start) % DAY or DAY
    return [(day * DAY + start, day * DAY + start + length) for day in days]


def window(spans: Iterable[Span]) -> str:
    """The canonical text for spans, which may overlap or run past Sunday."""
    by_day: list[list[Span]] = [[] for _ in DAYS]
    for start, end in spans:
        for day in range(start // DAY, (end - 1) // DAY + 1):
            by_day[day % 7].append((max(start - day * DAY, 0), min(end - day * DAY, DAY)))
    hours = [",".join(f"{_clock(start)}-{_clock(end)}" for start, end in _merged(day)) for day in by_day]
    parts = []
    for text, group in groupby(range(7), hours.__getitem__):
        first, *rest = group
        if text:
            parts.append(f"{DAYS[first]}{'-' + DAYS[rest[-1]] if rest else ''} {text}")
    return "; ".join(parts)


@lru_cache(maxsize=1024)
def spans(text: str) -> tuple[Span, ...]:
    """Read a window. In canonical text no span crosses midnight."""
    found: list[Span] = []
    try:
        for part in text.split(";"):
            names, hours = part.split(None, 1)
            ends = [DAYS.index(name.title()) for name in names.split("-", 1)]
            days = [(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)]
            for piece in hours.split(","):
                if not (match := _HOURS.fullmatch(piece.strip())):
                    raise ValueError(piece)
                from_hour, from_minute, to_hour, to_minute = map(int, match.groups())
                found += daily(from_hour * 60 + from_minute, to_hour * 60 + to_minute, days)
    except ValueError:
        raise BadInput(f"{text[:60]!r} is not a time window: write it like 'Mon-Fri 01:00-04:00' (UTC)") from None
    return tuple(found)


def covers(text: str, at: datetime) -> bool:
    minute = at.weekday() * DAY + at.hour * 60 + at.minute
    return any(start <= minute < end for start, end in spans(text))


def _merged(day: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(day):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
