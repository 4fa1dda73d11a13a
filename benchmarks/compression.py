"""The compressed form against the plain one: size, decoding, look-ups and PageRank."""

import argparse
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import graphs
from benchmarks.folders import scratch
from benchmarks.graphs import Stored
from benchmarks.table import print_table
from crawler.common.workers import Workers, available_cores
from graphbuild.ranking.pagerank import MEMORY_BYTES, pagerank
from graphbuild.stages.compress import TASK_WEIGHT, compress, replace_plain
from graphbuild.storage.adjacency import Adjacency
from graphbuild.tasks.job import Job, Runner

LOOKUPS = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generated", type=int, nargs=2, metavar=("NODES", "EDGES"), help="not cnr-2000")
    size = parser.parse_args().generated
    plain = graphs.generated(*size) if size else graphs.cnr_2000()
    with scratch() as folder:
        started = time.perf_counter()
        forms = {"plain": plain, "compressed": _compressed(plain, folder)}
        print(f"Compressed both ways in {time.perf_counter() - started:.1f} s.")
        rows = {
            f"{name}, {form}": _reading(graph, name)
            for name in ("forward", "transpose")
            for form, graph in forms.items()
        }
        print_table(plain.folder.name, rows)
        budgets = {"default memory": MEMORY_BYTES, "no edges kept": 0}
        print_table("PageRank", {name: _ranking(*forms.values(), size) for name, size in budgets.items()})


def _compressed(plain: Stored, folder: Path) -> Stored:
    copy = shutil.copytree(plain.folder, folder / "graph")
    job = Job(folder, TASK_WEIGHT)
    with Workers(available_cores()) as workers:
        compress(job, Runner(workers, lambda *_: None), copy, plain.nodes)
    replace_plain(job, copy)
    return Stored(copy, plain.nodes)


def _reading(graph: Stored, name: str) -> dict[str, str]:
    lists = Adjacency(graph.folder, name, graph.nodes)
    degrees = lists.degrees(0, graph.nodes)
    edges, hub = degrees.sum(), int(degrees.argmax())
    size = sum(path.stat().st_size for path in graph.folder.glob(f"{name}.*"))
    rng = np.random.default_rng(0)
    nodes = rng.integers(graph.nodes, size=LOOKUPS).tolist()
    positions = rng.integers(degrees[hub], size=20)
    scan_s = _best(lambda: sum(len(block.neighbours) for block in lists.blocks()))
    lookup_s = _best(lambda: [lists.neighbours(node) for node in nodes]) / LOOKUPS
    hub_s = _best(lambda: Adjacency(graph.folder, name, graph.nodes).take(hub, positions))
    return {
        "Bits an edge": f"{8 * size / edges:.3f}",
        "Scan, M edges a second": f"{edges / scan_s / 1e6:.0f}",
        "A random list, µs": f"{lookup_s * 1e6:.1f}",
        "Open, and take 20 of the longest list, ms": f"{hub_s * 1e3:.2f}",
    }


def _ranking(plain: Stored, compressed: Stored, memory_bytes: int) -> dict[str, str]:
    def seconds(graph: Stored) -> float:
        return _best(lambda: pagerank(graph.forward, graph.transpose, memory_bytes=memory_bytes), rounds=2)

    plain_s, compressed_s = seconds(plain), seconds(compressed)
    return {
        "Plain, s": f"{plain_s:.2f}",
        "Compressed, s": f"{compressed_s:.2f}",
        "Ratio": f"{compressed_s / plain_s:.1f}",
    }


def _best(work: Callable[[], object], rounds: int = 5) -> float:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    main()
