"""Crawl many slow hosts with the default politeness, and check the gaps in the server's own log."""

import argparse
import sys
from itertools import islice, pairwise

from benchmarks import debian
from benchmarks.crawl_speed import crawl_manuals
from benchmarks.crawling import run_crawl, wide_urls, wide_web, yongyai
from benchmarks.folders import scratch
from benchmarks.nginx import Request
from benchmarks.table import print_table
from crawler.settings import CrawlSettings

LATENCY_S = 0.2


def gaps_ms(log: list[Request]) -> list[int]:
    """Return the times from the end of each answer to the start of the same host's next request."""
    in_order = sorted(log, key=lambda request: (request.host, request.start_ms))
    return [
        after.start_ms - before.end_ms for before, after in pairwise(in_order) if before.host == after.host
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=5000, help="hosts, each a domain")
    parser.add_argument("--pages", type=int, default=25_000, help="the crawl's budget")
    parser.add_argument("--sites", type=int, choices=range(1, 6), default=5, help="manuals to compare with")
    options = parser.parse_args()

    flat_out, _ = crawl_manuals("yongyai", list(debian.SITES)[: options.sites])
    with scratch() as workspace:
        seeds = workspace / "seeds.txt"
        # Seeds alone keep the manuals' mix of pages: breadth-first, each host would give its huge indexes.
        seeds.write_text("\n".join(islice(wide_urls(options.hosts), options.pages)))
        polite = run_crawl(wide_web(LATENCY_S), yongyai(workspace, "--max-pages", options.pages, seeds))

    rows = {"the manuals, no delay": flat_out.columns(), "polite": polite.columns()}
    print_table(f"{options.hosts:,} hosts that answer in {LATENCY_S * 1000:.0f} ms.", rows)
    print(
        f"Polite against no delay: {polite.rate / flat_out.rate:.0%} for the whole command, "
        f"{polite.steady_rate / flat_out.steady_rate:.0%} steady."
    )
    gaps, delay_ms = gaps_ms(polite.log), CrawlSettings().delay * 1000
    violations = sum(gap < delay_ms for gap in gaps)
    print(
        f"{len(gaps):,} gaps on {len({request.host for request in polite.log}):,} hosts: "
        f"{violations:,} under {delay_ms:,.0f} ms, the smallest {min(gaps):,} ms. "
        f"The quickest answer took {min(request.end_ms - request.start_ms for request in polite.log)} ms."
    )
    sys.exit(violations > 0)


if __name__ == "__main__":
    main()
