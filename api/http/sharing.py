"""Costly answers that many ask for at once, as when a class opens one link, are worked out once."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from typing import Any

from api.asking.query import Answer

KEPT_ROWS = 200_000  # Of all the answers that are kept.

_ROWS_AN_ANSWER = 100  # What each counts for besides its rows.


class SharedAnswers:
    def __init__(self) -> None:
        self._under_way: dict[Hashable, asyncio.Task[Answer]] = {}
        self._kept: OrderedDict[Hashable, Answer] = OrderedDict()  # The least recently used first.
        self._kept_rows = 0

    async def get(
        self, key: Hashable, work: Callable[[], Coroutine[Any, Any, Answer]], *, keep: bool
    ) -> Answer:
        """Join the work that is under way for a key, or start it. An answer to `keep` must be `detached`."""
        if keep and key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key]
        if (task := self._under_way.get(key)) is None:
            task = self._under_way[key] = asyncio.create_task(work())
            task.add_done_callback(lambda _: self._finish(key))
        answer = await asyncio.shield(task)  # One asker may leave while others still wait.
        # An answer with a note lacks something that may come, such as a search index.
        if keep and key not in self._kept and not answer.rows.note:
            self._keep(key, answer)
        return answer

    def _finish(self, key: Hashable) -> None:
        if not (task := self._under_way.pop(key)).cancelled():
            task.exception()  # Or asyncio would report the failure of work that no one waits for.

    def _keep(self, key: Hashable, answer: Answer) -> None:
        self._kept[key] = answer
        self._kept_rows += _size(answer)
        while self._kept_rows > KEPT_ROWS:
            self._kept_rows -= _size(self._kept.popitem(last=False)[1])


def _size(answer: Answer) -> int:
    return answer.stop - answer.start + _ROWS_AN_ANSWER
