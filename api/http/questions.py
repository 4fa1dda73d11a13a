"""Questions over HTTP: which there are, and the limits within which they are answered."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakSet

import msgspec
from aiohttp import web

from api import questions
from api.asking.formats import to_csv, to_json
from api.asking.query import MAX_LIMIT, Answer, Query, Question
from api.asking.snapshots import Snapshots
from api.http.downloads import graphs
from api.http.errors import INERT, JSON, HttpError, public
from api.http.opening import Opener
from api.http.requests import request_values
from api.http.sharing import SharedAnswers
from api.http.slow import SlowWork
from api.values import convert
from crawler.common.errors import NoEntitiesError, UsageError, YongyaiError
from crawler.common.threads import on_own_thread

QUESTIONS = questions.QUESTIONS | {"graphs": Question(graphs, MAX_LIMIT)}
PRIVATE = ("why", "page")
STYLES = ("json", "csv")
MAX_STREAMS = 64

_STREAMED_ROWS = 1000  # Made at a time.


class Answerer:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self.opener, self.slow, self._shared = Opener(snapshots), SlowWork(), SharedAnswers()
        self._streams: WeakSet[AsyncIterator[bytes]] = WeakSet()
        self._streaming = asyncio.Lock()  # Streams take turns, so that together they use one thread.

    async def respond(self, question: Question, request: web.BaseRequest) -> web.Response:
        values = await request_values(request, question.parameters)
        style = values.pop("format", None) or "json"
        if style not in STYLES:
            raise UsageError("`format` must be json or csv")
        given: Any = convert(values, question.parameters)
        if not 1 <= given.limit <= MAX_LIMIT:
            raise UsageError(
                f"`limit` must be from 1 to {MAX_LIMIT}; pass `next` as `cursor` for more rows, "
                f"or ask {question.name}.{style} for all"
            )
        answer = await self._answer(question, given, 0, keep=False)
        pieces, headers = _formatted(question, answer, style)
        return web.Response(body=b"".join(pieces), headers=headers)

    async def stream(self, question: Question, style: str, request: web.BaseRequest) -> web.Response:
        """Every row. If making them fails midway, the connection is cut, so a part never looks whole."""
        values = await request_values(request, question.parameters)
        given = convert({"limit": 0, **values}, question.parameters)
        if len(self._streams) >= MAX_STREAMS:
            raise HttpError("busy", "too many downloads are under way; try again soon")
        await self.opener.call(lambda snapshots: question.prepare(snapshots, given))
        answer = await self.slow.run(question.name, lambda: question.prepare(self._snapshots, given)())
        pieces, headers = _formatted(question, replace(answer, block_rows=_STREAMED_ROWS), style)
        self._streams.add(body := self._off_the_loop(pieces))
        return web.Response(body=body, headers=headers)

    async def ask(self, name: str, values: Mapping[str, object], start: int = 0) -> Answer:
        """For the explorer, which sets its own limits. The text of an error is fit for the public."""
        question = QUESTIONS[name]
        try:
            given = convert(values, question.parameters)
            return await self._answer(question, given, start, keep=isinstance(question, Query))
        except NoEntitiesError:  # The explorer has words of its own for it.
            raise
        except YongyaiError as error:
            shown = public(error, self._snapshots.workspace)
            raise HttpError(shown.code, str(shown)) from None

    async def _answer(self, question: Question, given: Any, start: int, *, keep: bool) -> Answer:
        answer = await self.opener.call(lambda snapshots: question.prepare(snapshots, given, start))
        if isinstance(question, Query) and not question.is_slow(given):
            return answer()

        def work() -> Answer:
            # Choose again when its turn comes, since `forget` may have replaced the snapshot by then.
            return question.prepare(self._snapshots, given, start)().detached()

        read = [self._snapshots.identity(getattr(given, name, None)) for name in ("graph", "old", "new")]
        key = question.name, repr(msgspec.structs.astuple(given)), start, *read
        return await self._shared.get(key, partial(self.slow.run, question.name, work), keep=keep)

    async def _off_the_loop(self, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
        while True:
            async with self._streaming:
                piece = await on_own_thread(lambda: next(pieces, None))
            if piece is None:
                return
            yield piece


def _formatted(question: Question, answer: Answer, style: object) -> tuple[Iterator[bytes], dict[str, str]]:
    if style == "json":
        return to_json(answer), JSON
    headers = INERT | {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{question.name}.csv"',
        "Total-Rows": str(answer.rows.total),
    }
    if answer.next:
        headers["Next-Cursor"] = answer.next
    if answer.rows.note:
        headers["Note"] = answer.rows.note
    return to_csv(answer, question.columns_of(answer)), headers
