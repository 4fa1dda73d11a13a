"""20 backlinks over HTTP, against Datasette and a bare handler."""

import json
import re
import sqlite3
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np

from benchmarks import repositories
from benchmarks.building import build
from benchmarks.folders import scratch
from benchmarks.measure import YONGYAI
from benchmarks.serving import serving
from benchmarks.table import print_table
from graphbuild import Graph

HUB = "http://www.site0.ac.th/news/0.html"
PAGES = 1_010_000
ROWS = 20
SAMPLE = 20_000

_SCHEMA = """
    pragma journal_mode = off;
    create table nodes (id integer primary key, url text, pagerank real);
    create table links (
        target integer, pagerank real, source integer, anchor text, nofollow integer,
        primary key (target, pagerank desc, source)
    ) without rowid;
"""
_BACKLINKS = f"""
    select source as id, url, links.pagerank, anchor, nofollow from links join nodes on nodes.id = source
    where target = (select id from nodes where url = :url) order by links.pagerank desc, source limit {ROWS}
"""
_WRK_SCRIPT = """
    local requests = {}
    function init(arguments)
        for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
    end
    function request() return requests[math.random(#requests)] end
"""
_BARE_SERVER = """
import asyncio, sys, uvloop
from aiohttp import web

async def handle(request):
    return web.Response(body=b"{}", content_type="application/json")

async def serve():
    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(sys.argv[-1])).start()
    await asyncio.Future()

uvloop.run(serve())
"""


def write_graph(workspace: Path) -> None:
    repositories.write_link_list(links := workspace / "links.tsv", PAGES)
    _, graph = build(workspace, links)
    links.unlink()
    write_sqlite(graph, workspace / "links.db")


def write_sqlite(graph: Graph, path: Path) -> None:
    """The same links, clustered so that the best backlinks of a node are its first rows."""
    path.unlink(missing_ok=True)
    ids = range(graph.num_nodes)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_SCHEMA)
        nodes = ((id, graph.url(id), graph.scores.item(id)) for id in ids)
        database.executemany("insert into nodes values (?, ?, ?)", nodes)
        links = ((id, r.pagerank, r.id, r.anchor, r.nofollow) for id in ids for r in graph.backlink_rows(id))
        database.executemany("insert into links values (?, ?, ?, ?, ?)", links)
        database.execute("create unique index by_url on nodes (url)")


def wrk(base: str, paths: Sequence[str], seconds: int) -> tuple[float, str]:
    """Requests a second, and the 99th percentile of their time."""
    with scratch() as folder:
        (folder / "random.lua").write_text(_WRK_SCRIPT)
        (folder / "paths").write_text("\n".join(paths))
        command = ["wrk", "-t1", "-c16", f"-d{seconds}", "--latency", "-s", "random.lua", base, "--", "paths"]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output or "Socket errors" in output:
        sys.exit(f"{output}\nSome requests failed.")
    return float(re.findall(r"Requests/sec:\s*(\S+)", output)[0]), re.findall(r"99%\s+(\S+)", output)[-1]


def over_http(workspace: Path, seconds: int) -> None:
    graph = Graph.open(workspace)
    shuffled = np.random.default_rng(0).permutation(graph.num_nodes).tolist()
    urls = [graph.url(id) for id in shuffled if graph.in_degree(id) >= ROWS][:SAMPLE]
    ours = ["/api/v1/backlinks?" + urlencode({"url": url}) for url in (HUB, *urls)]
    canned = {"databases": {"links": {"queries": {"backlinks": _BACKLINKS}}}}
    (workspace / "metadata.json").write_text(json.dumps(canned))
    theirs = ["/links/backlinks.json?" + urlencode({"url": url, "_shape": "objects"}) for url in (HUB, *urls)]
    with (
        serving(YONGYAI, "serve", "-d", workspace) as yongyai,
        serving(
            YONGYAI.with_name("datasette"), workspace / "links.db", "-m", workspace / "metadata.json"
        ) as datasette,
        serving(sys.executable, "-c", _BARE_SERVER) as bare,
    ):
        for our_path, their_path in zip(ours[:50], theirs, strict=False):
            if _rows(yongyai + our_path) != _rows(datasette + their_path):
                sys.exit(f"Datasette has another answer for {our_path}")
        runs = {
            "Datasette": wrk(datasette, theirs[1:], seconds),
            "yongyai": wrk(yongyai, ours[1:], seconds),
            f"yongyai, {graph.in_degree(graph.find(HUB)):,} backlinks": wrk(yongyai, ours[:1], seconds),
            "bare aiohttp": wrk(bare, ours[1:], seconds),
        }
    rows = {
        name: {
            "requests a second": f"{rate:,.0f}",
            "p99": p99,
            "× Datasette": f"{rate / runs['Datasette'][0]:.1f}",
            "× bare": f"{rate / runs['bare aiohttp'][0]:.2f}",
        }
        for name, (rate, p99) in runs.items()
    }
    print_table(f"{ROWS} backlinks of {len(urls):,} random nodes, among {graph.num_edges:,} edges", rows)


def _rows(url: str) -> list[dict[str, object]]:
    with urlopen(url) as response:
        return json.load(response)["rows"]


if __name__ == "__main__":
    large = repositories.kept(f"links-{PAGES}", write_graph)
    over_http(large, seconds=int(sys.argv[1]) if sys.argv[1:] else 8)
