"""Puts the server together."""

from litestar import Litestar, Response, Router
from litestar.datastructures import State

from catalog.api import cost, decisions, downloads, exports, freshness, health, openapi, prices
from catalog.api.common import MAX_BODY, Call, Json, refuse_unknown_parameters
from catalog.api.gate import Gate
from catalog.api.problems import MEDIA_TYPE, problem_for
from catalog.pricing.money import to_json
from catalog.review import routes as pages
from catalog.review.sync_now import SyncNow
from catalog.service import Service


def create_app(service: Service) -> Gate:
    handlers = [
        handler
        for module in (prices, cost, decisions, downloads, exports, freshness, health)
        for handler in module.HANDLERS
    ]
    for handler in handlers:
        handler.responses = {**openapi.PROBLEMS, **(handler.responses or {})}
    app = Litestar(
        [
            Router("/", route_handlers=handlers, response_class=Json, before_request=refuse_unknown_parameters),
            pages.router(),
        ],
        state=State({"service": service, "downloads": downloads.Downloads(), "sync_now": SyncNow(service)}),
        on_startup=[lambda: service.start()],
        on_shutdown=[lambda: service.stop()],
        exception_handlers={Exception: _problem},
        request_max_body_size=MAX_BODY,
        openapi_config=openapi.config(),
        plugins=[openapi.Amounts()],
        logging_config=None,
    )
    return Gate(app, service, prices.answer, cost.answer)


def _problem(request: Call, error: Exception) -> Response[bytes] | Response[str]:
    if pages.wants_page(request):
        return pages.error_page(request, error)
    found = problem_for(error)
    headers = getattr(error, "headers", None)
    return Response(to_json(found), status_code=found.status, media_type=MEDIA_TYPE, headers=headers)
