"""Signing in, by the one-time link or with a token, and out."""

import secrets

from litestar import Response, get, post

from catalog.api.common import Call, service_of
from catalog.api.gate import COOKIE, SIGN_IN, SIGN_OUT
from catalog.review import safety
from catalog.review.forms import form_of, query_of
from catalog.review.page import redirect, render
from catalog.store import tokens


@get(SIGN_IN, sync_to_thread=True)
def door(request: Call) -> Response[str]:
    query, database = query_of(request), service_of(request).database
    if not query["code"]:
        return _form(request, query["next"])
    with database.write() as connection:
        secret = tokens.redeem(connection, query["code"])
        if not secret and tokens.signed_in(connection, request.cookies.get(COOKIE, "")):
            return redirect(request, "/")  # the link was followed again in the browser that used it
    if not secret:
        return _form(
            request, query["next"], "This link has been used, or is more than a day old. Sign in with a token."
        )
    return _enter(request, secret, query["next"])


@post(SIGN_IN, sync_to_thread=True)
def sign_in(request: Call) -> Response[str]:
    form, service = form_of(request), service_of(request)
    service.refresh_tokens()
    token = service.tokens.get(tokens.digest(form["token"]))
    if token is None:
        return _form(request, form["next"], "This token is unknown or was revoked.")
    with service.database.write() as connection:
        tokens.sign_out(connection, request.cookies.get(COOKIE, ""))
        return _enter(request, tokens.sign_in(connection, token), form["next"])


@post(SIGN_OUT, sync_to_thread=True)
def sign_out(request: Call) -> Response[str]:
    with service_of(request).database.write() as connection:
        tokens.sign_out(connection, request.cookies.get(COOKIE, ""))
    response = redirect(request, SIGN_IN)
    safety.set_cookie(request, response, COOKIE, "")
    return response


def _form(request: Call, wanted: str, refusal: str = "") -> Response[str]:
    visitor = request.cookies.get(safety.VISITOR, "")
    visitor = visitor if visitor.isascii() and visitor.isalnum() else secrets.token_hex(32)
    status, token = 403 if refusal else 200, safety.form_token(visitor)
    response = render(request, "sign_in.html", status, next=safety.own_address(wanted), refusal=refusal, csrf=token)
    safety.set_cookie(request, response, safety.VISITOR, visitor)
    return response


def _enter(request: Call, secret: str, wanted: str) -> Response[str]:
    response = redirect(request, safety.own_address(wanted))
    safety.set_cookie(request, response, COOKIE, secret, int(tokens.SIGN_IN_LIFE.total_seconds()))
    return response


HANDLERS = [door, sign_in, sign_out]
