"""Slow work, off the event loop and few at a time."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import TypeVar

from api.http.errors import HttpError
from crawler.common.threads import on_own_thread

T = TypeVar("T")

MAX_RUNNING = 3
MAX_WAITING = 64  # Of each kind.
MAX_WAIT_S = 10
MAX_RUN_S = 60


class SlowWork:
    """One of each kind runs at a time, so a flood of one query leaves room for the others."""

    def __init__(self) -> None:
        self.waiting: Counter[str] = Counter()
        self.running: set[asyncio.Task[object]] = set()
        self._places = asyncio.Semaphore(MAX_RUNNING)
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, kind: str, work: Callable[[], T]) -> T:
        task = asyncio.create_task(_on_a_thread(work, await self._wait_for_place(kind)))
        self.running.add(task)
        task.add_done_callback(self._forget)
        # A thread cannot be stopped, so work that is given up on keeps its place until it ends.
        await asyncio.wait([task], timeout=MAX_RUN_S)
        if not task.done():
            raise HttpError("timeout", f"no answer in {MAX_RUN_S} s; ask for less, or download the graph")
        return task.result()

    async def _wait_for_place(self, kind: str) -> AsyncExitStack:
        self.waiting[kind] += 1
        try:
            patience_s = MAX_WAIT_S if self.waiting[kind] <= MAX_WAITING else 0
            async with AsyncExitStack() as place, asyncio.timeout(patience_s):
                await place.enter_async_context(self._turns[kind])
                await place.enter_async_context(self._places)
                return place.pop_all()
        except TimeoutError:
            headers = {"Retry-After": str(MAX_WAIT_S)}
            raise HttpError("busy", "too many costly queries are waiting; try again soon", headers) from None
        finally:
            self.waiting[kind] -= 1

    def _forget(self, task: asyncio.Task[T]) -> None:
        self.running.discard(task)
        if not task.cancelled():
            task.exception()  # Or asyncio would report the failure of work that no one waits for.


async def _on_a_thread(work: Callable[[], T], place: AsyncExitStack) -> T:
    async with place:
        return await on_own_thread(work)
