"""Questions over HTTP: which there are, and the limits within which they are answered."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from api import questions
from api.asking.formats import to_csv, to_json
from api.asking.query import MAX_LIMIT, Answer, Query, Question
from api.asking.snapshots import Snapshots
from api.http.downloads import graphs
from api.http.errors import INERT, JSON, public
from api.http.opening import Opener
from api.http.requests import request_values
from api.http.slow import SlowWork
from api.values import convert
from crawler.common.errors import UsageError, YongyaiError

T = TypeVar("T")

QUESTIONS = questions.QUESTIONS | {"graphs": Question(graphs, MAX_LIMIT)}
PRIVATE = ("why", "page")


class Answerer:
    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self.opener, self.slow = Opener(snapshots), SlowWork()

    async def respond(self, question: Question, request: web.BaseRequest) -> web.Response:
        values = await request_values(request, question.parameters)
        style = values.pop("format", None) or "json"
        if style not in ("json", "csv"):
            raise UsageError("`format` must be json or csv")
        return await self._answer(question, values, _json if style == "json" else partial(_csv, question))

    async def ask(self, name: str, values: Mapping[str, object]) -> tuple[Answer, list[Any]]:
        """An answer and its rows. The text of an error is fit for the public."""
        try:
            return await self._answer(QUESTIONS[name], values, _with_rows)
        except YongyaiError as error:
            error.args = public(error, self._snapshots.workspace).args
            raise

    async def _answer(
        self, question: Question, values: Mapping[str, object], use: Callable[[Answer], T]
    ) -> T:
        given: Any = convert(values, question.parameters)
        if not 1 <= given.limit <= MAX_LIMIT:
            raise UsageError(f"`limit` must be from 1 to {MAX_LIMIT}; pass `next` as `cursor` for more rows")
        answer = await self.opener.call(lambda snapshots: question.prepare(snapshots, given))
        if isinstance(question, Query) and not question.is_slow(given):
            return use(answer())
        # Choose again when its turn comes, since `forget` may have replaced the snapshot by then.
        return await self.slow.run(question.name, lambda: use(question.prepare(self._snapshots, given)()))


def _json(answer: Answer) -> web.Response:
    return web.Response(body=b"".join(to_json(answer)), headers=JSON)


def _csv(question: Question, answer: Answer) -> web.Response:
    headers = INERT | {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{question.name}.csv"',
        "Total-Rows": str(answer.rows.total),
    }
    if answer.next:
        headers["Next-Cursor"] = answer.next
    if answer.rows.note:
        headers["Note"] = answer.rows.note
    return web.Response(body=b"".join(to_csv(answer, question.columns_of(answer))), headers=headers)


def _with_rows(answer: Answer) -> tuple[Answer, list[Any]]:
    return answer, [row for block in answer.blocks() for row in block]
