"""The explorer: the queries' answers as pages for people."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from aiohttp import web

from api.query import Answer
from api.service import Service

Ask = Callable[[str, Mapping[str, object]], Awaitable[tuple[Answer, list[Any]]]]


async def handle(request: web.BaseRequest, service: Service, root: str, ask: Ask) -> web.Response | None:
    """The page at the request's path, if there is one."""
    return None
