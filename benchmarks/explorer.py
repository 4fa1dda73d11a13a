"""Each view of the explorer on the national graph, which `build_large` leaves, and a class at once."""

import argparse
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

from benchmarks.build_large import national_web
from benchmarks.measure import YONGYAI
from benchmarks.serving import serving
from benchmarks.table import print_table
from graphbuild import Graph

CLASS_SIZE = 25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", nargs="?", type=Path)
    workspace = parser.parse_args().workspace or national_web()
    graph = Graph.open(workspace)
    page, (host, other) = graph.url(graph.ranking[0]), map(graph.hosts.url, graph.hosts.ranking[:2])
    paths = [
        *("/crawl", f"/page?url={page}", f"/host?url={host}", f"/domain?url={host}"),
        *(f"/links?url={host}&source={other}", "/map?top=2000", "/map", "/matrix?top=200"),
        *(
            "/rankings",
            "/rankings?level=page&by=linking_domains",
            "/communities",
            "/structure",
            "/broken",
            "/spam",
        ),
        *(f"/changes?old={graph.name}", f"/search?q={quote('ข่าว')}"),
    ]
    shutil.rmtree(workspace / "cache/results", ignore_errors=True)
    with serving(YONGYAI, "serve", "-d", workspace) as base, ThreadPoolExecutor(CLASS_SIZE) as pupils:
        together = list(pupils.map(_get, [base] * CLASS_SIZE))
        rows = {path[:60]: _first_and_again(base + path) for path in paths}
        rows["/"] = _first_and_again(base) | {"first ms": f"{max(ms for ms, _ in together):,.0f}"}
    print_table(f"The views of {graph.num_nodes:,} nodes.", rows)
    print(f"Of {CLASS_SIZE} first requests for /, {sum(ok for _, ok in together)} were answered in full.")


def _first_and_again(url: str) -> dict[str, str]:
    (first, _), *again = (_get(url) for _ in range(6))
    whole = "yes" if all(ok for _, ok in again) else "no"
    return {"first ms": f"{first:,.0f}", "slowest of 5 more": f"{max(again)[0]:,.0f}", "whole": whole}


def _get(url: str) -> tuple[float, bool]:
    """The milliseconds, and whether every panel was answered."""
    started = time.perf_counter()
    try:
        with build_opener(ProxyHandler({})).open(url) as answer:
            is_whole = b'role="alert"' not in answer.read()
    except HTTPError:
        is_whole = False
    return 1000 * (time.perf_counter() - started), is_whole


if __name__ == "__main__":
    main()
