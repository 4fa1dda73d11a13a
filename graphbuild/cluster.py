"""Running a build's tasks on Dask. Only tasks and their small results travel: the data is in shared files."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

from crawler.common.errors import UsageError, YongyaiError
from crawler.common.workers import Worker
from graphbuild.stages.cache import parser_version

CONNECT_S = 5

P = ParamSpec("P")
T = TypeVar("T")

_local = threading.local()


class _Timed(NamedTuple):
    result: Any
    slot: Any  # Which thread of which worker ran it.
    started: float
    ended: float


class Cluster(Executor):
    """Dask as an executor, which also adds up how long its workers waited for tasks that were ready."""

    def __init__(self, client: Any, slots: int, scratch: Path) -> None:
        self._client, self.slots, self._scratch = client, slots, scratch
        self._pending: set[Any] = set()
        self._runs: list[tuple[float, _Timed]] = []  # With the time each was submitted.
        self._returning_s = 0.0

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        submitted = time.time()
        remote = self._client.submit(
            _run, _release(), self._scratch, partial(fn, *args, **kwargs), pure=False
        )
        self._pending.add(remote)
        remote.add_done_callback(partial(self._finish, future, submitted))
        return future

    def scheduling_s(self) -> float:
        """The mean wait of a worker between tasks, and the waits for each stage's last result."""
        waits, free_at = 0.0, dict[Any, float]()
        for submitted, run in sorted(self._runs, key=lambda pair: pair[1].started):
            waits += max(run.started - max(submitted, free_at.get(run.slot, 0)), 0)
            free_at[run.slot] = run.ended
        return waits / self.slots + self._returning_s

    def _finish(self, future: Future[Any], submitted: float, remote: Any) -> None:
        self._pending.discard(remote)
        try:
            run = remote.result()
        except BaseException as error:  # The build raises it.
            if type(error).__module__.startswith(("distributed", "concurrent", "asyncio")):
                error = YongyaiError(f"the cluster failed ({error}); check its logs, and build again")
            future.set_exception(error)
            return
        self._runs.append((submitted, run))
        if not self._pending:
            self._returning_s += max(time.time() - run.ended, 0)
        future.set_result(run.result)


@contextmanager
def connect(address: str, scratch: Path, inputs: Sequence[Path]) -> Iterator[Cluster]:
    """Join a scheduler whose workers run this release and see the build's files."""
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--cluster needs Dask; in the checkout, run `pip install '.[cluster]'`") from None
    try:
        client: Any = Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise YongyaiError(
            f"no Dask scheduler answers at {address} ({error}); start one with `dask scheduler`"
        ) from None
    with client:
        if not (slots := sum(client.nthreads().values())):
            raise YongyaiError(f"the scheduler at {address} has no workers; start some with `dask worker`")
        try:
            client.run(_check_worker, _release(), [scratch, *inputs])
        except (ImportError, AttributeError, RuntimeError) as error:
            raise YongyaiError(f"a worker cannot run yongyai ({error}); install this release there") from None
        yield Cluster(client, slots, scratch)


@cache
def _release() -> str:
    return f"{version('yongyai')} with parser {parser_version()}"


def _check_worker(release: str, shared: Sequence[Path]) -> None:
    if release != _release():
        raise YongyaiError(f"a worker has yongyai {_release()}, not {release}; install the same everywhere")
    for path in shared:
        if not path.exists():
            raise YongyaiError(f"a worker cannot see {path}; mount the shared file system at the same path")


def _run(release: str, scratch: Path, task: Callable[[], Any]) -> _Timed:
    """Dask cannot stop a running task, so each of its threads hands them to a process that can be killed."""
    from distributed import get_worker

    started = time.time()
    _check_worker(release, [scratch])  # This worker may have joined late, or the build have ended.
    if not hasattr(_local, "worker"):
        _local.worker = Worker(nicer=0)
    return _Timed(
        _local.worker.run(task), (get_worker().address, threading.get_ident()), started, time.time()
    )
