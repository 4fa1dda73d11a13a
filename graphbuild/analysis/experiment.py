"""The experiment of Xia, Liang and Guo (2006): how soon does a crawl find pages that it was never shown?"""

import random
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from crawler.common.errors import NotFoundError, UsageError
from crawler.common.workers import OverLimitError
from crawler.settings import Strategy
from crawler.topic.model import Topic, page_text
from crawler.topic.training import train
from graphbuild.analysis.archive import Archive
from graphbuild.analysis.replay import replay
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array

TARGETS, MIN_TARGETS = 50, 10
POSITIVES, NEGATIVES = 50, 200  # Training pages, at most.
MIN_NEGATIVES = 10
DISTANCE = 3  # Links from a seed to its target.


class Split(NamedTuple):
    """The part that each page plays in one trial, by node id."""

    relevant: frozenset[int]
    positives: list[int]
    negatives: list[int]
    targets: frozenset[int]
    seeds: list[int]


class Point(msgspec.Struct, gc=False):
    """How a strategy stands after some fetches, of which the seeds are the first."""

    strategy: str
    pages: int
    targets_found: int
    precision: float  # Targets found ÷ pages fetched.
    recall: float  # Targets found ÷ targets.
    harvest_rate: float  # Pages labelled relevant ÷ pages fetched.


def draw_split(
    graph: Graph, relevant: Collection[int], irrelevant: Collection[int] | None, seed: int
) -> Split:
    """Draw training pages, targets and seeds. Without `irrelevant`, every other fetched page counts as that.

    Training takes at most two thirds of the relevant pages, so a short list gives fewer of both kinds.
    """
    chance = random.Random(seed)
    fetched = graph.flagged(["fetched"], 0, graph.num_nodes)
    shuffled = chance.sample(sorted(relevant), len(relevant))
    positives = shuffled[: min(POSITIVES, len(shuffled) * 2 // 3)]
    seeds = _draw_seeds(graph, shuffled[len(positives) :], fetched, chance)
    if len(seeds) < MIN_TARGETS:
        raise UsageError(
            f"too few targets: of {len(relevant)} positive pages in the graph, {len(positives)} are for "
            f"training, and {len(seeds)} of the rest have a fetched page {DISTANCE} links before them, "
            f"where {MIN_TARGETS} are needed; list more pages, or crawl more around them"
        )
    others = np.setdiff1d(fetched if irrelevant is None else list(irrelevant), shuffled).tolist()
    if len(others) < MIN_NEGATIVES:
        raise UsageError(
            f"too few negative pages: {len(others)} are in the graph, where {MIN_NEGATIVES} are needed; "
            "list or crawl more pages on other topics"
        )
    negatives = chance.sample(others, min(NEGATIVES, len(others)))
    return Split(frozenset(relevant), positives, negatives, frozenset(seeds), list(seeds.values()))


def train_topic(graph: Graph, split: Split, seed: int) -> Topic:
    return train(_texts(graph, split.positives), _texts(graph, split.negatives), seed=seed)


def run(graph: Graph, split: Split, topic: Path, strategy: Strategy, budget: int) -> Iterator[Point]:
    """Yield the standing after each fetch, until the budget is spent or nothing is left to fetch."""
    found: set[int | None] = set()
    harvest = 0
    for pages, url in enumerate(replay(graph, list(map(graph.url, split.seeds)), topic, strategy, budget), 1):
        id = graph.named(url)
        harvest += id in split.relevant
        if id in split.targets:
            found.add(id)
        yield Point(
            strategy, pages, len(found), len(found) / pages, len(found) / len(split.targets), harvest / pages
        )


def _draw_seeds(graph: Graph, candidates: list[int], fetched: Array, chance: random.Random) -> dict[int, int]:
    """Return a seed for each of the first candidates that have one. No target is a seed."""
    seeds: dict[int, int] = {}
    for target in candidates:
        if len(seeds) == TARGETS:
            break
        if target not in seeds.values():
            starts = np.setdiff1d(np.intersect1d(_ring(graph, target), fetched), list(seeds))
            if len(starts):
                seeds[target] = int(chance.choice(starts))
    return seeds


def _ring(graph: Graph, target: int) -> Array:
    """Return the nodes whose shortest path to a target has DISTANCE edges, by the transpose graph."""
    seen = np.zeros(graph.num_nodes, bool)
    ring = np.array([target])
    for _ in range(DISTANCE):
        seen[ring] = True
        reached = np.zeros_like(seen)
        for sources in graph.transpose.gather(ring) if len(ring) else ():
            reached[sources] = True
        ring = np.flatnonzero(reached & ~seen)
    return ring


def _texts(graph: Graph, ids: Sequence[int]) -> list[str]:
    archive = Archive(graph)
    texts: list[str] = []
    for id in ids:
        if (capture := next(archive.captures(id), None)) is None:
            raise NotFoundError(
                f"graph {graph.name} has no stored page for {graph.url(id)}; the experiment needs the "
                "repository or the WARC files from which the graph was built"
            )
        if capture.ok and capture.is_html:
            with suppress(OverLimitError):  # The build has counted it.
                texts.append(page_text(capture))
    return texts
