"""The front of the server. It decides who may ask, so that no route can forget to, and counts the answers.

It also calls the two hot routes itself: most of their time would otherwise be the framework's own.
"""

import base64
import binascii
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, cast
from urllib.parse import quote

from anyio import to_thread
from litestar import Request

from catalog.api import metrics
from catalog.api.problems import MEDIA_TYPE, Problem, problem, problem_for
from catalog.listener import is_loopback
from catalog.pricing.money import to_json
from catalog.records import DatabaseDown
from catalog.service import Service
from catalog.store import tokens
from catalog.store.tokens import Token

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Shortcut = Callable[[Service, Scope, Receive], Awaitable[bytes]]

COOKIE = "catalog_sign_in"
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_OPEN = frozenset({"/healthz", SIGN_IN})
_API = ("/v1/", "/metrics", "/schema")
_READING_POSTS = frozenset({"/v1/cost", "/v1/cost/batch", "/v1/freshness", SIGN_OUT})
_FORWARDING = frozenset({
    b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-forwarded-port",
    b"x-forwarded-server", b"x-real-ip", b"x-client-ip", b"true-client-ip", b"cf-connecting-ip",
})  # fmt: skip
_JSON, _PROBLEM = (b"content-type", b"application/json"), (b"content-type", MEDIA_TYPE.encode())
_SAMPLES = (b"x-catalog-demo", b"These prices are samples, not real ones.")
_NEEDS_TOKEN = "Send a token as `Authorization: Bearer TOKEN`. `catalog token create NAME --role {}` makes one."


class Gate:
    def __init__(self, app: Any, service: Service, price: Shortcut, cost: Shortcut) -> None:
        self.app: Callable[[Scope, Receive, Send], Awaitable[None]] = app
        self.service, self.price, self.cost = service, price, cost
        self.public_reads = service.settings.public_reads
        self.extra_headers = [_SAMPLES] if service.settings.demo else []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        reads = method in ("GET", "HEAD") or (method == "POST" and path in _READING_POSTS)
        route = "none"
        try:
            # The commonest call, a read that needs no token, is let in without a further step.
            is_plain = reads and b"authorization" not in headers and path.startswith(_API) and self._is_open(headers)
            scope["auth"] = None
            refusal = None if is_plain else await self._admit(scope, headers, reads)
            if refusal is None and ("\0" in path or b"%00" in scope["query_string"]):
                refusal = problem(400, "The address holds a NUL character.")
            if refusal is None:
                if method == "GET" and path.startswith("/v1/prices/") and len(path) > len("/v1/prices/"):
                    route, shortcut = "/v1/prices/{host}/{model}", self.price
                elif method == "POST" and path == "/v1/cost":
                    route, shortcut = path, self.cost
                else:
                    return await self._framework(scope, receive, send)
                return await self._answer(send, route, 200, await shortcut(self.service, scope, receive), _JSON)
        except Exception as error:
            refusal = problem_for(error)
        return await self._refuse(scope, send, route, refusal)

    def _is_open(self, headers: Mapping[bytes, bytes]) -> bool:
        if self.public_reads is not None:
            return self.public_reads
        # The Host header keeps out a web page whose own name was pointed at this machine.
        return (
            self.service.local_listener and is_loopback(headers.get(b"host", b"")) and _FORWARDING.isdisjoint(headers)
        )

    async def _admit(self, scope: Scope, headers: Mapping[bytes, bytes], reads: bool) -> Problem | None:
        path = scope["path"]
        if path in _OPEN:
            return None
        token = None
        if secret := _secret(headers.get(b"authorization", b""), basic_too=path.startswith("/v1/export/")):
            token = await self._token(secret, reads)
            if token is None:
                return problem(401, "The token is unknown or was revoked. `catalog token list` shows those in use.")
        elif reads and path.startswith(_API) and self._is_open(headers):
            return None
        elif (reads or not path.startswith(_API)) and (secret := Request(cast(Any, scope)).cookies.get(COOKIE, "")):
            token = await to_thread.run_sync(self._signed_in, secret)
        if token is None:
            return problem(401, _NEEDS_TOKEN.format("reader" if reads else "reviewer"))
        if not reads and token.role != "reviewer":
            return problem(403, f"The token {token.name!r} may only read. Use a reviewer's.")
        scope["auth"] = token
        return None

    async def _token(self, secret: str, reads: bool) -> Token | None:
        service, digest = self.service, tokens.digest(secret)
        # A write must see a revocation at once, and a new token must work at once.
        if not reads:
            await to_thread.run_sync(service.refresh_tokens)
        elif digest not in service.tokens and service.database_up:
            with suppress(DatabaseDown):
                await to_thread.run_sync(service.refresh_tokens)
        return service.tokens.get(digest)

    def _signed_in(self, secret: str) -> Token | None:
        with self.service.database.read() as connection:
            return tokens.signed_in(connection, secret)

    async def _framework(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counting(message: Any) -> None:
            if message["type"] == "http.response.start":
                metrics.count(scope.get("path_template", "none"), message["status"])
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff"), *self.extra_headers]
            await send(message)

        await self.app(scope, receive, counting)

    async def _refuse(self, scope: Scope, send: Send, route: str, refusal: Problem) -> None:
        path, status, headers = scope["path"], refusal.status, [_PROBLEM]
        if status == 401 and not path.startswith(_API) and b"text/html" in dict(scope["headers"]).get(b"accept", b""):
            wanted = quote(f"{quote(path)}?{scope['query_string'].decode('latin-1')}".rstrip("?"), safe="")
            status = 303
            headers.append(
                (b"location", (f"{SIGN_IN}?next={wanted}" if scope["method"] == "GET" else SIGN_IN).encode())
            )
        elif status == 401:
            headers.append(
                (b"www-authenticate", b'Basic realm="catalog"' if path.startswith("/v1/export/") else b"Bearer")
            )
        await self._answer(send, route, status, to_json(refusal), *headers)

    async def _answer(self, send: Send, route: str, status: int, body: bytes, *headers: tuple[bytes, bytes]) -> None:
        metrics.count(route, status)
        await send({"type": "http.response.start", "status": status, "headers": [*headers, *self.extra_headers]})
        await send({"type": "http.response.body", "body": body})


def _secret(authorization: bytes, basic_too: bool) -> str:
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic" and basic_too:
        with suppress(binascii.Error):
            return base64.b64decode(value).partition(b":")[2].decode("latin-1")
    return value.strip().decode("latin-1") if scheme.lower() == b"bearer" else ""
