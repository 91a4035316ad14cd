"""Builders that many tests share."""

import os
from decimal import Decimal
from pathlib import Path

import pytest

from catalog.pricing.price import Price, Rate

ROOT = Path(__file__).parent.parent
# Real captures and recorded responses are not part of the repository.
SHARED = Path(os.environ.get("CATALOG_TEST_DATA", ROOT.parent / "shared"))
FEEDS = SHARED / "feeds"
needs_captures = pytest.mark.skipif(not FEEDS.is_dir(), reason=f"no real captures in {SHARED}")


def rates(*, context_from=0, service="standard", window="", region="", variant="", **amounts):
    conditions = (context_from, service, window, region, variant)
    return [Rate(meter, Decimal(str(amount)), *conditions) for meter, amount in amounts.items()]


def price(*more, currency="USD", **amounts):
    """`price(rates(service="batch", input=1), input=2, output=10)`"""
    return Price.of(currency, [*rates(**amounts), *(rate for group in more for rate in group)])
