"""Worker processes that survive hostile pages.

A few kilobytes of HTML can keep the parser busy for minutes or take gigabytes, inside C code that no
thread can interrupt. So tasks run in subprocesses, and wrap each risky step in `with limits():`. The
kernel kills a worker that passes the deadline. Its task then runs again in a new worker, where that
one step raises `OverLimitError` at once. Tasks must be deterministic, and safe to run twice.
"""

import io
import mmap
import os
import pickle
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from crawler.common.errors import YongyaiError
from crawler.common.process import set_up

STEP_CPU_S = 5.0  # Processor time, so a busy or sleeping machine gives the same result.
STEP_BYTES = 256 << 20

_LARGE_BYTES = 48 << 20  # A task that grows by more is a large one.
_WATCH_S = 0.02
_LONG_RESULT_BYTES = 2 << 20

P = ParamSpec("P")
T = TypeVar("T")


class OverLimitError(Exception):
    """A step took more time or memory than it may."""


class Workers(ThreadPoolExecutor):
    """An executor of `count` worker processes, each minded by a thread.

    They are `nicer` than a process of ordinary priority, because their parent may have queries to answer.
    With `one_large`, only one task at a time may take much memory, and any other that tries is paused.
    """

    def __init__(self, count: int, nicer: int = 5, *, one_large: bool = False) -> None:
        super().__init__(count, thread_name_prefix="worker")
        large_turn = threading.Lock() if one_large else None
        self._workers = [Worker(nicer, large_turn) for _ in range(count)]
        self._idle = list(self._workers)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop the workers. `cancel_futures` ends the running tasks too."""
        super().shutdown(wait=wait and not cancel_futures, cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.close()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.shutdown(cancel_futures=kind is not None)

    def _run(self, task: Callable[[], T]) -> T:
        worker = self._idle.pop()
        try:
            return worker.run(task)
        finally:
            self._idle.append(worker)


class Worker:
    """One subprocess, replaced whenever it dies. It runs one task at a time."""

    def __init__(self, nicer: int, large_turn: "threading.Lock | None" = None) -> None:
        self._nicer, self._large_turn, self._closed = nicer, large_turn, False
        self._in_use = threading.Lock()
        self._start()

    def run(self, task: Callable[[], T]) -> T:
        try:
            with self._in_use:
                return self._run(task)
        finally:
            if self._closed:
                self._close_descriptors()

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        self._process.wait()
        self._close_descriptors()

    def _close_descriptors(self) -> None:
        """Not under a running task, which does this as it ends. The garbage collector might take days."""
        if self._in_use.acquire(blocking=False):
            self._connection.close()
            self._step.release()
            if self._process.stdin:
                self._process.stdin.close()
            self._in_use.release()

    def _run(self, task: Callable[[], T]) -> T:
        if self._closed:
            raise YongyaiError("the workers have been stopped")
        defeated: set[int] = set()
        unexplained = 0
        while True:
            with suppress(EOFError, ConnectionError):
                self._connection.send((task, defeated))
                result: T
                data = self._receive()
                result, error = (
                    pickle.load(_GivingWay(data)) if len(data) > _LONG_RESULT_BYTES else pickle.loads(data)
                )
                break
            status = self._process.wait()
            # SIGKILL comes from outside, and says nothing about the page.
            if self._step[0] and status != -signal.SIGKILL:
                defeated.add(self._step[0])
            else:
                unexplained += 1
            if not self._closed:
                self._start()
            if self._closed or unexplained > 1:
                raise YongyaiError(
                    f"a worker process ended with status {status}; free some memory and try again"
                )
        if error:
            raise error
        return result

    def _receive(self) -> bytes:
        if self._large_turn is None or not self._grows_large():
            return self._connection.recv_bytes()
        # The pause does not count against a step's limit, which is in processor time.
        self._process.send_signal(signal.SIGSTOP)
        with self._large_turn:
            self._process.send_signal(signal.SIGCONT)
            return self._connection.recv_bytes()

    def _grows_large(self) -> bool:
        """Wait until the task has ended or has grown large, and tell which."""
        at_first = None
        while not self._connection.poll(_WATCH_S):
            resident = _resident_bytes(self._process.pid)
            at_first = at_first or resident
            if resident > at_first + _LARGE_BYTES:
                return True
        return False

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs, tempfile.TemporaryFile(buffering=0) as shared:
            shared.write(bytes(8))  # A hole would be filled through the map, by SIGBUS on a full disk.
            self._step = _step_number(shared.fileno())
            descriptors = theirs.fileno(), shared.fileno()
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-c",
                    f"from {__name__} import _serve; _serve{(*descriptors, self._nicer)}",
                ],
                pass_fds=descriptors,
                stdin=subprocess.PIPE,  # Never written: it closes when this process dies.
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # Ctrl-C is for the parent, which knows when it is safe to stop.
            )


class _GivingWay(io.BytesIO):
    """Lets other threads run between the frames of a pickle.

    `pickle.loads` keeps the GIL to the end, which for a page of 150,000 links stops an event loop for 0.1 s.
    """

    def read(self, size: int | None = -1, /) -> bytes:
        time.sleep(0)
        return super().read(size)


def _resident_bytes(pid: int) -> int:
    """Return 0 if the process has gone, or if this is not Linux."""
    try:
        return int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Limits:
    """The limits on the steps of one task. They do nothing outside a worker."""

    def __init__(self) -> None:
        self.running: memoryview | None = None  # The step's number, or 0, where the parent can read it.
        self.steps = 0
        self.defeated: set[int] = set()
        self._usual = resource.getrlimit(resource.RLIMIT_AS)
        self._statm: int | None = None

    def watch(self, running: memoryview) -> None:
        self.running = running
        # Only Linux enforces a limit on address space, and only Linux has this file.
        if self._usual[0] == resource.RLIM_INFINITY and (statm := Path("/proc/self/statm")).exists():
            self._statm = os.open(statm, os.O_RDONLY)

    def __enter__(self) -> None:
        if self.running is None:
            return
        self.steps += 1
        if self.steps in self.defeated:
            raise OverLimitError
        self.running[0] = self.steps
        signal.setitimer(signal.ITIMER_PROF, STEP_CPU_S)  # Unhandled, SIGPROF ends the process.
        if self._statm is not None:
            mapped = int(os.pread(self._statm, 32, 0).split()[0]) * mmap.PAGESIZE
            resource.setrlimit(resource.RLIMIT_AS, (mapped + STEP_BYTES, self._usual[1]))

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self.running is not None:
            resource.setrlimit(resource.RLIMIT_AS, self._usual)
            signal.setitimer(signal.ITIMER_PROF, 0)
            self.running[0] = 0
        if kind is MemoryError:
            raise OverLimitError


_limits = _Limits()


def limits() -> _Limits:
    """Return a context that bounds the time and the memory of one step. Steps do not nest."""
    return _limits


def _step_number(descriptor: int) -> memoryview:
    return memoryview(mmap.mmap(descriptor, 8)).cast("q")


def _die_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def _serve(connection_descriptor: int, shared_descriptor: int, nicer: int) -> None:
    connection: Connection[Any, Any] = Connection(connection_descriptor)
    _limits.watch(_step_number(shared_descriptor))
    os.nice(max(nicer - os.nice(0), 0))
    set_up()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(_answer(connection.recv_bytes()))


def _answer(request: bytes) -> bytes:
    try:
        task, _limits.defeated = pickle.loads(request)
        _limits.steps = 0
        return pickle.dumps((task(), None))
    except Exception as error:  # The parent raises it.
        error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return pickle.dumps((None, error))
