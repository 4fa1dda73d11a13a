"""Resume a crawl with a short queue and with a long one. Both fetch the same pages, with no delay."""

import argparse
import os
from contextlib import closing
from itertools import islice
from pathlib import Path

from benchmarks.crawling import run_crawl, wide_urls, wide_web, yongyai
from benchmarks.folders import scratch
from benchmarks.table import print_table
from crawler.frontier import database
from crawler.frontier.queues import Candidate, Queues
from crawler.frontier.sites import Sites
from crawler.storage import repository


def fill_frontier(workspace: Path, hosts: int, queued: int) -> None:
    """Queue a seed for each host, and the rest as that seed's links."""
    repository.create(workspace)
    with closing(database.open_for_crawl(workspace)) as db:
        sites = Sites(db)
        queues, urls, seed_ids = Queues(db, sites, exact_depths=False), wide_urls(hosts), []
        for url in islice(urls, hosts):
            queues.add(Candidate(url, depth=0, priority=0))
            seed_ids.append(queues[url].id)
        for number, url in enumerate(islice(urls, queued - hosts)):
            queues.add(Candidate(url, depth=1, priority=1, parent=seed_ids[number % hosts]))
        sites.save()
        db.commit()
    os.sync()  # Or the crawl would wait for the disk to take the fill.


def count_queued(workspace: Path) -> int:
    with closing(database.open_for_crawl(workspace)) as db:
        return Sites(db).queued[""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queued", type=int, nargs="+", default=[100_000, 5_000_000], help="URLs at first")
    parser.add_argument("--hosts", type=int, default=2000, help="hosts that share them")
    parser.add_argument("--pages", type=int, default=20_000, help="each crawl's budget")
    options = parser.parse_args()
    if min(options.queued) < options.hosts:
        parser.error("--queued must be at least --hosts")

    rows, first = {}, None
    for queued in options.queued:
        with scratch() as workspace:
            fill_frontier(workspace, options.hosts, queued)
            name = f"{count_queued(workspace):,} queued"
            run = run_crawl(wide_web(), yongyai(workspace, "--delay", 0, "--max-pages", options.pages))
            first = first or run
            rows[name] = run.columns() | {
                "queued after": f"{count_queued(workspace):,}",
                "database MB": f"{database.path_in(workspace).stat().st_size / 1e6:,.0f}",
                "of the first": f"{run.rate / first.rate:.0%}",
                "steady, of the first": f"{run.steady_rate / first.steady_rate:.0%}",
            }
    print_table(f"{options.hosts:,} hosts, a budget of {options.pages:,} pages.", rows)


if __name__ == "__main__":
    main()
