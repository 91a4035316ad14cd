"""The queue, and everything that a reviewer can change."""

from typing import Annotated

from litestar import get, post
from litestar.params import FromPath, JSONBody
from msgspec import Meta, Struct
from msgspec.structs import replace

from catalog.api.common import MAX_ID, Call, Cursor, Id, Limit, Text, caller, optional_moment, position, service_of
from catalog.curation.review import MAX_NOTE, Outcome
from catalog.pricing.errors import BadInput
from catalog.records import Conflict
from catalog.store import proposals
from catalog.views import Page, ProposalView, Rates, Short, VersionView, proposal_view, typed_price, version_view

MAX_BULK = 100_000


class Noted(Struct, forbid_unknown_fields=True, kw_only=True):
    note: Annotated[str, Meta(max_length=MAX_NOTE)] | None = None


class Dated(Noted, kw_only=True):
    valid_from: Short | None = None


class Approval(Dated, kw_only=True):
    """`source` approves that source's quote instead. `rates` corrects the price, and stands for all of it."""

    source: Short | None = None
    currency: Short | None = None
    rates: Rates | None = None


class BulkApproval(Dated, kw_only=True):
    ids: Annotated[list[Annotated[int, Meta(ge=1, le=MAX_ID)]], Meta(min_length=1, max_length=MAX_BULK)]


class HandPrice(Dated, kw_only=True):
    currency: Short = "USD"
    rates: Rates


class HandAlias(Dated, kw_only=True):
    target: Short | None  # null ends the alias


class Skipped(Struct):
    id: int
    reason: str


class BulkResult(Struct):
    revision: int
    approved: list[int]
    skipped: list[Skipped]


class Done(Struct):
    revision: int


@get("/v1/proposals", sync_to_thread=True)
def queue(
    request: Call,
    status: Text = None,
    host: Text = None,
    model: Text = None,
    upstream: Text = None,
    kind: Text = None,
    grade: Text = None,
    q: Text = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[ProposalView]:
    """Proposals by id, so that deciding one page skips nothing on the next. `status` is `pending` by default."""
    wanted = proposals.Filter.typed(
        status=status, host=host, model=model, upstream=upstream, kind=kind, grade=grade, search=q
    )
    with service_of(request).database.read() as connection:
        ids = proposals.ids_of(connection, replace(wanted, after=position(cursor)), limit + 1)
        items = [proposal_view(item) for item in proposals.items(connection, ids[:limit])]
        return Page(items, proposals.count(connection, wanted), str(ids[limit - 1]) if len(ids) > limit else None)


@get("/v1/proposals/{id:int}", sync_to_thread=True)
def proposal(request: Call, id: Id) -> ProposalView:
    return _proposal(request, id)


@post("/v1/proposals/{id:int}/approve", status_code=200, sync_to_thread=True)
def approve(request: Call, id: Id, data: JSONBody[Approval | None] = None) -> VersionView:
    """Answers 409 if the proposal is no longer open, so what is approved is exactly what was shown."""
    data = data or Approval()
    if data.currency and not data.rates:
        raise BadInput("`currency` goes with corrected `rates`.")
    price = typed_price(data.currency or _proposal(request, id).currency, data.rates) if data.rates else None
    with service_of(request).reviewing(caller(request)) as review:
        return _version(review.approve(id, data.note or "", optional_moment(data.valid_from), price, data.source or ""))


@post("/v1/proposals/approve", status_code=200, sync_to_thread=True)
def approve_many(request: Call, data: JSONBody[BulkApproval]) -> BulkResult:
    """One transaction. Proposals that are closed or must be approved alone are skipped; if all are, it answers 409."""
    with service_of(request).reviewing(caller(request)) as review:
        outcome = review.approve_many(data.ids, data.note or "", optional_moment(data.valid_from))
    skipped = [Skipped(number, reason) for number, reason in sorted(outcome.skipped.items())]
    if not outcome.decided:
        raise Conflict(f"Nothing was approved. {' '.join(one.reason for one in skipped[:5])}")
    return BulkResult(outcome.revision, outcome.decided, skipped)


@post("/v1/proposals/{id:int}/reject", status_code=200, sync_to_thread=True)
def reject(request: Call, id: Id, data: JSONBody[Noted | None] = None) -> ProposalView:
    """The refused quotes are not proposed again."""
    with service_of(request).reviewing(caller(request)) as review:
        review.reject(id, (data and data.note) or "")
    return _proposal(request, id)


@post("/v1/proposals/{id:int}/reopen", status_code=200, sync_to_thread=True)
def reopen(request: Call, id: Id) -> Page[ProposalView]:
    """Forgets a rejection, and answers with what is open for that entry now."""
    with service_of(request).reviewing(caller(request)) as review:
        opened = review.reopen(id).dossier.open
    return Page([_proposal(request, one.id) for one in opened], len(opened))


@post("/v1/prices/{host:str}/{model:path}", sync_to_thread=True)
def set_price(
    request: Call, host: FromPath[str], model: FromPath[str], data: JSONBody[HandPrice], upstream: Text = None
) -> VersionView:
    """A whole price by hand, from now or from any date. No source's news changes it without a reviewer."""
    key, price = (host, model[1:], upstream or ""), typed_price(data.currency, data.rates)
    with service_of(request).reviewing(caller(request)) as review:
        return _version(review.set_price(key, price, optional_moment(data.valid_from), data.note or ""))


@post("/v1/versions/{id:int}/withdraw", status_code=200, sync_to_thread=True)
def withdraw(request: Call, id: Id, data: JSONBody[Noted | None] = None) -> VersionView:
    """Only a version that has not started can be withdrawn."""
    with service_of(request).reviewing(caller(request)) as review:
        return _version(review.withdraw(id, (data and data.note) or ""))


@post("/v1/versions/{id:int}/revert", sync_to_thread=True)
def revert(request: Call, id: Id, data: JSONBody[Dated | None] = None) -> VersionView:
    """Adds a version with this one's price. By default it replaces the current version from that one's start."""
    data = data or Dated()
    with service_of(request).reviewing(caller(request)) as review:
        return _version(review.revert(id, data.note or "", optional_moment(data.valid_from)))


@post("/v1/aliases/{host:str}/{name:path}", sync_to_thread=True)
def set_alias(request: Call, host: FromPath[str], name: FromPath[str], data: JSONBody[HandAlias]) -> Done:
    """Makes `name` mean the model `target` at this host, from now or from any date."""
    with service_of(request).reviewing(caller(request)) as review:
        return Done(review.set_alias(host, name[1:], data.target, optional_moment(data.valid_from), data.note or ""))


def _proposal(request: Call, number: int) -> ProposalView:
    with service_of(request).database.read() as connection:
        return proposal_view(proposals.item(connection, number))


def _version(outcome: Outcome) -> VersionView:
    assert outcome.version is not None
    return version_view(outcome.dossier.key, outcome.version, outcome.dossier.timeline)


HANDLERS = [queue, proposal, approve, approve_many, reject, reopen, set_price, withdraw, revert, set_alias]
