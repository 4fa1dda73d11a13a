"""A graph as an object of igraph or NetworkX. Both libraries are optional."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from crawler.common.errors import UsageError
from graphbuild.storage.columns import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def to_igraph(matrix: "csr_array", names: list[str], scores: Array, *, weighted: bool) -> Any:
    graph, edges = _library("igraph").Graph(len(names), directed=True), matrix.tocoo()
    graph.add_edges(np.column_stack(edges.coords))
    graph.vs["name"], graph.vs["pagerank"] = names, scores.tolist()
    if weighted:
        graph.es["weight"] = edges.data.astype(int).tolist()
    return graph


def to_networkx(matrix: "csr_array", names: list[str], scores: Array, *, weighted: bool) -> Any:
    graph, edges = _library("networkx").DiGraph(), matrix.tocoo()
    for id, score in enumerate(scores.tolist()):
        graph.add_node(names[id], id=id, pagerank=score)
    sources, targets = (map(names.__getitem__, ids.tolist()) for ids in edges.coords)
    if weighted:
        graph.add_weighted_edges_from(zip(sources, targets, edges.data.astype(int).tolist(), strict=True))
    else:
        graph.add_edges_from(zip(sources, targets, strict=True))
    return graph


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise UsageError(f"to_{name}() needs {name}; run `pip install {name}`") from None
