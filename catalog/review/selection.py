"""The part of the queue that an address names, and what it counts."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import asdict

from catalog.pricing.errors import BadInput
from catalog.records import GRADES
from catalog.review.forms import Form
from catalog.review.links import url
from catalog.store.proposals import Filter, Tally

TABS = {"pending": "To review", "drift": "Drift", "rejected": "Rejected"}
MAX_TEXT = 300


class Selection(Struct, frozen=True):
    status: str = ""
    host: str = ""
    kind: str = ""
    grade: str = ""
    q: str = ""

    @classmethod
    def read(cls, query: Form) -> "Selection":
        selection = cls(q=query["q"], **{name: query[name].lower() for name in ("status", "host", "kind", "grade")})
        if selection.tab not in TABS:
            raise BadInput(f"{selection.status[:40]!r} is not a part of the queue: choose from {', '.join(TABS)}")
        if max(map(len, asdict(selection).values())) > MAX_TEXT:
            raise BadInput(f"A search or a filter is at most {MAX_TEXT} characters.")
        return selection

    @property
    def tab(self) -> str:
        return self.status or "pending"

    @property
    def filter(self) -> Filter:
        return Filter.typed(status=self.status, host=self.host, kind=self.kind, grade=self.grade, search=self.q)

    @property
    def is_narrowed(self) -> bool:
        return any((self.host, self.kind, self.grade, self.q))

    def url(self, path: str = "/queue", **changes: object) -> str:
        return url(path, **(asdict(self) | changes))


class Counts(Struct):
    """Of some proposals. With `newest`, they can be named again without those that arrive later."""

    total: int
    newest: int
    kinds: Counter[str]
    grades: Counter[str]
    hosts: Counter[str]

    @classmethod
    def of(cls, tallies: Iterable[Tally]) -> "Counts":
        counts = cls(0, 0, Counter(), Counter(dict.fromkeys(GRADES, 0)), Counter())
        for tally in tallies:
            counts.total += tally.count
            counts.newest = max(counts.newest, tally.newest)
            counts.kinds[tally.kind] += tally.count
            counts.grades[tally.grade] += tally.count
            counts.hosts[tally.host] += tally.count
        return counts


def matching(tallies: list[Tally], wanted: Filter) -> Counts:
    """Narrows by host, kind and grade in memory, so that one query gives all of a page's counts."""
    return Counts.of(
        tally
        for tally in tallies
        if (not wanted.hosts or tally.host in wanted.hosts)
        and (not wanted.kind or tally.kind == wanted.kind)
        and (not wanted.grades or tally.grade in wanted.grades)
        and not (wanted.bulk_only and tally.alone)
    )
