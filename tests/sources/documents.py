"""Small documents in each source's format, and shortcuts for reading the result."""

import json
from importlib import import_module

NAMES = "models-dev litellm openrouter openrouter-endpoints requesty cortecs eurouter xai ecb".split()  # noqa: SIM905
JSON_NAMES = NAMES[:-1]


def source(name):
    return import_module(f"sources.{name.replace('-', '_')}").source


def parse(name, document):
    return source(name).parse(document if isinstance(document, bytes) else json.dumps(document).encode())


def only(feed):
    assert feed.skipped == []
    [quote] = feed.quotes
    return quote


def prices(feed):
    return {"/".join(filter(None, quote.key)): quote.price for quote in feed.quotes}


def skipped(feed):
    return [(row.host, row.model) for row in feed.skipped]


def ecb_xml(days):
    cubes = "".join(
        f"<Cube time='{day}'>"
        + "".join(f"<Cube currency='{code}' rate='{rate}'/>" for code, rate in rates.items())
        + "</Cube>"
        for day, rates in days.items()
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?><gesmes:Envelope xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01" '
        f'xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref"><Cube>{cubes}</Cube></gesmes:Envelope>'
    ).encode()
