"""`yongyai demo`."""

from pathlib import Path

import uvloop

from api.cli.ask import ask
from api.cli.build import build, suggest_queries
from api.cli.crawl import crawl
from api.cli.serve import serve
from api.cli.terminal import DEMO_WORKSPACE, say
from api.demo.web import sample_web
from api.demo.workspace import claim
from api.queries import QUERIES
from api.settings import Settings
from crawler.settings import CrawlSettings
from graphbuild.settings import BuildSettings


def demo(workspace: Path | None, settings: Settings, then_serve: bool) -> None:
    workspace = workspace or DEMO_WORKSPACE
    claim(workspace)
    say("The demo crawls invented Thai sites that are served on this machine.")
    uvloop.run(_crawl_sample_web(workspace))
    build(workspace, (), BuildSettings())
    print("\nThe top pages by PageRank:")
    ask(QUERIES["pagerank"], workspace, {"limit": 10})
    print()
    suggest_queries(workspace)
    if then_serve:
        serve(workspace, settings)


async def _crawl_sample_web(workspace: Path) -> None:
    async with sample_web() as web:
        await crawl(workspace, web.seeds, CrawlSettings(scope="all", proxy=web.proxy, delay=0, per_host=4))
