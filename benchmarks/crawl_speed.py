"""Crawl Debian's manuals from nginx at full speed, storing every page: yongyai against Scrapy."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import debian
from benchmarks.crawling import Command, Run, manuals_web, run_crawl, yongyai
from benchmarks.folders import scratch
from benchmarks.table import print_table

PER_HOST = 8


def _yongyai(folder: Path, hosts: list[str], per_host: int) -> Command:
    return yongyai(folder, "--delay", 0, "--per-host", per_host, *(f"http://{host}/" for host in hosts))


def _scrapy(spider: str, folder: Path, hosts: list[str], per_host: int) -> Command:
    program = sys.executable, "-m", "benchmarks.scrapy_peer", spider, *hosts
    return lambda proxy: (*program, "--folder", folder, "--per-host", per_host, "--proxy", proxy)


CRAWLERS: dict[str, Callable[[Path, list[str], int], Command]] = {
    "yongyai": _yongyai,
    "Scrapy, tuned": partial(_scrapy, "tuned"),
    "Scrapy, tuned, on aiohttp": partial(_scrapy, "reengined"),
    "Scrapy, stock": partial(_scrapy, "stock"),
}


def crawl_manuals(crawler: str, hosts: list[str], per_host: int = PER_HOST) -> tuple[Run, int]:
    """Return the run and the bytes that it stored."""
    with scratch() as folder:
        run = run_crawl(manuals_web(), CRAWLERS[crawler](folder, hosts, per_host))
        return run, sum(file.stat().st_size for file in folder.rglob("*.gz"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, choices=range(1, 6), default=5, help="manuals to crawl")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each crawler, taken in turns")
    parser.add_argument("--per-host", type=int, default=PER_HOST, help="requests at once to a host")
    options = parser.parse_args()
    hosts = list(debian.SITES)[: options.sites]

    results: dict[str, list[tuple[Run, int]]] = {name: [] for name in CRAWLERS}
    for number in range(options.rounds):
        for name, rounds in results.items():
            if number == 0 or name != "Scrapy, stock":  # It takes longer than all the others together.
                rounds.append(crawl_manuals(name, hosts, options.per_host))
    for rounds in results.values():
        rounds.sort(key=lambda result: result[0].rate)
    ours, _ = results["yongyai"][options.rounds // 2]

    rows = {}
    for name, rounds in results.items():
        run, stored_bytes = rounds[len(rounds) // 2]
        rows[name] = run.columns() | {
            "pages/s, all rounds": f"{rounds[0][0].rate:,.0f} to {rounds[-1][0].rate:,.0f}",
            "stored MB": f"{stored_bytes / 1e6:.1f}",
            "pages in common": f"{len(run.pages.keys() & ours.pages.keys()):,}",
            "yongyai's lead": f"{ours.rate / run.rate:.2f}×",
        }
    print_table(f"Sites: {len(hosts)}. At once a host: {options.per_host}. Median of {options.rounds}.", rows)


if __name__ == "__main__":
    main()
