"""Refresh a changing web 24 times, with kills, and compare each round's graph and `diff` with a model."""

import argparse
import multiprocessing
import os
import random
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import uvloop

from api.queries.diff import ChangedLink, Show, diff
from benchmarks.building import megabytes
from benchmarks.changing_web import ChangingWeb, Edges, Model
from benchmarks.folders import scratch
from benchmarks.table import print_table
from crawler.crawl import Crawl
from crawler.fetch.request import Failure, Request
from crawler.frontier import health
from crawler.settings import CrawlSettings
from crawler.storage.capture import Capture
from graphbuild import Graph
from graphbuild.build import build


class Month(NamedTuple):
    edges: int
    wrong_edges: int  # Missing or made up.
    changed_edges: int
    wrong_changes: int  # In `diff`.
    kills: int
    repository_mb: float


class _DoomedWeb(ChangingWeb):
    requests_left = 0

    async def fetch(self, request: Request) -> Capture | Failure:
        self.requests_left -= 1
        if not self.requests_left:
            os.kill(os.getpid(), signal.SIGKILL)
        return await super().fetch(request)


def simulate(workspace: Path, sites: int, pages: int, rounds: int, seed: int) -> Iterator[Month]:
    """Yield the first crawl, and then each round."""
    web, chance = ChangingWeb(sites, pages, seed), random.Random(seed)
    model, earlier, expected_earlier = Model(web.seeds), None, set[tuple[str, str]]()
    for month in range(rounds + 1):
        is_done, kills = False, 0
        if month:
            web.pass_a_month()
        if month and chance.random() < 0.3:
            arguments = workspace, sites, pages, seed, month, chance.randint(1, sites * pages)
            child = multiprocessing.get_context("spawn").Process(target=_crawl_until_killed, args=arguments)
            child.start()
            child.join()
            is_done, kills = child.exitcode == 0, int(child.exitcode == -signal.SIGKILL)
        if not is_done:
            _crawl(workspace, web, refresh=month > 0)
        model.visit_all(web)
        graph, expected = Graph.open(workspace, build(workspace).name), model.edges()
        found = {
            (graph.url(id), link.url) for id in range(graph.num_nodes) for link in graph.outlink_rows(id)
        }
        wrong_changes = 0
        if earlier:
            wrong_changes += len(_changes(earlier, graph, "links_gained") ^ (expected - expected_earlier))
            wrong_changes += len(_changes(earlier, graph, "links_lost") ^ (expected_earlier - expected))
        changed, size = len(expected ^ expected_earlier), megabytes(workspace / "repository")
        yield Month(len(expected), len(expected ^ found), changed, wrong_changes, kills, size)
        earlier, expected_earlier = graph, expected


def _crawl(workspace: Path, web: ChangingWeb, *, refresh: bool) -> None:
    async def run() -> None:
        settings = CrawlSettings(scope="all", max_pages=0, delay=0, min_free=0, refresh=refresh)
        async with Crawl(workspace, settings, web) as running:
            running.add_seeds(web.seeds)
            await running.run()

    usual_s, health.FIRST_BACK_OFF_S = health.FIRST_BACK_OFF_S, 0.002
    try:
        uvloop.run(run())
    finally:
        health.FIRST_BACK_OFF_S = usual_s


def _crawl_until_killed(
    workspace: Path, sites: int, pages: int, seed: int, month: int, requests: int
) -> None:
    web = _DoomedWeb(sites, pages, seed, month)
    web.requests_left = requests
    _crawl(workspace, web, refresh=True)


def _changes(old: Graph, new: Graph, show: Show) -> Edges:
    rows = diff(old, new, show)
    return {(row.source, row.target) for row in rows.read(0, rows.total) if isinstance(row, ChangedLink)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--pages", type=int, default=20, help="of each site, at first")
    parser.add_argument("--rounds", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    started = time.monotonic()
    with scratch() as workspace:
        months = list(simulate(workspace, **vars(options)))
    rows = {
        str(number): {
            name.replace("_", " "): f"{round(value, 2):,}" for name, value in month._asdict().items()
        }
        for number, month in enumerate(months)
    }
    print_table(f"Rounds, in {time.monotonic() - started:.0f} s.", rows)


if __name__ == "__main__":
    main()
