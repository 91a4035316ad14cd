"""Costs of calls."""

from litestar.handlers import HTTPRouteHandler

from catalog.api.gate import Receive, Scope
from catalog.service import Service


async def answer(service: Service, scope: Scope, receive: Receive) -> bytes:
    """`POST /v1/cost`, which the gate calls itself. Whatever it raises becomes a problem document."""
    raise NotImplementedError


HANDLERS: list[HTTPRouteHandler] = []
