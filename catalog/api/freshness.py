"""Freshness, for CI and for monitors."""

from typing import Annotated

from litestar import get, post
from litestar.openapi import ResponseSpec
from litestar.params import JSONBody, QueryParameter

from catalog.api.common import Call, Json, service_of
from catalog.freshness.check import check
from catalog.freshness.report import MAX_MODELS, Freshness, Question

_STALE = {
    503: ResponseSpec(
        Freshness, description="Stale; or a problem document, if the database is down", generate_examples=False
    )
}
_Span = Annotated[str, QueryParameter(max_length=40, description="Such as 90m, 48h or 7d")]
_DEFAULT = Question()


@get("/v1/freshness", responses=_STALE, sync_to_thread=True)
def freshness(
    request: Call,
    max_age: _Span = _DEFAULT.max_age,
    max_pending: _Span = _DEFAULT.max_pending,
    model: Annotated[list[str] | None, QueryParameter(max_items=MAX_MODELS, description="host/model")] = None,
) -> Json[Freshness]:
    """200 when fresh, else 503. Each finding says what to do."""
    return _answer(request, Question(max_age, max_pending, model or []))


@post("/v1/freshness", status_code=200, responses=_STALE, sync_to_thread=True)
def freshness_of_models(request: Call, data: JSONBody[Question]) -> Json[Freshness]:
    """The same, for a list of models too long for a URL. A reader's token will do."""
    return _answer(request, data)


def _answer(request: Call, question: Question) -> Json[Freshness]:
    service = service_of(request)
    snapshot = service.refresh()
    with service.database.read() as connection:
        report = check(connection, snapshot, service.settings, question)
    return Json(report, status_code=200 if report.fresh else 503)


HANDLERS = [freshness, freshness_of_models]
