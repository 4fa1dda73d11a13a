"""One input must not stop the rest: huge pages and robots.txt files, gzip bombs, stalls and silent DNS.

It runs in a network namespace of its own, which has only loopback. Linux only.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from api.http.access import token
from benchmarks.crawl_night import MAX_BYTES, options_for
from benchmarks.folders import scratch
from benchmarks.measure import YONGYAI, measure
from benchmarks.table import print_table
from benchmarks.troubled_hosts import CLONES, FEW_PAGES, Site, at_home, huge_robots, many_links, stalling_bomb
from crawler.storage import repository, webbase
from tests.support import namespace
from tests.support.internet import Exchange, Internet, site_of

MAX_ANSWER_MS = 100
STOP_S = 40  # Longer than a fetch may take.

_MAX_CASE_S = 300


class Result(NamedTuple):
    measured: str
    met: bool


def start(internet: Internet, count: int, site: Site) -> list[str]:
    """Serve one site on many hosts, and return their seeds."""
    names = [f"site{number}.test" for number in range(count)]
    for name in names:
        internet.host(name, site)
    return [f"http://{name}/" for name in names]


@contextmanager
def running(*command: object) -> Iterator[psutil.Popen]:
    words = [str(word) for word in (YONGYAI, *command)]
    with psutil.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


def polls(every_s: float) -> Iterator[None]:
    deadline = time.monotonic() + _MAX_CASE_S
    while time.monotonic() < deadline:
        yield
        time.sleep(every_s)
    sys.exit(f"A case did not end in {_MAX_CASE_S} s.")


def cuts_of_pages(folder: Path) -> list[str | None]:
    """Say of each stored page why it was cut short, if it was."""
    captures = (record.capture for path in repository.site_files(folder) for record in webbase.read(path))
    return [capture.note("Cut") for capture in captures if capture.role == "page"]


def ask_while_crawling(folder: Path, seeds: Iterable[str], pages: int, queued: int = 0) -> Result:
    """Ask `serve` how it stands, again and again, until it has crawled and built.

    The server's processor time during an answer is what a busy machine changes least.
    """
    (listed := folder / "seeds.txt").write_text("\n".join(seeds))
    options = *options_for(folder), "--max-pages", pages, "--port", 0, "--seeds", listed
    walls_ms, cpus_ms = [], []
    with running("serve", *options) as server:
        address = server.stdout.readline().split("/")[2].strip()
        headers = {"Authorization": f"Bearer {token(folder)}"}
        with closing(HTTPConnection(address, timeout=_MAX_CASE_S)) as connection:
            for _ in polls(0.005):
                started, cpu_before_s = time.perf_counter(), sum(server.cpu_times()[:2])
                connection.request("GET", "/api/v1/service", headers=headers)
                state: dict[str, Any] = json.load(connection.getresponse())
                walls_ms.append((time.perf_counter() - started) * 1000)
                cpus_ms.append((sum(server.cpu_times()[:2]) - cpu_before_s) * 1000)
                if state["error"] or (state["builds"] and not state["crawling"] and not state["building"]):
                    break
    crawled = state["crawl"]["pages"], state["crawl"]["queued"] + sum(state["crawl"]["parked"].values())
    if state["error"] or crawled[0] != pages or crawled[1] < queued:
        return Result(f"the crawl went wrong: {state}", met=False)
    late = sum(wall_ms > MAX_ANSWER_MS for wall_ms in walls_ms)
    return Result(
        f"{late} of {len(walls_ms):,} answers over {MAX_ANSWER_MS} ms; the slowest {max(walls_ms):.0f} ms; "
        f"at most {max(cpus_ms):.0f} ms of CPU in one",
        met=not late,
    )


def links(href: str, internet: Internet, folder: Path) -> Result:
    return ask_while_crawling(folder, start(internet, 1, many_links(href)), pages=1, queued=150_000)


def robots(internet: Internet, folder: Path) -> Result:
    return ask_while_crawling(folder, start(internet, 40, huge_robots), pages=40 * FEW_PAGES)


def look_ups(internet: Internet, folder: Path) -> Result:
    return ask_while_crawling(folder, start(internet, 1000, site_of(1)), pages=1000)


def bombs(count: int, page: Site, internet: Internet, folder: Path) -> Result:
    seeds = start(internet, count, at_home(page))
    usage = measure((YONGYAI, "crawl", "--no-build", *options_for(folder), "--max-pages", count, *seeds))
    stored = len(cuts_of_pages(folder))
    return Result(
        f"peak {usage.peak_bytes / 1e6:,.0f} MB in all processes; {stored} of {count} stored",
        met=usage.peak_bytes < MAX_BYTES and stored == count,
    )


def stopped_workers(internet: Internet, folder: Path) -> Result:
    """The pages are large, so that they fill the workers' queue and downloads are held back."""
    hosts, pages = 100, 5
    site, padding = site_of(pages), b" " * 1_000_000

    async def padded(exchange: Exchange) -> None:
        is_inner = exchange.path.endswith(".html")
        await (exchange.answer(b"<p>text" + padding) if is_inner else site(exchange))

    with running("crawl", "--no-build", *options_for(folder), *start(internet, hosts, padded)) as crawl:
        next(_ for _ in polls(0.01) if len(internet.log) > 2.2 * hosts)
        workers = crawl.children()
        try:
            for worker in workers:
                worker.suspend()
            time.sleep(STOP_S)
        finally:
            for worker in workers:
                worker.resume()
        crawl.wait(_MAX_CASE_S)
    cuts = cuts_of_pages(folder)
    cut, repeated = sum(map(bool, cuts)), len(internet.log) - hosts * (pages + 1)
    return Result(
        f"{len(cuts)} of {hosts * pages} pages stored, {cut} as too slow or cut; {repeated} asked again",
        met=bool(workers) and (len(cuts), cut, repeated) == (hosts * pages, 0, 0),
    )


