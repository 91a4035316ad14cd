"""What the server mounts: the pages' routes, and their way of showing an error."""

from litestar import Response, Router

from catalog.api.common import Call
from catalog.api.problems import problem_for
from catalog.review import activity, assets, by_hand, entries, overview, proposal, queue, sign_in
from catalog.review.forms import read_form
from catalog.review.page import render


def router() -> Router:
    modules = (sign_in, overview, queue, proposal, entries, by_hand, activity, assets)
    return Router(
        "/",
        route_handlers=[handler for module in modules for handler in module.HANDLERS],
        before_request=read_form,  # here, so that no form can go without the cross-site check
        exception_handlers={Exception: error_page},
        include_in_schema=False,
    )


def wants_page(request: Call) -> bool:
    """For an address that matched no route."""
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/v1/")


def error_page(request: Call, error: Exception) -> Response[str]:
    problem = problem_for(error)
    no_route = getattr(error, "status_code", None) == 404
    detail = "There is no page at this address." if no_route else problem.detail
    return render(request, "error.html", problem.status, title=problem.title, detail=detail)
