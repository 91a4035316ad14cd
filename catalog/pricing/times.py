"""Reading and writing moments. Everything is UTC."""

from datetime import UTC, date, datetime

from catalog.pricing.errors import BadInput

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
When = datetime | date | str


def utcnow() -> datetime:
    return datetime.now(UTC)


def moment(value: When) -> datetime:
    """A bare date means 00:00 UTC, and a time without a zone means UTC."""
    try:
        if isinstance(value, str):
            text = value
            try:
                value = datetime.fromisoformat(f"{text}T00Z" if len(text) == 10 else text)
            except ValueError:
                value = _forgiving(text)
        elif not isinstance(value, datetime):
            return datetime(value.year, value.month, value.day, tzinfo=UTC)
        if value.tzinfo is UTC:
            return value
        if value.tzinfo is None:
            return datetime.combine(value, value.time(), UTC)
        return value.astimezone(UTC)
    except (ValueError, OverflowError, AttributeError):
        raise BadInput(
            f"{str(value)[:60]!r} is not a date or time: write the year first, as in 2026-09-01 or 2026-09-01T16:00Z"
        ) from None


def _forgiving(text: str) -> datetime:
    """Year-first spellings are never ambiguous, so forgive their separators and letter case."""
    text = text.strip().upper().removesuffix(" UTC")
    day, clock = text[:10].replace("/", "-").replace(".", "-"), text[11:]
    # A space inside the clock is the "+" of a zone that a URL did not escape.
    return datetime.fromisoformat(f"{day}{text[10:11]}{clock.replace(' ', '+')}")


def midnight(at: datetime) -> datetime:
    return datetime(at.year, at.month, at.day, tzinfo=UTC)


def stamp(at: datetime) -> str:
    """For messages: the date alone at midnight, else the second too."""
    return at.date().isoformat() if at == midnight(at) else f"{at.date().isoformat()}T{at:%H:%M:%S}Z"
