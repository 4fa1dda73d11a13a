"""Reading a form that was sent to the explorer."""

import asyncio
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from multidict import MultiDictProxy

from api.explorer.owner import FORM_FIELD
from api.explorer.screen import ProblemError, Screen

MAX_OWNERS_BYTES, MAX_STRANGERS_BYTES = 32 << 20, 4 << 10
MAX_BODY_S = 120

Form = MultiDictProxy[Any]


async def owners_form(screen: Screen) -> Form:
    """Nothing is read from anyone else."""
    if not screen.proof:
        raise ProblemError("owner_only", 403, links={"sign_in": screen.link("/signin")})
    form = await read_form(screen, MAX_OWNERS_BYTES)
    if not screen.site.owner.has_proof(screen.request, form.get(FORM_FIELD)):
        raise ProblemError("foreign_form", 403)
    return form


async def read_form(screen: Screen, max_bytes: int = MAX_STRANGERS_BYTES) -> Form:
    if not screen.site.owner.is_from_own_page(screen.request):
        raise ProblemError("foreign_form", 403)
    try:
        async with asyncio.timeout(MAX_BODY_S):
            return await screen.request.clone(client_max_size=max_bytes).post()
    except web.HTTPRequestEntityTooLarge:
        raise ProblemError("error_too_large", 413) from None
    except (
        TimeoutError,
        ConnectionError,
        ValueError,
        LookupError,
        HttpProcessingError,
        web.RequestPayloadError,
    ):
        raise ProblemError("form_cut") from None


def texts(form: Form) -> dict[str, str]:
    """What was typed."""
    return {name: value for name, value in form.items() if isinstance(value, str)}
