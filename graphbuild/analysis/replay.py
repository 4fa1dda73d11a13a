"""A crawl of stored pages, through the real frontier and scorers, with no network and no waiting."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from crawler.fetch.job import Job
from crawler.frontier import database, planner
from crawler.frontier.queues import State
from crawler.frontier.state import CrawlState
from crawler.intake import digest, ledger
from crawler.settings import CrawlSettings, Strategy
from crawler.storage import stored
from crawler.storage.capture import Capture
from crawler.topic.focus import Aim
from graphbuild.analysis.archive import Archive
from graphbuild.snapshot.graph import Graph


def replay(graph: Graph, seeds: Sequence[str], topic: Path, strategy: Strategy) -> Iterator[str]:
    """Yield the addresses that `crawl --concurrency 1 --delay 0` would fetch, in order.

    The snapshot's pages and redirects are the whole web: any other URL is dropped, and costs no fetch.
    """
    settings = CrawlSettings(
        topic=None if strategy == "breadth-first" else str(topic),  # Its order needs no scores.
        strategy=strategy,
        scope="all",
        delay=0,
        concurrency=1,
        allow_private=True,
    )
    aim = Aim.of(settings)
    archive = Archive(graph)
    with closing(database.open_in_memory()) as db:
        state = CrawlState(db, settings)
        for seed in seeds:
            state.add_seed(seed)
        for job in _jobs(state):
            capture = _no_rules(job) if job.robots_for else archive.of_address(job.url)
            if capture and (job.robots_for or stored.is_good(capture)):
                ledger.end_request(state, job, capture, time.monotonic())
                ledger.enter_visit(state, job.site, digest.read_visit(capture, aim), 0, 0)
                if job.role == "page":
                    yield job.url
            else:
                state.schedule.leave(job.site)
                state.frontier.move(state.frontier[job.url], State.FAILED, "not stored")
                state.consider(job.site)


def _jobs(state: CrawlState) -> Iterator[Job]:
    while True:
        state.catch_up()
        if (site := state.schedule.take()) is None:
            return
        if (job := planner.next_job(state, site)) and job.is_request:
            yield job
        elif job:  # A seed redirects to a page that has been fetched, and whose links are queued already.
            ledger.enter_reread(state, job, [])


def _no_rules(job: Job) -> Capture:
    """Answer a request for robots.txt. The crawl that stored the pages has obeyed the real one."""
    capture = Capture(job.url, int(time.time()), 404, b"HTTP/1.1 404 Not Found", b"")
    capture.add_note("Role", "robots")
    capture.add_note("Robots-For", job.robots_for)
    return capture
