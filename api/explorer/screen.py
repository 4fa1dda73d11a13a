"""One screen of the explorer: its language, its questions, and the addresses that it links to."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from aiohttp import web

from api.asking.query import MAX_LIMIT, Answer
from api.explorer.language import LANGUAGES, preferred
from api.live.service import ServiceState
from crawler.common.errors import YongyaiError

Ask = Callable[[str, Mapping[str, object]], Awaitable[tuple[Answer, list[Any]]]]


@dataclass
class Listing:
    """The rows in one panel, and the question that gave them."""

    query: str
    values: Mapping[str, object]
    rows: list[Any] = field(default_factory=list)
    total: int = 0
    start: int = 0
    next: str | None = None
    note: str = ""
    error: str = ""


class Screen:
    def __init__(self, request: web.BaseRequest, root: str, state: ServiceState, ask: Ask) -> None:
        self.root, self.state, self.ask = root, state, ask
        self.path, self.given = request.path, dict(request.query)
        chosen = self.given.get("lang")
        self._kept = {"lang": chosen} if chosen in LANGUAGES else {}
        self.language = self._kept.get("lang") or preferred(request.headers.get("Accept-Language", ""))

    async def listing(self, query: str, **values: object) -> Listing:
        """Ask, from the cursor that the URL holds under the query's name. A failure spoils one panel only."""
        if cursor := self.given.get(query):
            values["cursor"] = cursor
        try:
            answer, rows = await self.ask(query, values)
        except YongyaiError as error:
            return Listing(query, values, error=str(error))
        return Listing(query, values, rows, answer.rows.total, answer.start, answer.next, answer.rows.note)

    def link(self, path: str, **values: object) -> str:
        """Another view, in the language that was chosen."""
        return self._address(path, {**values, **self._kept})

    def here(self, **changes: object) -> str:
        """This view with other values. None removes one."""
        return self._address(self.path, {**self.given, **changes})

    def data(self, query: str, values: Mapping[str, object], format: str | None = None) -> str:
        """The API's answer from its first row, with as many rows as one request gives."""
        whole = {**values, "limit": MAX_LIMIT, "cursor": None, "format": format}
        return self._address(f"/api/v1/{query}", whole)

    def _address(self, path: str, values: Mapping[str, object]) -> str:
        pairs = {name: value for name, value in values.items() if value is not None}
        query = urlencode(pairs, safe=":/*", errors="replace")
        return self.root + path + (query and f"?{query}")
