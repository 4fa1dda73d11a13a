"""PageRank to an L1 error of 1e-8, warm and with the graph loaded, beside igraph, NetworKit and SciPy."""

import argparse
import time
from collections.abc import Callable, Iterator

import igraph
import networkit
import numpy as np
from scipy.sparse import csr_array, vstack

from benchmarks.graphs import Stored, cnr_2000, generated
from benchmarks.table import print_table
from graphbuild.ranking.pagerank import DAMPING, pagerank
from graphbuild.storage.columns import Array

ERROR = 1e-8
PEERS = ["igraph", "NetworKit", "SciPy"]
GRAPHS: dict[str, Callable[[float], Stored]] = {
    "cnr-2000": lambda scale: cnr_2000(),
    "web": lambda scale: generated(int(2e6 * scale), int(20e6 * scale), dangling=0.1),
    "dangling": lambda scale: generated(int(5e6 * scale), int(20e6 * scale), dangling=0.8),
}

Solver = Callable[[], Array]


def power_steps(pulls: csr_array) -> Iterator[Array]:
    """The usual SciPy loop, given a matrix that already holds damping / out-degree."""
    n = pulls.shape[0]
    scores = np.full(n, 1 / n)
    while True:
        scores = pulls @ scores
        scores += (1 - scores.sum()) / n
        yield scores


def nth(steps: Iterator[Array], count: int) -> Array:
    return next(scores for number, scores in enumerate(steps, 1) if number == count)


def pull_matrix(graph: Stored) -> csr_array:
    degrees = graph.forward.degrees(0, graph.nodes)
    return vstack(
        [
            csr_array(
                (DAMPING / degrees[sources], sources.astype(np.int32), offsets.astype(np.int32)),
                shape=(len(offsets) - 1, graph.nodes),
            )
            for _, offsets, sources in graph.transpose.blocks()
        ],
        format="csr",
    )


def igraph_solver(pulls: csr_array) -> Solver:
    targets, sources = pulls.tocoo().coords
    graph = igraph.Graph(pulls.shape[0], directed=True)
    graph.add_edges(np.column_stack((sources, targets)))
    return lambda: graph.pagerank(damping=DAMPING)


def networkit_solver(pulls: csr_array, steps: int) -> Solver:
    targets, sources = pulls.tocoo().coords
    graph = networkit.Graph(pulls.shape[0], directed=True)
    graph.addEdges((sources.astype(np.uint64), targets.astype(np.uint64)))
    sinks = networkit.centrality.SinkHandling.DistributeSinks

    def solve() -> Array:
        ranker = networkit.centrality.PageRank(graph, DAMPING, tol=0, distributeSinks=sinks)
        ranker.maxIterations = steps
        return ranker.run().scores()

    return solve


def compare(name: str, graph: Stored, peers: list[str], repeat_s: float) -> None:
    forward, transpose, pulls = graph.forward, graph.transpose, pull_matrix(graph)
    # One step of SciPy's bounds the reference's error, whatever computed it.
    reference = pagerank(forward, transpose, tolerance=1e-14).scores
    stepped = pulls @ reference
    bound = np.abs(stepped + (1 - stepped.sum()) / graph.nodes - reference).sum() / (1 - DAMPING)
    # The peers that run the power method are told the fewest steps that are enough, and test nothing.
    errors = (np.abs(scores - reference).sum() for scores in power_steps(pulls))
    steps = next(number for number, error in enumerate(errors, 1) if error <= ERROR)
    loaders: dict[str, Callable[[], Solver]] = {
        "yongyai": lambda: lambda: pagerank(forward, transpose).scores,
        "igraph": lambda: igraph_solver(pulls),
        "NetworKit": lambda: networkit_solver(pulls, steps),
        "SciPy": lambda: lambda: nth(power_steps(pulls), steps),
    }
    rows, ours = {}, None
    for solver in "yongyai", *peers:
        solve, runs = loaders[solver](), []
        while sum(wall_s for wall_s, _ in runs) < repeat_s:
            started, cpu_s = time.perf_counter(), time.process_time()
            scores = solve()
            runs.append((time.perf_counter() - started, time.process_time() - cpu_s))
        wall_s, cpu_s = min(runs)
        ours = ours or wall_s
        rows[solver] = {
            "seconds": f"{wall_s:.3f}",
            "CPU seconds": f"{cpu_s:.3f}",
            "L1 error": f"{np.abs(scores - reference).sum():.1e}",
            "times yongyai's": f"{wall_s / ours:.1f}",
        }
    print_table(
        f"{name}: {graph.nodes:,} nodes, {pulls.nnz:,} edges, {steps} power steps. "
        f"The reference is within {bound:.0e}.",
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=GRAPHS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--scale", type=float, default=1.0, help="of the generated graphs' 20M edges")
    parser.add_argument("--repeat-s", type=float, default=2.0, help="repeat this long, and take the best run")
    options = parser.parse_args()
    for name in options.graphs:
        compare(name, GRAPHS[name](options.scale), options.peers, options.repeat_s)


if __name__ == "__main__":
    main()
