"""Builders that many tests share."""

import os
import socket
import time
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    """The first true result of `check`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"{check} never held"
        time.sleep(0.05)
    return result


def missing(what):
    """A program that a developer may lack, but CI may not."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must have it")
    pytest.skip(f"{what} is not installed")
