"""Finds sources through the entry-point group `catalog.sources`, so that installing a package adds one."""

import os
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import Source


@cache
def installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="catalog.sources")}


def load(name: str) -> Source:
    source: Source = installed()[name].load()
    return source


def release(name: str) -> str:
    """The version of the package that provides a source."""
    package = installed()[name].dist
    return package.version if package else ""


def known(names: Iterable[str]) -> list[str]:
    asked = [name.lower() for name in names]
    for name in asked:
        if name not in installed():
            raise BadInput(f"{name!r} is not a source: choose from {', '.join(sorted(installed()))}")
    return sorted(set(asked))


def enabled(chosen: Iterable[str]) -> list[str]:
    """The chosen sources, or by default all that have the key they need."""
    return known(chosen) or [name for name in sorted(installed()) if not _lacks_key(name)]


def url(name: str, source: Source) -> str:
    return os.environ.get(f"CATALOG_{name.upper().replace('-', '_')}_URL") or source.url


def key(source: Source) -> str:
    return os.environ.get(source.key_env, "").strip() if source.key_env else ""


def is_community(name: str) -> bool:
    source = _if_loadable(name)
    return source is not None and source.community


def _lacks_key(name: str) -> bool:
    source = _if_loadable(name)
    return source is not None and bool(source.key_env) and not key(source)


def _if_loadable(name: str) -> Source | None:
    try:
        return load(name)
    except Exception:
        return None  # a broken plug-in stays enabled, so that its sync fails in plain sight
