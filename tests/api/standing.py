"""A live service in the test's own process."""

import asyncio
from contextlib import asynccontextmanager

from api.live.service import Service
from api.workspace.plan import Plan
from crawler.settings import CrawlSettings
from graphbuild.settings import BuildSettings


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@asynccontextmanager
async def running(workspace, web, refresh_every_s=None, build=None, **settings):
    crawl = CrawlSettings(proxy=web.proxy, delay=0, **settings)
    service = Service(Plan(workspace, crawl, build or BuildSettings()), refresh_every_s)
    task = asyncio.create_task(service.run())
    try:
        yield service
    finally:
        service.stop()
        await task
