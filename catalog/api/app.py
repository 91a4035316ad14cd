"""Puts the server together."""

from litestar import Litestar, Response, Router
from litestar.datastructures import State

from catalog.api import cost, decisions, downloads, exports, freshness, health, openapi, prices
from catalog.api.common import MAX_BODY, Call, Json
from catalog.api.gate import Gate
from catalog.api.problems import MEDIA_TYPE, problem_for
from catalog.pricing.money import to_json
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
        [Router("/", route_handlers=handlers, response_class=Json)],
        state=State({"service": service, "downloads": downloads.Downloads()}),
        on_startup=[lambda: service.start()],
        on_shutdown=[lambda: service.stop()],
        exception_handlers={Exception: _problem},
        request_max_body_size=MAX_BODY,
        openapi_config=openapi.config(),
        plugins=[openapi.Amounts()],
        logging_config=None,
    )
    return Gate(app, service, prices.answer, cost.answer)


def _problem(_: Call, error: Exception) -> Response[bytes]:
    found = problem_for(error)
    headers = getattr(error, "headers", None)
    return Response(to_json(found), status_code=found.status, media_type=MEDIA_TYPE, headers=headers)
