"""Where a build's tasks run: in local processes, or on a cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from crawler.common.workers import Workers, available_cores
from graphbuild.cluster import connect
from graphbuild.settings import BuildSettings
from graphbuild.tasks.memory import Budget, divide


@contextmanager
def executor_for(
    settings: BuildSettings, scratch: Path, inputs: Sequence[Path], shares: int
) -> Iterator[tuple[Executor, Budget]]:
    """No more local workers start than there are `shares` of work, since each takes a moment."""
    if settings.cluster:
        with connect(settings.cluster, scratch, inputs) as cluster:
            yield cluster, divide(settings.memory, 1)._replace(workers=cluster.slots)
        return
    budget = divide(settings.memory, min(settings.workers or available_cores(), shares))
    with Workers(budget.workers) as workers:
        yield workers, budget
