"""A JSON Lines log of cost requests, priced line by line in flat memory."""

import io
import zlib
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import IO, Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from catalog.pricing.errors import BadInput
from catalog.pricing.money import plain
from catalog.pricing.snapshot import Snapshot
from catalog.usage.answer import Cost
from catalog.usage.calculator import cost_of
from catalog.usage.request import MAX_BYTES, TOO_DEEP, decode_request

_encode_lines = msgspec.json.Encoder(decimal_format=plain).encode_lines


class BadLine(Struct, tag="error", tag_field="status"):
    line: int
    error: str
    labels: dict[str, Any] | UnsetType = UNSET


Record = Cost | BadLine


def records(snapshot: Snapshot, log: IO[bytes], currency: str | None = None) -> Iterator[Record]:
    """One record for each line that is not blank, in order. `currency` replaces the lines' own."""
    # A byte that is not UTF-8 spoils only its own line.
    read = io.TextIOWrapper(log, encoding="utf-8-sig", errors="surrogateescape").readline
    for number in count(1):
        request = None
        try:
            if len(text := read(MAX_BYTES + 1)) > MAX_BYTES:
                rest = text
                while rest and not rest.endswith("\n"):
                    rest = read(2**16)
            elif not text:
                return
            elif text.isspace():
                continue
            request = decode_request(text, strict=False)
            if currency:
                request.currency = currency
            yield cost_of(snapshot, request, number)
        except BadInput as error:
            if number == 1 and "\0" in text[:4]:  # every further line would be as unreadable
                yield BadLine(1, "the file is UTF-16 or binary, not UTF-8: save it as UTF-8")
                return
            yield BadLine(number, str(error), request.labels if request and request.labels else UNSET)
        except RecursionError:
            yield BadLine(number, TOO_DEEP)
        except (OSError, EOFError, zlib.error) as error:
            yield BadLine(number, f"the file cannot be read from here on: {error}")
            return


def as_json_lines(found: Iterable[Record], together: int = 64) -> Iterator[bytes]:
    """In parts of so many records. The default stays within the processor's cache."""
    remaining = iter(found)
    while part := _encode_lines(islice(remaining, together)):
        yield part
