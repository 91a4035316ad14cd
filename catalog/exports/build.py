"""The one export function that the API and the CLI share."""

from datetime import datetime

from catalog.exports import MEDIA_TYPES, genai_prices, litellm, table
from catalog.exports.result import Export
from catalog.pricing.errors import BadInput
from catalog.pricing.snapshot import Snapshot


def check_options(name: str, passthrough: bool) -> None:
    if name not in MEDIA_TYPES:
        raise BadInput(f"{name[:40]!r} is not an export format: choose {', '.join(MEDIA_TYPES)}")
    if passthrough and name != "litellm":
        raise BadInput("passthrough is for the litellm format only: leave it out")


def export(
    name: str, snapshot: Snapshot, now: datetime, stored: litellm.Stored | None = None, passthrough: bool = False
) -> Export:
    """`stored` is LiteLLM's last document. Raises `NoPrice` where the result would erase a client's prices."""
    check_options(name, passthrough)
    if name == "litellm":
        return litellm.export(snapshot, now, stored, passthrough)
    return genai_prices.export(snapshot, now) if name == "genai-prices" else table.export(snapshot, now)
