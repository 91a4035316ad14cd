"""What a sync did."""

from collections import Counter

from msgspec import Struct

from catalog.options import plural
from catalog.store.sources import Outcome, SourceState


class Summary(Struct):
    sources: list[tuple[SourceState, Outcome]]
    counts: Counter[str]  # followed, approved, unlisted
    opened: dict[int, str]  # the proposals that it left open: new, change or drifting
    closed: set[int]
    cross_checks: list[str]
    newly_failing: list[str]

    @property
    def failed(self) -> list[SourceState]:
        return [state for state, outcome in self.sources if outcome == "failed"]

    @property
    def headline(self) -> str:
        counts = self.counts + Counter(self.opened.values())
        parts = (
            counts["new"] and f"{plural(counts['new'], 'new price')} queued",
            counts["change"] and f"{plural(counts['change'], 'change')} queued",
            *(counts[name] and f"{counts[name]:,} {name}" for name in ("followed", "drifting", "approved", "unlisted")),
        )
        return ", ".join(part for part in parts if part) or "no price changed"

    def then(self, later: "Summary") -> "Summary":
        """Two syncs of a replay as one."""
        return Summary(
            self.sources + later.sources,
            self.counts + later.counts,
            {number: kind for number, kind in self.opened.items() if number not in later.closed} | later.opened,
            self.closed | later.closed,
            self.cross_checks + later.cross_checks,
            self.newly_failing + later.newly_failing,
        )
