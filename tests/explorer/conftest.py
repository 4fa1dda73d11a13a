import asyncio
from contextlib import AsyncExitStack

import aiohttp
import pytest
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from api.http.server import listening
from api.settings import ServeSettings


class Visitor:
    """`await visitor(path)` is the parsed page, and `visitor.response` is how it came."""

    def __init__(self, session, base, service):
        self.session, self.base, self.service = session, base, service

    async def __call__(self, path, status=200, form=None, **headers):
        method = "GET" if form is None else "POST"
        url = URL(path, encoded=isinstance(path, str) and "%" in path)
        async with self.session.request(method, url, data=form, headers=headers) as self.response:
            text = await self.response.text()
            assert self.response.status == status, text
            return LexborHTMLParser(text)

    async def sign_in(self):
        await self("/signin", form={"key": (self.service.workspace / "token").read_text()})
        return self

    async def send(self, path, status=200, *, page=None, **changes):
        """Fill in the owner's form on a page, as a browser would, and send it."""
        form = (page or await self(path)).css_first("main form[method=post]")
        fields = {
            each.attrs["name"]: each.attrs.get("value") or ""
            for each in form.css("input[name]:not([type=file])")
        }
        fields |= {
            menu.attrs["name"]: menu.css_first("[selected]").attrs["value"] for menu in form.css("select")
        }
        return await self(path, status, fields | changes)

    async def until(self, path, selector):
        async with asyncio.timeout(30):
            while not (page := await self(path)).css(selector):  # noqa: ASYNC110 - as the page's script does
                await asyncio.sleep(0.05)
        return page


@pytest.fixture
async def visit(monkeypatch):
    """`await visit(service)` serves it, and gives a Visitor. With `runs`, it crawls and builds too."""
    monkeypatch.setattr("api.explorer.watch._FRESH_S", 0)

    async def start(service, *, runs=False, **settings):
        base = await stack.enter_async_context(listening(service, ServeSettings(port=0, **settings)))
        if runs:
            running = asyncio.create_task(service.run())
            stack.push_async_callback(lambda: running)
            stack.callback(service.stop)
        session = aiohttp.ClientSession(base, cookie_jar=aiohttp.CookieJar(unsafe=True))
        return Visitor(await stack.enter_async_context(session), base, service)

    async with AsyncExitStack() as stack:
        yield start
