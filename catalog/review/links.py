"""The pages' addresses. Names go in the query, since a model's id may hold slashes, dots or anything else."""

import re
from urllib.parse import urlencode

from catalog.pricing.feed import EntryKey
from catalog.pricing.snapshot import Snapshot

_WEB = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)


def url(path: str, **query: object) -> str:
    """Empty values are left out."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, safe='/,')}" if given else path


def entry_url(key: EntryKey, path: str = "/model") -> str:
    host, model, upstream = key
    return url(path, host=host, model=model, upstream=upstream)


def price_page(snapshot: Snapshot, key: EntryKey) -> str:
    """Where the host states its prices. The address comes from a feed, so only a web address becomes a link."""
    entry = snapshot.entries.get(key)
    return entry.state.info.url if entry and _WEB.fullmatch(entry.state.info.url) else ""
