"""One proposal: all its evidence, one decision, and on to the next."""

from litestar import Response, get, post
from msgspec.structs import replace
from sqlalchemy import Connection

from catalog.api.common import Call, Id, caller, service_of
from catalog.curation.compare import describe
from catalog.curation.review import Outcome
from catalog.pricing.price import Price
from catalog.pricing.timeline import entry_name
from catalog.pricing.times import utcnow
from catalog.records import OPEN, Candidate, Dossier, Proposal
from catalog.review import safety
from catalog.review.difference import Difference
from catalog.review.editor import Editor
from catalog.review.forms import form_of, query_of
from catalog.review.links import entry_url, price_page
from catalog.review.page import REFUSALS, redirect, render
from catalog.review.selection import Selection
from catalog.review.words import when
from catalog.store import activity, dossiers, proposals
from catalog.store.proposals import Item


@get("/proposals/{id:int}", sync_to_thread=True)
def proposal(request: Call, id: Id) -> Response[str]:
    return _show(request, id)


@post("/proposals/{id:int}", status_code=200, sync_to_thread=True)
def more_rows(request: Call, id: Id) -> Response[str]:
    """Decides nothing: the form comes back with room for more rates."""
    return _show(request, id)


@post("/proposals/{id:int}/approve", sync_to_thread=True)
def approve(request: Call, id: Id) -> Response[str]:
    form, service = form_of(request), service_of(request)
    with service.database.read() as connection:
        item = proposals.item(connection, id)
    try:
        editor = Editor.typed(form)
        price = editor.price() if editor.differs_from(_offered(item.proposal.candidate, form["source"])) else None
        with service.reviewing(caller(request)) as review:
            outcome = review.approve(id, form["note"], form.valid_from, price, form["source"])
    except REFUSALS as error:
        return _show(request, id, error)
    assert outcome.version is not None
    version = outcome.version
    done = (
        f"Approved {entry_name(*item.key)}{', as corrected,' if version.by_hand else ''} "
        f"from {when(form.valid_from or version.valid_from)}: {describe(item.approved, version.price)}."
    )
    return _advance(request, item, done, f"{entry_url(item.key)}#history", "History")


@post("/proposals/{id:int}/reject", sync_to_thread=True)
def reject(request: Call, id: Id) -> Response[str]:
    service = service_of(request)
    with service.database.read() as connection:
        item = proposals.item(connection, id)
    try:
        with service.reviewing(caller(request)) as review:
            outcome = review.reject(id, form_of(request)["note"])
    except REFUSALS as error:
        return _show(request, id, error)
    done = f"Rejected the proposal for {entry_name(*item.key)}."
    if other := _successor(outcome.dossier, item.proposal):
        return _advance(request, item, f"{done} Another quote is proposed now.", f"/proposals/{other.id}", "See it")
    return _advance(request, item, done, f"/proposals/{id}", "Reopen")


@post("/proposals/{id:int}/reopen", sync_to_thread=True)
def reopen(request: Call, id: Id) -> Response[str]:
    try:
        with service_of(request).reviewing(caller(request)) as review:
            outcome = review.reopen(id)
    except REFUSALS as error:
        return _show(request, id, error)
    return _reopened(request, outcome)


def _reopened(request: Call, outcome: Outcome) -> Response[str]:
    key, opened = outcome.dossier.key, outcome.dossier.open
    if opened:
        return redirect(request, f"/proposals/{opened[0].id}", f"Reopened the proposal for {entry_name(*key)}.")
    return redirect(request, entry_url(key), "Reopened. The step is a small one, so it was followed at once.")


def _advance(request: Call, item: Item, done: str, link: str, label: str) -> Response[str]:
    """Back to the list that the decision came from, or else on to the next proposal."""
    to = safety.own_address(form_of(request)["back"], "")
    if not to:
        with service_of(request).database.read() as connection:
            to = _next_address(connection, _selection(request, item.proposal), item.proposal.id)
    return redirect(request, to, done, link, label)


def _next_address(connection: Connection, selection: Selection, number: int) -> str:
    following = proposals.following(connection, selection.filter, number)
    return selection.url(f"/proposals/{following}") if following else selection.url()


def _show(request: Call, number: int, error: Exception | None = None) -> Response[str]:
    service, form = service_of(request), form_of(request)
    snapshot, source = service.refresh(), form["source"] or query_of(request)["source"]
    with service.database.read() as connection:
        item = asked = proposals.item(connection, number)
        dossier = dossiers.dossier(connection, item.key)
        assert dossier is not None
        if asked.proposal.status == "superseded" and (fresh := _successor(dossier, asked.proposal)):
            item = proposals.item(connection, fresh.id)
        selection = _selection(request, item.proposal)
        is_open = item.proposal.status in OPEN
        skip = (
            _next_address(connection, selection, item.proposal.id) if selection.tab != "rejected" else selection.url()
        )
        left = proposals.count(connection, selection.filter)
        events = activity.recent(connection, 5, syncs=False)

    candidate, editor = item.proposal.candidate, Editor.typed(form)
    is_edited = editor.differs_from(_offered(asked.proposal.candidate, source)) or "more" in form
    if item is not asked or not is_open or source not in {claim.source for claim in candidate.evidence}:
        source = ""
    offered = _offered(candidate, source)
    return render(
        request,
        "proposal.html",
        # An outdated proposal is no error: the page says what has changed.
        status=409 if error else 200,
        error=error if item is asked else None,
        outdated=None if item is asked else asked.proposal,
        since_then=describe(asked.proposal.candidate.price, candidate.price, most=4),
        item=item,
        is_open=is_open,
        source=source,
        difference=Difference.of(item.approved, offered, candidate.evidence),
        editor=editor if is_edited else Editor.of(offered),
        is_edited=is_edited,
        state=dossier.state,
        others=[other for other in dossier.open if other.id != item.proposal.id],
        price_page=price_page(snapshot, item.key),
        selection=selection,
        skip=skip,
        left=left,
        events=events,
        now=utcnow(),
    )


def _selection(request: Call, proposal: Proposal) -> Selection:
    selection = Selection.read(query_of(request))
    return replace(selection, status="drift") if proposal.status == "drift" else selection


def _offered(candidate: Candidate, source: str) -> Price:
    return next((claim.price for claim in candidate.evidence if claim.source == source), candidate.price)


def _successor(dossier: Dossier, closed: Proposal) -> Proposal | None:
    """What is open in its place: for now, or for the same announced date."""
    now = utcnow()
    return next((other for other in dossier.open if other.candidate.slot(now) == closed.candidate.slot(now)), None)


HANDLERS = [proposal, more_rows, approve, reject, reopen]
