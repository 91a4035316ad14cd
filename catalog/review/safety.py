"""What keeps other sites from reading the pages, or acting in a reviewer's name."""

import hmac
import re
from typing import Any

from litestar import Response
from litestar.exceptions import PermissionDeniedException

from catalog.api.common import Call
from catalog.api.gate import COOKIE, SIGN_IN
from catalog.review.assets import STYLE_HASH

VISITOR = "catalog_visitor"  # a random cookie, which the sign-in form is bound to since there is no sign-in yet
HEADERS = {
    "content-security-policy": (
        f"default-src 'none'; style-src 'self' '{STYLE_HASH}'; script-src 'self'; connect-src 'self'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "cache-control": "no-store",
    "x-frame-options": "DENY",
    "referrer-policy": "same-origin",  # under no-referrer, browsers send our own forms with `Origin: null`
    "cross-origin-opener-policy": "same-origin",
}
# Printable ASCII without a backslash, since browsers read `/\host` and `/<tab>/host` as another site.
_OWN_ADDRESS = re.compile(r"/(?!/)[!-\[\]-~]{0,4000}")
_FORWARDED_HTTPS = re.compile(r'\bproto="?https', re.IGNORECASE)


def secret_of(request: Call) -> str:
    """What only this browser and the server know."""
    if request.scope["path"] == SIGN_IN:
        return request.cookies.get(VISITOR, "")
    return request.cookies.get(COOKIE) or request.headers.get("authorization", "")


def signature(secret: str, text: str) -> str:
    return hmac.new(secret.encode(errors="replace"), text.encode(errors="replace"), "sha256").hexdigest()


def is_signed(request: Call, text: str, given: str) -> bool:
    secret = secret_of(request)
    return bool(secret) and given.isascii() and hmac.compare_digest(signature(secret, text), given)


def form_token(secret: str) -> str:
    return signature(secret, "form")


def check_form(request: Call, token: str) -> None:
    if not _is_same_origin(request):
        raise PermissionDeniedException("This form was sent from another site, so nothing was done.")
    if not is_signed(request, "form", token):
        raise PermissionDeniedException(
            "This form does not belong to your sign-in, so nothing was done. "
            "Go back, reload the page and send it again. The browser must accept cookies."
        )


def _is_same_origin(request: Call) -> bool:
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    # Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
    origin = headers.get("origin")
    return origin is None or origin.partition("://")[2] in (headers.get("host"), headers.get("x-forwarded-host"))


def own_address(wanted: str, otherwise: str = "/") -> str:
    return wanted if _OWN_ADDRESS.fullmatch(wanted) else otherwise


def set_cookie(request: Call, response: Response[Any], name: str, value: str, seconds: int | None = None) -> None:
    """An empty value deletes the cookie."""
    age = seconds if value else 0
    response.set_cookie(name, value, max_age=age, httponly=True, samesite="lax", secure=_is_https(request))


def _is_https(request: Call) -> bool:
    """Anyone can send these headers, but a false one only makes that sender's own cookie stricter."""
    headers = request.headers
    return (
        request.scope["scheme"] == "https"
        or headers.get("x-forwarded-proto", "").lower().startswith("https")
        or bool(_FORWARDED_HTTPS.search(headers.get("forwarded", "")))
        or headers.get("origin", "").startswith("https://")
    )
