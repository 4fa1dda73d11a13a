"""A sample Thai web behind a proxy on loopback. The proxy answers by itself and forwards nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiohttp import web

from yongyai.demo.sites import REDIRECTS, ROBOTS, load_content, pages


class SampleWeb(NamedTuple):
    proxy: str
    seeds: list[str]


@asynccontextmanager
async def sample_web() -> AsyncIterator[SampleWeb]:
    content = load_content()
    page_at = {page.url: page for page in pages(content)}

    async def answer(request: web.BaseRequest) -> web.Response:
        url = f"http://{request.host}{request.path}"
        if page := page_at.get(url):
            return web.Response(body=page.body, content_type="text/html", charset=page.charset)
        if url in REDIRECTS:
            return web.Response(status=301, headers={"Location": REDIRECTS[url]})
        if request.path == "/robots.txt":
            return web.Response(text=ROBOTS)
        return web.Response(status=404, text="ไม่พบหน้าที่ต้องการ")

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        host, port = runner.addresses[0]
        yield SampleWeb(f"http://{host}:{port}", [site.home for site in content.sites if site.seed])
    finally:
        await runner.cleanup()
