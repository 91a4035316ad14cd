"""Turns a template into an answer, and carries a notice across a redirect."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from litestar import Response
from litestar.exceptions import PermissionDeniedException
from msgspec import Struct, json

from catalog.api.common import Call, service_of
from catalog.api.problems import problem_for
from catalog.pricing.errors import BadInput
from catalog.pricing.meters import METERS
from catalog.records import Conflict, DatabaseDown
from catalog.review import assets, links, safety, words
from catalog.review.forms import form_of
from catalog.store.tokens import Token

NOTICE = "catalog_notice"
MAX_COOKIE = 3500  # browsers drop one of more than 4 kB
# After these a form is shown again, with the reason and what was typed.
REFUSALS = (BadInput, Conflict, DatabaseDown)

_templates = Environment(
    loader=PackageLoader("catalog.review"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(words.FILTERS)
_templates.globals.update(
    url=links.url, entry_url=links.entry_url, assets=assets, METERS=METERS, GRADE_MEANINGS=words.GRADE_MEANINGS
)


class Notice(Struct):
    text: str
    link: str = ""
    label: str = ""


def render(
    request: Call, template: str, status: int = 200, error: Exception | None = None, **values: Any
) -> Response[str]:
    """An `error` is shown above the page, and sets its status."""
    problem = problem_for(error) if error else None
    shared = {
        "user": _user(request),
        "may_decide": may_decide(request),
        "demo": service_of(request).settings.demo,
        "csrf": safety.form_token(safety.secret_of(request)),
        "typed": form_of(request),
        "notice": _notice(request),
        "error": problem.detail if problem else "",
    }
    html = _templates.get_template(template).render(shared | values)
    response = Response(
        html, status_code=problem.status if problem else status, media_type="text/html", headers=safety.HEADERS
    )
    if NOTICE in request.cookies:
        safety.set_cookie(request, response, NOTICE, "")
    return response


def redirect(request: Call, to: str, notice: str = "", link: str = "", label: str = "") -> Response[str]:
    """The next page shows `notice` once. It is signed, so that nobody else can put words on a reviewer's page."""
    response = Response("", status_code=303, media_type="text/html", headers=safety.HEADERS | {"location": to})
    if notice:
        text = _packed(Notice(notice, link, label))
        if len(text) > MAX_COOKIE:
            text = _packed(Notice(f"{notice[:500]}…"))
        safety.set_cookie(request, response, NOTICE, f"{text}.{safety.signature(safety.secret_of(request), text)}", 60)
    return response


def _packed(notice: Notice) -> str:
    return urlsafe_b64encode(json.encode(notice)).decode()


def _notice(request: Call) -> Notice | None:
    text, _, signature = request.cookies.get(NOTICE, "").partition(".")
    return json.decode(urlsafe_b64decode(text), type=Notice) if safety.is_signed(request, text, signature) else None


def _user(request: Call) -> Token | None:
    token: Token | None = request.scope.get("auth")
    return token


def may_decide(request: Call) -> bool:
    user = _user(request)
    return user is not None and user.role == "reviewer"


def require_reviewer(request: Call) -> None:
    """For pages that are nothing but a form. The gate refuses a reader's writes."""
    if not may_decide(request):
        raise PermissionDeniedException("Your token may only read. Sign in with a reviewer's to change prices.")
