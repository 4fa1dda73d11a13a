"""Time every query, export, route and Python call on the graphs of `build_large` and `shapes`.

Nothing is kept from an earlier answer, but the files are in the page cache if they fit.
"""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from api.settings import flag
from benchmarks import shapes
from benchmarks.build_large import compressed_web, national_web
from benchmarks.folders import DATA, scratch
from benchmarks.measure import YONGYAI, measure
from benchmarks.serving import serving
from benchmarks.table import print_table
from graphbuild import Graph

FORMATS = "tsv", "parquet", "jsonl", "mtx", "graphml", "haveliwala"

Question = tuple[str, dict[str, str]]  # A query, and its parameters.
Timings = Iterator[tuple[str, str]]


def questions(graph: Graph) -> dict[str, Question]:
    hub, late = subjects(graph)
    host = graph.hosts.url(graph.hosts.id(hub))
    asked: dict[str, Question] = {name: (name, {}) for name in ("stats", "pagerank", "top", "degrees")}
    asked |= {name: (name, {"url": hub}) for name in ("node", "outlinks", "backlinks", "anchors")}
    asked |= {name: (name, {"url": hub}) for name in ("context", "similar")}
    asked |= {name: (name, {}) for name in ("structure", "communities", "broken", "discover")}
    asked |= {
        "backlinks, 1,000 rows": ("backlinks", {"url": hub, "limit": "1000"}),
        "backlinks, external": ("backlinks", {"url": hub, "external": "true"}),
        "backlinks, host": ("backlinks", {"url": hub, "level": "host"}),
        "pagerank, personalised": ("pagerank", {"seeds": late}),
        "top by in-degree": ("top", {"by": "in_degree"}),
        "top within a host": ("top", {"within": host}),
        "referrers": ("referrers", {"url": host}),
        "path": ("path", {"url": hub, "to": late}),
        "search, common": ("search", {"q": "ข่าว"}),
        "search, rare": ("search", {"q": "research 1234"}),
        "structure, all": ("structure", {"all": "true"}),
        "spam": ("spam", {"trusted": host}),
        "diff": ("diff", {"old": graph.name, "new": graph.name}),
    }
    if (graph.workspace / "crawl.sqlite").exists():
        asked |= {"status": ("status", {}), "why": ("why", {"url": late}), "page": ("page", {"url": late})}
    return asked


def subjects(graph: Graph) -> tuple[str, str]:
    """The page with the most backlinks, and the last that was fetched."""
    hub = graph.transpose.degrees(0, graph.num_nodes).argmax()
    return graph.url(hub), graph.url(graph.flagged(["fetched"], 0, graph.num_nodes)[-1])


def forget_results(graph: Graph) -> None:
    shutil.rmtree(graph.workspace / "cache" / "results", ignore_errors=True)


def run(graph: Graph, *words: object) -> str:
    forget_results(graph)
    usage = measure([YONGYAI, *words, "-d", graph.workspace])
    return f"{usage.wall_s:.2f} s" + (f", {usage.peak_bytes / 1e6:,.0f} MB" if usage.wall_s > 1 else "")


def timed(work: Callable[[], object]) -> str:
    started = time.perf_counter()
    work()
    return f"{(time.perf_counter() - started) * 1000:,.2f} ms"


def commands(graph: Graph) -> Timings:
    for name, (query, values) in questions(graph).items():
        flags = (flag(key) + ("" if value == "true" else f"={value}") for key, value in values.items())
        yield name, run(graph, query, *flags)
    yield "pagerank, a million rows", run(graph, "pagerank", "--csv", "--limit", 1_000_000)


def exports(graph: Graph) -> Timings:
    for name in FORMATS:
        with scratch() as folder:
            yield name, run(graph, "export", "--format", name, "--output", folder / name)


def routes(graph: Graph) -> Timings:
    """The first request of each kind, and the same again."""
    paths = {name: f"/api/v1/{query}?{urlencode(given)}" for name, (query, given) in questions(graph).items()}
    others = "/api/v1/graphs", "/api/v1/graphs/current/manifest.json", "/api/v1/openapi.json", "/metrics"
    paths |= {path: path for path in others}
    forget_results(graph)
    with serving(YONGYAI, "serve", "-d", graph.workspace) as base:
        token = (graph.workspace / "token").read_text().strip()

        def ask(path: str) -> None:
            with urlopen(Request(base + path, headers={"Authorization": f"Bearer {token}"})) as answer:
                answer.read()

        for name, path in paths.items():
            yield name, " / ".join(timed(partial(ask, path)) for _ in range(2))


def calls(graph: Graph) -> Timings:
    hub, late = subjects(graph)
    yield "Graph.open", timed(lambda: Graph.open(graph.workspace))
    yield "id", timed(partial(graph.id, hub))
    yield "url", timed(partial(graph.url, 0))
    yield "outlinks", timed(partial(graph.outlinks, graph.id(late)))
    yield "backlinks", timed(partial(graph.backlinks, graph.id(hub)))
    yield "to_scipy", timed(graph.to_scipy)
    yield "pagerank", timed(graph.pagerank)
    yield "pagerank, power", timed(partial(graph.pagerank, method="power"))


def demo() -> Graph:
    measure([YONGYAI, "demo", "--no-serve", "-d", DATA / "demo"])
    return Graph.open(DATA / "demo")


GRAPHS: dict[str, Callable[[], Graph]] = {
    "demo": demo,
    **{name: partial(Graph.open, shapes.workspace_of(name)) for name in shapes.SHAPES},
    "national": lambda: Graph.open(national_web()),
    "compressed": lambda: Graph.open(compressed_web()),
}
WAYS = {way.__name__: way for way in (commands, routes, calls, exports)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=list(GRAPHS))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    given = parser.parse_args()
    graphs = {name: GRAPHS[name]() for name in given.graphs}
    for way in given.ways:
        rows: dict[str, dict[str, str]] = {}
        for kind, graph in graphs.items():
            for name, timing in WAYS[way](graph):
                rows.setdefault(name, dict.fromkeys(graphs, ""))[kind] = timing
        print_table(way.capitalize(), rows)


if __name__ == "__main__":
    main()
