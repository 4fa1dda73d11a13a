"""One screen of the explorer: its language, its snapshot, its questions, and where it links to."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlencode

from aiohttp import web

from api.asking.query import Answer
from api.explorer.language import LANGUAGES, preferred
from api.explorer.owner import Owner
from api.explorer.watch import Watch
from api.live.service import Service
from api.queries.nodes import Stats
from crawler.common.errors import NoEntitiesError, YongyaiError

PANEL_ROWS, TABLE_ROWS = 10, 50


class Ask(Protocol):
    def __call__(self, name: str, values: Mapping[str, object], start: int = 0) -> Awaitable[Answer]: ...


class Site(NamedTuple):
    """What all screens of one server share."""

    service: Service
    root: str  # It goes before every path that is linked to.
    ask: Ask
    owner: Owner
    watch: Watch


class ProblemError(Exception):
    """Something to tell the visitor, in their language. `words` is the key of its phrase."""

    def __init__(
        self,
        words: str,
        status: int = 400,
        *,
        subject: str = "",
        detail: str = "",
        links: Mapping[str, str] = {},
    ) -> None:
        self.words, self.status, self.subject = words, status, subject
        self.detail = detail  # In English.
        self.links = links  # The next steps: each one's phrase and address.

    @classmethod
    def of(cls, error: YongyaiError, within: str = "") -> "ProblemError":
        """`within` is the filter that the question had."""
        if isinstance(error, NoEntitiesError):
            return cls("no_entities", 404)
        code = error.code if error.code in _STATUSES else "internal"
        words = "bad_within" if within and code == "not_found" else f"error_{code}"
        return cls(words, _STATUSES[code], subject=within, detail=str(error))


_STATUSES = {
    "bad_request": 400,
    "forbidden": 403,
    "not_found": 404,
    "expired": 410,
    "too_large": 413,
    "internal": 500,
    "busy": 503,
    "no_graph": 503,
    "timeout": 504,
}


@dataclass
class Listing:
    """The rows in one panel, and the question that gave them."""

    panel: str  # Its id, under which the URL holds its first row.
    query: str
    values: Mapping[str, object]
    start: int
    size: int
    rows: Sequence[Any] = field(default_factory=list)
    total: int = 0
    note: str = ""
    tags: Sequence[str] = ()
    problem: ProblemError | None = None


class Screen:
    def __init__(self, request: web.BaseRequest, site: Site) -> None:
        self.request, self.site, self.root = request, site, site.root
        self.path, self.given = request.path, {name: value for name, value in request.query.items() if value}
        if self.given.get("lang") not in LANGUAGES:
            self.given.pop("lang", None)
        self.language = self.given.get("lang") or preferred(request.headers.get("Accept-Language", ""))
        self.kept: dict[str, str] = {
            name: self.given[name] for name in ("lang", "graph") if name in self.given
        }
        self.proof = site.owner.proof_for(request)  # Empty unless the owner is looking.
        self.graph: str | None = None  # The one snapshot that all its questions are put to.
        self.is_newest = True

    async def choose_graph(self) -> Stats:
        """The one that the URL names, or else the newest."""
        answer = await self.site.ask("stats", {})
        if (named := self.given.get("graph", answer.graph)) != answer.graph:
            newest = answer.graph
            try:
                answer = await self.site.ask("stats", {"graph": named})
            except YongyaiError as error:
                if error.code != "not_found":
                    raise
                links = {"open_newest": self.here(graph=None)}
                raise ProblemError("graph_gone", 404, subject=named or "", links=links) from None
            self.is_newest = answer.graph == newest
        self.graph = answer.graph
        stats: Stats = answer.listed()[0]
        return stats

    async def rows(self, query: str, **values: object) -> list[Any]:
        """All of them, unless a `limit` is given."""
        return (await self.site.ask(query, {"limit": 0, **self._on_graph(query, values)})).listed()

    async def listing(self, query: str, size: int = PANEL_ROWS, panel: str = "", **values: object) -> Listing:
        """Ask for one panel's rows. A failure spoils that panel only."""
        listing = Listing(
            panel or query, query, self._on_graph(query, values), self.start(panel or query), size
        )
        try:
            answer = await self.site.ask(query, {**listing.values, "limit": size}, listing.start)
        except YongyaiError as error:
            listing.problem = ProblemError.of(error, str(values.get("within") or ""))
            return listing
        listing.rows, listing.total = answer.listed(), answer.rows.total
        listing.note, listing.tags = answer.rows.note, answer.rows.tags
        return listing

    def start(self, panel: str) -> int:
        text = self.given.get(panel, "")
        return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0

    def choice(self, name: str, choices: Sequence[str], default: str | None = None) -> str:
        """The URL's value if it is one of some choices, and else the default or the first."""
        return self.given[name] if self.given.get(name) in choices else default or choices[0]

    def link(self, path: str, **values: object) -> str:
        """Another view, in the language and of the snapshot that were chosen."""
        return self.address(path, {**self.kept, **values})

    def here(self, **changes: object) -> str:
        """This view with other values. None removes one."""
        return self.address(self.path, {**self.given, **changes})

    def turned(self, listing: Listing, start: int) -> str:
        """This view with one panel at another row. It names the snapshot, so no build can change it."""
        graph = {"graph": self.graph} if "graph" in listing.values else {}
        return self.here(**graph, **{listing.panel: start or None}) + f"#{listing.panel}"

    def download(self, query: str, values: Mapping[str, object], style: str) -> str:
        return self.address(f"/api/v1/{query}.{style}", self._on_graph(query, values))

    def address(self, path: str, values: Mapping[str, object]) -> str:
        pairs = {
            name: str(value).lower() if isinstance(value, bool) else value for name, value in values.items()
        }
        present = {name: value for name, value in pairs.items() if value is not None}
        query = urlencode(present, doseq=True, safe=":/*", errors="replace")
        return self.root + path + (query and f"?{query}")

    def _on_graph(self, query: str, values: Mapping[str, object]) -> dict[str, object]:
        graph = {} if query in ("diff", "graphs", "status") else {"graph": self.graph}
        return {name: value for name, value in {**values, **graph}.items() if value is not None}


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})
