"""The first page: are the sources well, and what is waiting?"""

from collections import defaultdict

from litestar import Response, get
from msgspec.structs import replace

from catalog.api.common import Call, service_of
from catalog.pricing.hosts import MAKERS
from catalog.review.health import source_health
from catalog.review.page import render
from catalog.review.selection import Counts, Selection, matching
from catalog.review.sync_now import sync_of
from catalog.store import activity, demand, proposals, tokens
from catalog.store.proposals import Filter, Tally

TRUSTED = Selection(kind="new", grade="official,confirmed")
HOSTS_SHOWN = 12


@get("/", sync_to_thread=True)
def overview(request: Call) -> Response[str]:
    service = service_of(request)
    snapshot = service.refresh()
    with service.database.read() as connection:
        tallies = proposals.tallies(connection, Filter())
        hosts = _by_host(tallies)
        return render(
            request,
            "overview.html",
            sources=source_health(connection, service.settings),
            syncing=sync_of(request).running,
            is_empty=not any(entry.versions for entry in snapshot.entries.values()),
            trusted=matching(tallies, replace(TRUSTED.filter, bulk_only=True)),
            trusted_selection=TRUSTED,
            counts=Counts.of(tallies),
            hosts=hosts[:HOSTS_SHOWN],
            other_hosts=[(host, counts.total) for host, counts in sorted(hosts[HOSTS_SHOWN:], key=lambda h: h[0])],
            drift=proposals.count(connection, Filter(statuses=("drift",))),
            unknown=demand.unknown(connection, 8),
            events=activity.recent(connection, 6, syncs=False),
            first_reviewer=tokens.FIRST_REVIEWER,
        )


def _by_host(tallies: list[Tally]) -> list[tuple[str, Counts]]:
    """Makers whose served prices are in doubt, then other such hosts, then makers; the busiest first."""
    groups = defaultdict(list)
    for tally in tallies:
        groups[tally.host].append(tally)
    hosts = [(host, Counts.of(group)) for host, group in groups.items()]
    return sorted(hosts, key=lambda h: (not h[1].kinds["change"], h[0] not in MAKERS, -h[1].total, h[0]))


HANDLERS = [overview]
