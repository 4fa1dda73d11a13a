"""`yongyai demo`."""

from pathlib import Path

import uvloop

from api.live.service import Service
from api.settings import ServeSettings, Settings
from api.workspace.demo_mark import claim_for_demo
from api.workspace.plan import Plan
from crawler.seeds.lists import Listed, Seeds
from crawler.settings import CrawlSettings
from graphbuild.settings import BuildSettings
from yongyai.cli.ask import ask
from yongyai.cli.serve import serve
from yongyai.demo.focus import BUDGET, SUBJECT, compare_strategies
from yongyai.demo.sites import sample_web
from yongyai.work.build import build, suggest_queries
from yongyai.work.console import DEMO_WORKSPACE, TERMINAL, say
from yongyai.work.crawl import follow
from yongyai.work.stopping import OnStop, run_stoppable


def demo(workspace: Path | None, settings: Settings, then_serve: bool) -> None:
    workspace = workspace or DEMO_WORKSPACE
    claim_for_demo(workspace)
    say("The demo crawls invented Thai sites that are served on this machine.")
    run_stoppable(lambda on_stop: _crawl_sample_web(workspace, on_stop))
    build(workspace, (), BuildSettings(), TERMINAL)
    print("\nThe top pages by PageRank:")
    ask("pagerank", workspace, {"limit": 10})
    uvloop.run(_show_focused_crawl())
    print()
    suggest_queries(workspace, TERMINAL)
    if then_serve:
        serve(Service(Plan(workspace)), settings.get(ServeSettings))


async def _crawl_sample_web(workspace: Path, on_stop: OnStop) -> None:
    async with sample_web() as web:
        settings = CrawlSettings(scope="all", proxy=web.proxy, delay=0, per_host=4)
        await follow(Plan(workspace, settings), Seeds(list(map(Listed, web.seeds)), []), TERMINAL, on_stop)


async def _show_focused_crawl() -> None:
    async with sample_web() as web:
        examples, targets, found = await compare_strategies(web)
    print(f"\nA focused crawl, taught {SUBJECT} by {examples} pages of one site.")
    print(f"Of the {targets} {SUBJECT} pages on other sites, a budget of {BUDGET} pages finds:")
    for strategy, count in found.items():
        print(f"  {strategy:<14}{count:>3}  {'#' * count}".rstrip())
