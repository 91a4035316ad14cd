"""Every error as an RFC 9457 problem document."""

from http import HTTPStatus

import msgspec
from litestar.exceptions import HTTPException
from msgspec import Struct

from catalog.logs import logger
from catalog.pricing.errors import BadInput, NoPrice
from catalog.records import Conflict, DatabaseDown, NotFound

MEDIA_TYPE = "application/problem+json"


class TooLarge(Exception):
    """A body past its route's limit."""


_STATUSES: dict[type[Exception], int] = {BadInput: 400, NotFound: 404, Conflict: 409, TooLarge: 413}


class Problem(Struct, omit_defaults=True):
    type: str
    title: str
    status: int
    detail: str
    reason: str = ""  # why there is no price
    near: tuple[str, ...] = ()  # names to try; never a match


def problem(status: int, detail: str, reason: str = "", near: tuple[str, ...] = ()) -> Problem:
    return Problem("about:blank", HTTPStatus(status).phrase, status, detail, reason, near)


def problem_for(error: Exception) -> Problem:
    if isinstance(error, NoPrice):
        return problem(404, error.with_suggestions, error.reason, error.near)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    if isinstance(error, DatabaseDown):
        # Its own text names the database's address, which is for the log.
        return problem(503, "The database is not available. Lookups and costs go on; try this again shortly.")
    if isinstance(error, RecursionError):
        return problem(400, "The body is nested too deeply.")
    if isinstance(error, msgspec.DecodeError | UnicodeDecodeError):
        return problem(400, f"The request cannot be read: {error}")
    if isinstance(error, HTTPException) and error.status_code < 500:
        return problem(error.status_code, _framework_detail(error))
    logger().error("request failed", exc_info=error)
    return problem(500, "The catalog failed on this request. Its log has the traceback.")


def _framework_detail(error: HTTPException) -> str:
    if isinstance(error.extra, list):
        return "; ".join(f"{fault.get('key', 'body')}: {fault['message']}" for fault in error.extra)
    if error.status_code == 404:
        return "There is no such route. /schema/openapi.json lists them."
    if error.status_code == 413:
        return "The body is larger than 1 MiB."
    return error.detail
