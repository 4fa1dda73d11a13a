"""The worked example of docs/stages.md, against the files that the real stages write."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from crawler.common import urls
from graphbuild import Graph
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from graphbuild.tasks import arrays
from graphbuild.tasks.bundles import Bundle
from tests.graphbuild.records import page, redirect, write

MANUAL = Path(__file__).parents[2] / "docs/stages.md"


def table(heading):
    """The rows under a heading, without the header."""
    section = MANUAL.read_text("utf-8").partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [[cell.strip() for cell in row.split("|")] for row in re.findall(r"(?m)^\|(.*)\|$", section)[2:]]


def shown(rows):
    """Values as the manual writes them."""

    def cell(value):
        if isinstance(value, list | np.ndarray):
            return ", ".join(map(str, value))
        return str(value).removeprefix("http://")

    return [list(map(cell, row)) for row in rows]


def capture(name, date, status, links):
    if status == "301":
        return redirect(f"http://{name}", f"http://{links}", date=int(date))
    pairs = (f"http://{link}".split() for link in links.split(", "))
    return page(f"http://{name}", *pairs, date=int(date))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    workspace, kept = tmp_path_factory.mktemp("example"), tmp_path_factory.mktemp("scratch")
    write(workspace / "repository/site.gz", [capture(*row) for row in table("The repository")])

    def keep_scratch(stage, done, total):
        if stage == "Ranking":
            for path in workspace.glob("graphs/.*/*.arrow"):
                shutil.copy(path, kept)

    build(workspace, settings=BuildSettings(keep_query=False), progress=keep_scratch)
    (scanned,) = map(Bundle, workspace.glob("cache/parsed/*.arrow"))
    bundles = {name: Bundle(kept / f"{name}-0.arrow") for name in ("keys", "numbers", "links", "run", "ids")}
    return SimpleNamespace(graph=Graph.open(workspace), scanned=scanned, **bundles)


def addresses(bundle):
    return [urls.from_sort_key(key.replace("\0", "?")) for key in bundle.strings("keys").to_pylist()]


def test_scan(example):
    scanned = example.scanned
    names = [addresses(scanned)[source] for source in scanned["source"]]
    targets = np.split(scanned["target"], scanned["degree"].cumsum()[:-1])
    assert table("scan") == shown(zip(names, scanned["source"], targets, strict=True))


def test_number(example):
    keys, numbers = example.keys, example.numbers
    counts = numbers["newest"]
    dates = dict(zip(keys["source"][counts], keys.captures["date"][counts], strict=True))
    rows = zip(addresses(keys), numbers["address"], numbers["node"], strict=True)
    assert table("number") == shown((url, at, node, dates.get(at, "")) for url, at, node in rows)


def test_link(example):
    keys, texts = example.run["key"], example.links.strings("texts").take(example.run["text"]).to_pylist()
    assert table("link") == shown(zip(arrays.high(keys), arrays.low(keys), texts, strict=True))


def test_nodes_and_lists(example):
    graph, rows = example.graph, []
    for id, provisional in enumerate(np.flatnonzero(np.diff(example.ids["ids"]))):
        anchors = [f"{anchor.text} {anchor.count}" for anchor in graph.anchor_rows(id)]
        rows.append((id, provisional, graph.url(id), graph.backlinks(id), anchors, graph.outlinks(id)))
    assert table("nodes and lists") == shown(rows)


@pytest.mark.parametrize("level", ["host", "domain"])
def test_levels(example, level):
    nodes = example.graph.level(level)
    links = ((id, link) for id in range(nodes.num_nodes) for link in nodes.outlink_rows(id))
    assert table("levels") == shown((nodes.url(id), link.url, link.links) for id, link in links)


def test_rank(example):
    assert table("rank") == shown((row.url, f"{row.pagerank:.3f}") for row in example.graph.ranked_rows())
