"""The whole served catalog at one revision, in memory and never changed. It finds the version for a name."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import TypeVar

import msgspec
from msgspec import Struct

from catalog.pricing.errors import BadInput, NoPrice
from catalog.pricing.exchange import ExchangeDay, ExchangeRates, Fx
from catalog.pricing.feed import EntryKey
from catalog.pricing.money import to_json
from catalog.pricing.timeline import Alias, Entry, Version, alias_at, entry_name
from catalog.pricing.times import stamp, utcnow

FORMAT = 1
MAX_ALIAS_STEPS = 8
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Update(Struct):
    """What was added since some revision. From revision 0 it is the whole catalog, and the download format."""

    revisions: list[datetime] = []  # when each was made
    entries: list[Entry] = []  # each one whole
    aliases: list[Alias] = []
    exchange_days: list[ExchangeDay] = []
    format: int = FORMAT


class Snapshot:
    def __init__(self, update: Update | None = None, base: "Snapshot | None" = None) -> None:
        update = update or Update()
        self.revisions: list[datetime] = (base.revisions if base else []) + update.revisions
        self.revision = len(self.revisions)
        self.entries: dict[EntryKey, Entry] = (base.entries if base else {}) | {e.key: e for e in update.entries}
        self.aliases: dict[tuple[str, str], tuple[Alias, ...]] = dict(base.aliases) if base else {}
        for alias in update.aliases:
            self.aliases[alias.host, alias.name] = (*self.aliases.get((alias.host, alias.name), ()), alias)
        self.exchange: ExchangeRates = base.exchange if base else ExchangeRates()
        if update.exchange_days:
            self.exchange = ExchangeRates(self.exchange.days + update.exchange_days)

    @property
    def stamp(self) -> tuple[int, datetime | None]:
        """Equal only for equal snapshots, even where a restored database has used a revision's number again."""
        return (self.revision, self.revisions[-1] if self.revisions else None)

    def encode(self) -> bytes:
        aliases = list(chain.from_iterable(self.aliases.values()))
        return to_json(Update(self.revisions, list(self.entries.values()), aliases, self.exchange.days))

    @classmethod
    def decode(cls, data: bytes) -> "Snapshot":
        try:
            update = msgspec.json.decode(data, type=Update)
        except msgspec.DecodeError as error:
            raise BadInput(f"not a catalog snapshot: {error}") from None
        if update.format != FORMAT:
            raise BadInput(f"the snapshot has format {update.format}, and this release reads {FORMAT}: upgrade it")
        return cls(update)

    def find(
        self, host: str, model: str, at: datetime, upstream: str = "", revision: int | None = None
    ) -> tuple[Entry, Version]:
        """The approved version that a name meant at a time, or `NoPrice` with the reason."""
        entry = self.entries.get((host, model, upstream))
        if entry is None or revision is not None or (host, model) in self.aliases:
            entry = self.resolve(host, model, at, upstream, revision)
        version = (entry.timeline if revision is None else entry.timeline_at(revision)).at(at)
        if version is None:
            raise _no_version(entry, revision)
        return entry, version

    def resolve(self, host: str, model: str, at: datetime, upstream: str = "", revision: int | None = None) -> Entry:
        """The entry behind a name: through an alias, or in another letter case where only one name fits."""
        if revision is not None:
            self.check_revision(revision)
        host = host.lower()
        if entry := self._named(host, model, at, upstream, revision):
            return entry
        folded = (host, model.lower())
        spellings = [e.key for e in self._by_spelling.get(folded, ()) if e.upstream.lower() == upstream.lower()]
        spellings += [(host, alias.name, upstream) for alias in self._aliases_by_spelling.get(folded, ())]
        fits = {e.key: e for _, name, tag in set(spellings) if (e := self._named(host, name, at, tag, revision))}
        if len(fits) == 1:
            return next(iter(fits.values()))
        if fits:
            names = tuple(sorted(name for _, name, _ in fits))
            raise NoPrice("ambiguous", f"{host} has several models spelled like {model!r}: use the exact one.", names)
        history = self.aliases.get((host, model), ())
        if later := [
            a.valid_from
            for a in history
            if a.valid_from > at and a.target and (revision is None or a.revision <= revision)
        ]:
            start = stamp(min(later))
            raise NoPrice("not_yet", f"{host}/{model} is an alias only from {start}. A reviewer can date it earlier.")
        if not host:
            hosts = ", ".join(sorted({e.host for e in self.by_model.get(model, ())})[:10]) or "none that is known"
            raise NoPrice("ambiguous", f"A price depends on the host, so name one. Hosts of {model!r}: {hosts}.")
        raise NoPrice(
            "unknown",
            f"The catalog has no {entry_name(host, model, upstream)}. "
            "Check the exact id that is sent to the host, or have a reviewer set its price or add an alias.",
        )

    def meanings(self, host: str, name: str) -> tuple[list[Alias], list[Entry]]:
        """All that a name could resolve through or to: at any time or revision, in any letter case, upstreams too."""
        names, known = {name.lower()}, 0
        while len(names) > known:  # an alias may point to another
            known = len(names)
            aliases = [alias for other in names for alias in self._aliases_by_spelling.get((host, other), ())]
            names |= {alias.target.lower() for alias in aliases if alias.target}
        return aliases, [entry for other in names for entry in self._by_spelling.get((host, other), ())]

    def check_revision(self, revision: int) -> None:
        if not 0 <= revision <= self.revision:
            raise NoPrice("unknown_revision", f"There is no revision {revision}: the latest is {self.revision}.")

    def _named(self, host: str, model: str, at: datetime, upstream: str, revision: int | None) -> Entry | None:
        """An alias may point to another. A circle of them means nothing."""
        for _ in range(MAX_ALIAS_STEPS):
            entry = self.entries.get((host, model, upstream))
            if entry is not None and not entry.known_at(revision):
                entry = None
            history = self.aliases.get((host, model))
            alias = history and alias_at(history, at, revision)
            if not (alias and alias.target and (entry is None or alias.outranks_entry)):
                return entry
            model = alias.target
        return None

    def fx(self, source: str, target: str, at: datetime, revision: int | None = None) -> Fx | None:
        """None where there is nothing to convert."""
        if source == target:
            return None
        # A pinned revision pins today too, or its answer about a future date would one day become a refusal.
        today = self.revisions[revision - 1] if revision else utcnow()
        return self.exchange.between(source, target, at.date(), today.date(), revision)

    @cached_property
    def upstreams(self) -> dict[tuple[str, str], list[Entry]]:
        """By host and model."""
        return _grouped((e for e in self.entries.values() if e.upstream), lambda e: (e.host, e.model))

    @cached_property
    def by_host(self) -> dict[str, list[Entry]]:
        return _grouped(self.entries.values(), lambda e: e.host)

    @cached_property
    def by_model(self) -> dict[str, list[Entry]]:
        return _grouped(self.entries.values(), lambda e: e.model)

    @cached_property
    def by_link(self) -> dict[str, list[Entry]]:
        """Listed entries of one model at all hosts."""
        return _grouped((e for e in self.entries.values() if not e.upstream), lambda e: e.state.link)

    @cached_property
    def approved(self) -> list[Entry]:
        """Entries with a price at some date, in the order of their keys."""
        return [entry for _, entry in sorted(self.entries.items()) if any(not v.withdrawn for v in entry.versions)]

    @cached_property
    def _by_spelling(self) -> dict[tuple[str, str], list[Entry]]:
        """By host and the model in lower case, upstreams included."""
        return _grouped(self.entries.values(), lambda e: (e.host, e.model.lower()))

    @cached_property
    def _aliases_by_spelling(self) -> dict[tuple[str, str], list[Alias]]:
        return _grouped(chain.from_iterable(self.aliases.values()), lambda alias: (alias.host, alias.name.lower()))


def _grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _no_version(entry: Entry, revision: int | None) -> NoPrice:
    name, state, starts = entry_name(*entry.key), entry.state_at(revision), entry.timeline_at(revision).starts
    if starts:
        return NoPrice(
            "not_yet",
            f"{name} has no price before {stamp(starts[0])}. Ask for a later date, or have a reviewer backdate it.",
        )
    if state.awaiting:
        return NoPrice(
            "awaiting_review",
            f"{name} is awaiting review. Reviewers find it with `catalog proposals --host {entry.host}`.",
        )
    if state.variable:
        return NoPrice(
            "variable_price", f"{name} has a variable price, which depends on the model that serves: ask for that one."
        )
    return NoPrice("unknown", f"{name} has no approved price and none is proposed. A reviewer can set one by hand.")
