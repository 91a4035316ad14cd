"""The queue, and decisions on many of its proposals at once."""

from litestar import Response, get, post
from msgspec import Struct
from msgspec.structs import replace

from catalog.api.common import Call, caller, service_of
from catalog.curation.review import BulkOutcome
from catalog.options import plural
from catalog.pricing.errors import BadInput
from catalog.pricing.snapshot import Snapshot
from catalog.pricing.timeline import CrossCheck
from catalog.pricing.times import utcnow
from catalog.records import Conflict
from catalog.review import paging, safety
from catalog.review.difference import Brief, Difference
from catalog.review.forms import Form, form_of, identifier, query_of
from catalog.review.links import price_page
from catalog.review.page import REFUSALS, redirect, render
from catalog.review.selection import TABS, Selection, matching
from catalog.store import proposals
from catalog.store.proposals import Filter, Item

RATES_IN_A_ROW = 4


class Row(Struct):
    item: Item
    difference: Difference
    brief: Brief
    price_page: str
    cross_check: CrossCheck | None


@get("/queue", sync_to_thread=True)
def queue(request: Call) -> Response[str]:
    return _show(request)


@post("/queue", sync_to_thread=True)
def decide_many(request: Call) -> Response[str]:
    """Covers the rows that were ticked, or else what the filter counted when the page was drawn."""
    form, query, service = form_of(request), query_of(request), service_of(request)
    selection = Selection.read(query)
    try:
        if form["action"] not in ("approve", "reject"):
            raise BadInput("Choose Approve or Reject.")
        approving = form["action"] == "approve"
        if "up_to" in form:
            wanted = replace(selection.filter, up_to=form.number("up_to"), bulk_only=approving)
            with service.database.read() as connection:
                numbers, stated = proposals.ids_of(connection, wanted), form.number(f"to_{form['action']}")
        else:
            numbers = sorted({identifier(text) for text in form.every("id")})
            stated = len(numbers)
        if not stated:
            raise BadInput("Tick at least one proposal first.")
        if len(numbers) > stated:
            raise Conflict(f"That would cover {len(numbers):,} proposals, not {stated:,}, so nothing was decided.")
        with service.reviewing(caller(request)) as review:
            if approving:
                outcome = review.approve_many(numbers, form["note"], form.valid_from)
            else:
                outcome = review.reject_many(numbers, form["note"])
        if not outcome.decided:
            raise Conflict(f"Nothing was decided. {_left_out(outcome, stated)}")
    except REFUSALS as error:
        return _show(request, error)
    done = f"{'Approved' if approving else 'Rejected'} {plural(len(outcome.decided), 'proposal')}"
    if len(outcome.decided) < stated:
        done = f"{done} of {stated:,}. {_left_out(outcome, stated)}"
    back = safety.own_address(form["back"], selection.url(page=query.number("page")))
    link = ("/catalog", "See the catalog") if approving else ("/queue?status=rejected", "See the rejected")
    return redirect(request, back, f"{done.rstrip('.')}.", *link)


def _left_out(outcome: BulkOutcome, stated: int) -> str:
    reasons = [reason for _, reason in sorted(outcome.skipped.items())]
    gone = stated - len(outcome.decided) - len(reasons)
    parts = reasons[:3]
    if len(reasons) > 3:
        parts.append(f"{len(reasons) - 3:,} more were skipped for such reasons.")
    if gone:
        parts.append(f"{plural(gone, 'was', 'were')} decided or replaced after the page was drawn.")
    return " ".join(parts)


def _show(request: Call, error: Exception | None = None) -> Response[str]:
    query, service = query_of(request), service_of(request)
    selection, snapshot = Selection.read(query), service.refresh()
    wanted = selection.filter
    with service.database.read() as connection:
        tallies = proposals.tallies(connection, replace(wanted, hosts=(), kind=None, grades=()))
        counts = matching(tallies, wanted)
        page = paging.Paging.of(query.number("page"), counts.total)
        items = proposals.page(connection, replace(wanted, up_to=counts.newest), paging.SIZE, page.start)
        tabs = [(tab, label, proposals.count(connection, Filter.typed(status=tab))) for tab, label in TABS.items()]
    return render(
        request,
        "queue.html",
        error=error,
        selection=selection,
        wanted=wanted,
        tabs=tabs,
        counts=counts,
        approvable=matching(tallies, replace(wanted, bulk_only=True)),
        # Each filter counts as if it were not set, to show what choosing otherwise would give.
        kinds=matching(tallies, replace(wanted, kind=None)).kinds,
        grades=matching(tallies, replace(wanted, grades=())).grades,
        hosts=sorted(matching(tallies, replace(wanted, hosts=())).hosts.items()),
        page=page,
        rows=[_row(item, snapshot) for item in items],
        ticked=_ticked(query, form_of(request), items),
        now=utcnow(),
    )


def _row(item: Item, snapshot: Snapshot) -> Row:
    candidate, entry = item.proposal.candidate, snapshot.entries.get(item.key)
    difference = Difference.of(item.approved, candidate.price, candidate.evidence)
    cross_check = entry.state.cross_check if entry else None
    return Row(item, difference, difference.brief(RATES_IN_A_ROW), price_page(snapshot, item.key), cross_check)


def _ticked(query: Form, form: Form, items: list[Item]) -> set[int]:
    sent = set(form.every("id"))
    return {item.proposal.id for item in items if query["tick"] or str(item.proposal.id) in sent}


HANDLERS = [queue, decide_many]
