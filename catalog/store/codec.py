"""Records to and from the JSON text of their columns."""

from functools import lru_cache

from msgspec import json

from catalog.pricing.feed import Quote
from catalog.pricing.price import Price
from catalog.pricing.timeline import State
from catalog.records import Candidate, Provenance, Report, Withdrawal

_encode = json.Encoder().encode


def text(record: object) -> str:
    return _encode(record).decode()


# Many entries have the same price; sharing one object shares its compiled cards too.
price = lru_cache(maxsize=20_000)(json.Decoder(Price).decode)
quote = json.Decoder(Quote).decode
state = json.Decoder(State).decode
provenance = json.Decoder(Provenance).decode
withdrawal = json.Decoder(Withdrawal).decode
candidate = json.Decoder(Candidate).decode
report = json.Decoder(Report).decode
