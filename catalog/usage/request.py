"""The question: the body of `POST /v1/cost`, and one line of a log."""

from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from catalog.pricing.errors import BadInput
from catalog.usage.counts import Name

MAX_BYTES = 32 * 2**20  # a response can hold images
TOO_DEEP = "the JSON is nested too deeply: up to 500 levels are always read"
_Text = Annotated[str, Meta(max_length=1000)]
Labels = Annotated[dict[_Text, _Text | int | float | bool | None], Meta(max_length=100)]


class CostRequest(Struct, gc=False):
    """Give exactly one of `response`, `stream` and `usage`."""

    host: Name = None
    response: dict[str, Any] | None = None  # the provider's whole response
    at: _Text | int | float | None = None  # a date or time, or Unix seconds
    model: Name = None
    upstream: Name = None
    service: Name = None
    region: Name = None
    currency: Name = None
    revision: int | None = None
    dialect: Name = None
    variant: Name = None  # a search's size, an image's resolution
    stream: str | list[dict[str, Any]] | None = None  # the event stream's text, or its events
    usage: dict[str, Any] | None = None  # plain counts, by meter
    labels: Labels | None = None


class _Strict(CostRequest, forbid_unknown_fields=True):
    pass


# A provider's charge is a JSON number, and must not pass through a float.
_decode_strictly = msgspec.json.Decoder(_Strict, float_hook=Decimal).decode
_decode = msgspec.json.Decoder(CostRequest, float_hook=Decimal).decode


def decode_request(data: bytes | str, *, strict: bool = True) -> CostRequest:
    """Strictness refuses unknown fields, which are typing errors in a request but common in a log."""
    if len(data) > MAX_BYTES:
        raise BadInput(f"the record is larger than {MAX_BYTES // 2**20} MiB: leave out the response's content")
    try:
        return _decode_strictly(data) if strict else _decode(data)
    except msgspec.ValidationError as error:
        raise BadInput(f"not a cost request: {str(error)[:200]}") from None
    except UnicodeError:
        raise BadInput("the text is not UTF-8: save it as UTF-8") from None
    except (msgspec.DecodeError, ArithmeticError) as error:
        raise BadInput(f"not a JSON object in UTF-8: {str(error)[:200]}") from None
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
