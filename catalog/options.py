"""Values that people type, the same in a setting, an option or a query."""

from datetime import timedelta
from typing import TypeVar

from catalog.pricing.errors import BadInput
from catalog.records import GRADES, Grade

T = TypeVar("T", bound=str)
LONGEST = timedelta(days=36_500)


def names(text: str) -> tuple[str, ...]:
    return tuple(name for part in text.lower().split(",") if (name := part.strip()))


def choices(text: str | None, what: str, known: tuple[T, ...]) -> tuple[T, ...]:
    asked = names(text or "")
    for name in asked:
        if name not in known:
            raise BadInput(f"{name[:40]!r} is not a {what}: choose from {', '.join(known)}")
    return tuple(name for name in known if name in asked)


def bulk_grades(text: str) -> tuple[Grade, ...]:
    asked = () if text.strip().lower() == "none" else choices(text, "grade", GRADES)
    if "suspect" in asked:
        raise BadInput("a suspect proposal is only ever approved on its own, by its id")
    return asked


def duration(text: str) -> timedelta:
    import pytimeparse2

    pytimeparse2.disable_dateutil()
    seconds = pytimeparse2.parse(text[:40])
    # A bare number would be read as seconds, where hours were probably meant.
    if seconds is None or (seconds and not text.strip()[-1].isalpha()) or not 0 <= seconds <= LONGEST.total_seconds():
        raise BadInput(f"{text[:40]!r} is not a duration: give its unit, as in 90s, 15m, 48h or 7d")
    return timedelta(seconds=seconds)


def span(length: timedelta) -> str:
    """A duration for people, in its largest useful unit."""
    seconds = max(int(length.total_seconds()), 0)
    for unit, size, least in (("day", 86_400, 3), ("hour", 3600, 1), ("minute", 60, 1)):
        if seconds >= size * least:
            return plural(seconds // size, unit)
    return plural(seconds, "second")


def plural(number: int, noun: str, many: str = "") -> str:
    return f"{number:,} {noun if number == 1 else many or noun + 's'}"


def one_line(text: str) -> str:
    """Text from a feed or a user, without the line breaks and escape codes that a terminal or a log would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
