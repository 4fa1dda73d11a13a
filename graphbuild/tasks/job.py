"""What the stages share: a scratch folder, the size of a task, and a way to run tasks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np

from graphbuild.storage.columns import Array

Progress = Callable[[str, int, int], None]
Item = TypeVar("Item")
Result = TypeVar("Result")

SAMPLES_PER_PARTITION = 128


@dataclass(frozen=True)
class Job:
    """The part of a build that travels with each task.

    An item's *weight* estimates the bytes of memory that a task needs for it, and no task is given much
    more than `partition_weight`.
    """

    scratch: Path
    partition_weight: int

    def path(self, kind: str, index: int = 0) -> Path:
        return self.scratch / f"{kind}-{index}.arrow"

    def shared_among(self, workers: int, weight: int) -> "Job":
        """Make the partitions smaller if work of this weight would leave a worker idle."""
        return Job(self.scratch, min(self.partition_weight, max(weight // (2 * workers), 8 << 20)))

    def buckets(self, samples: Iterable[list[int]], nodes: int, node_weight: int) -> list[tuple[int, int]]:
        """Ranges of nodes with at most a partition's worth of sampled edges, and of nodes."""
        even_cuts = range(0, nodes, max(self.partition_weight // node_weight, 1))
        return list(pairwise(sorted({*even_cuts, *splitters(list(chain.from_iterable(samples))), nodes})))

    def sample(self, weights: Array, seed: int) -> Array:
        """Pick rows at equal steps of weight. A heavy row is picked several times."""
        ends = np.cumsum(weights)
        step = max(self.partition_weight // SAMPLES_PER_PARTITION, 1)
        start = seed * 2_654_435_761 % step  # Scattered, so that inputs lighter than a step are seen too.
        return np.searchsorted(ends, np.arange(start, ends[-1] if len(ends) else 0, step), "right")


def splitters(samples: list[Item]) -> list[Item]:
    """The values that cut all the sampled rows into ranges of one partition each. No range is empty."""
    ordered = sorted(samples)  # type: ignore[type-var]
    return list(dict.fromkeys(ordered[::SAMPLES_PER_PARTITION]))[1:]


@dataclass(frozen=True)
class Runner:
    executor: Executor
    progress: Progress

    def run(self, stage: str, task: Callable[[int, Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call `task(index, item)` for each item, and return the results in order."""
        return list(self.each(stage, task, items))

    def each(
        self, stage: str, task: Callable[[int, Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Like `run`, but each result can be used while later tasks are running."""
        self.progress(stage, 0, len(items))
        for done, result in enumerate(self.executor.map(task, range(len(items)), items), 1):
            yield result
            self.progress(stage, done, len(items))
