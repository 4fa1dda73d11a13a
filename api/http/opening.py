"""Getting snapshots for the event loop, which must never open one itself."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from api.asking.snapshots import Snapshots
from crawler.common.threads import on_own_thread
from graphbuild import Graph

T = TypeVar("T")

MAX_OPENING = 4


class Opener:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots, self._only_open = snapshots, _OnlyOpen(snapshots)
        self._turns: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()
        self._places = asyncio.Semaphore(MAX_OPENING)

    async def call(self, choose: Callable[[Snapshots], T]) -> T:
        """Call `choose` at once if the snapshots that it gets are open, and else again on a thread."""
        try:
            return choose(self._only_open)
        except _NotOpenError as error:
            turn = self._turns.setdefault(error.name, asyncio.Lock())
        async with turn:  # The first to come opens it for all.
            with suppress(_NotOpenError):
                return choose(self._only_open)
            async with self._places:
                return await on_own_thread(partial(choose, self._snapshots))


class _NotOpenError(Exception):
    def __init__(self, name: str | None) -> None:
        self.name = name


class _OnlyOpen(Snapshots):
    """Gives what other `Snapshots` have open."""

    def __init__(self, snapshots: Snapshots) -> None:
        super().__init__(snapshots.workspace)
        self._snapshots = snapshots

    def get(self, name: str | None = None) -> Graph:
        if (graph := self._snapshots.if_open(name)) is None:
            raise _NotOpenError(name)
        return graph