def silent_names(internet: Internet, folder: Path) -> Result:
    """The usual pace is that of a second site, which another crawl fetches at the same time."""
    silent = [f"silent{number}.test" for number in range(1000)]
    internet.names |= dict.fromkeys(silent)
    internet.host("linking.test", site_of(41, links=[f"http://{name}/" for name in silent]))
    internet.host("usual.test", site_of(41))

    def crawl(name: str) -> tuple[object, ...]:
        return "crawl", "--no-build", *options_for(folder / name, scope="all"), f"http://{name}/"

    def took_s(name: str) -> float:
        starts = [exchange.start for exchange in internet.log if exchange.host == name]
        return starts[-1] - starts[0]

    with running(*crawl("linking.test")), running(*crawl("usual.test")):
        next(_ for _ in polls(0.1) if len(internet.log) >= 2 * 42)
    linking_s, usual_s = took_s("linking.test"), took_s("usual.test")
    return Result(
        f"41 pages in {linking_s:.1f} s; {usual_s:.1f} s without the links", met=linking_s < 1.1 * usual_s
    )


CASES: dict[str, tuple[str, Callable[[Internet, Path], Result]]] = {
    "links": ("a page of 150,000 links into its site", partial(links, "/{}")),
    "hosts": ("a page that links to 150,000 Thai domains", partial(links, "http://far{}.co.th/")),
    "robots": ("40 sites with a robots.txt of 500 KB", robots),
    "seeds": ("1,000 seeds to look up at once", look_ups),
    "bombs": ("120 gzip bombs that stall", partial(bombs, 120, stalling_bomb)),
    "clones": ("8 pages that fill the parser's memory", partial(bombs, 8, lambda each: each.answer(CLONES))),
    "workers": (f"the workers stopped for {STOP_S} s", stopped_workers),
    "names": ("links to 1,000 silent name servers", silent_names),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    chosen = parser.parse_args().cases
    namespace.enter("benchmarks.crawl_strain")
    results = {}
    for title, case in map(CASES.__getitem__, chosen):
        with scratch() as folder, Internet() as internet:
            results[title] = case(internet, folder)
    rows = {
        title: {"measured": measured, "met": "yes" if met else "no"}
        for title, (measured, met) in results.items()
    }
    print_table("With the default politeness.", rows)
    sys.exit(not all(result.met for result in results.values()))


if __name__ == "__main__":
    main()
