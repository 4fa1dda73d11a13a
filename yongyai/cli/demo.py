"""`yongyai demo`."""

from functools import partial
from pathlib import Path

import uvloop
from msgspec.structs import replace

from api.live.service import Service
from api.settings import ServeSettings, Settings
from api.workspace.demo_mark import claim_for_demo
from api.workspace.plan import Plan
from crawler.seeds.lists import Seeds
from crawler.settings import CrawlSettings
from graphbuild.settings import BuildSettings
from graphbuild.snapshot import catalogue
from yongyai.cli.ask import ask
from yongyai.cli.serve import serve
from yongyai.demo import districts
from yongyai.demo.focus import BUDGET, SUBJECT, compare_strategies
from yongyai.demo.sites import load_content, sample_web
from yongyai.work.build import build, suggest_queries
from yongyai.work.console import DEMO_WORKSPACE, TERMINAL, say
from yongyai.work.crawl import follow
from yongyai.work.stopping import OnStop, run_stoppable

_VISITS = "first-visit", "second-visit"  # The snapshots. Some sites change between them.
_SETTINGS = CrawlSettings(scope="all", delay=0, per_host=4)


def demo(workspace: Path | None, settings: Settings, then_serve: bool) -> None:
    workspace = workspace or DEMO_WORKSPACE
    claim_for_demo(workspace)
    say("The demo crawls invented Thai sites that are served on this machine.")
    for name in _VISITS:
        if name not in catalogue.names(workspace):
            run_stoppable(partial(_visit, workspace, name != _VISITS[0]))
            build(workspace, (), BuildSettings(name=name), TERMINAL)
    print("\nThe top pages by PageRank:")
    ask("pagerank", workspace, {"limit": 10})
    uvloop.run(_show_focused_crawl())
    print()
    suggest_queries(workspace, TERMINAL)
    if then_serve:
        run_stoppable(partial(_serve, workspace, settings.get(ServeSettings)))


async def _visit(workspace: Path, is_later: bool, on_stop: OnStop) -> None:
    content = load_content()
    async with sample_web(districts.pages(content, is_later=is_later)) as web:
        settings = replace(_SETTINGS, proxy=web.proxy, exclude=districts.UNCRAWLED, refresh=is_later)
        await follow(Plan(workspace, settings), Seeds(districts.listed(content), []), TERMINAL, on_stop)


async def _serve(workspace: Path, settings: ServeSettings, on_stop: OnStop) -> None:
    """The sample web stays up, so that the owner can crawl it from the browser."""
    async with sample_web(districts.pages(load_content(), is_later=True)) as web:
        plan = Plan(workspace, replace(_SETTINGS, scope="seeds", proxy=web.proxy))
        await serve(Service(plan, is_demo=True), settings, on_stop)


async def _show_focused_crawl() -> None:
    async with sample_web() as web:
        examples, targets, found = await compare_strategies(web)
    print(f"\nA focused crawl, taught {SUBJECT} by {examples} pages of one site.")
    print(f"Of the {targets} {SUBJECT} pages on other sites, a budget of {BUDGET} pages finds:")
    for strategy, count in found.items():
        print(f"  {strategy:<14}{count:>3}  {'#' * count}".rstrip())
