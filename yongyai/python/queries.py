"""Each query as a method.

The signatures are written out so that editors, Jupyter and type checkers can read them. A test keeps them
equal to the definitions in `api`, from which `help()` also gets what each parameter means.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from api.asking.query import Rows
from api.asking.snapshots import Snapshots
from api.monitoring.page import StoredPage
from api.monitoring.status import Fact, Section
from api.monitoring.why import Explanation
from api.queries.communities import Community, Member, Similar
from api.queries.context import Context
from api.queries.diff import Change, Show
from api.queries.gaps import BrokenLink, Unlisted, Unvisited
from api.queries.maps import DEFAULT_NODES, Between, Place
from api.queries.nodes import Found, FoundGroup, Missed, Personalised, Stats
from api.queries.path import GroupStep, Step
from api.queries.referrers import Referrer, ReferrerInContext
from api.queries.spam import Suspect
from api.queries.structure import Degree, Structure
from api.queries.top import Leader, Order
from api.questions import QUESTIONS
from api.values import convert
from graphbuild.search.match import Match
from graphbuild.snapshot.graph import Anchor, Link
from graphbuild.snapshot.groups import GroupLink, SiteLevel
from graphbuild.snapshot.level import LevelName, Ranked
from yongyai.python.arguments import Method, Texts, documented, given
from yongyai.python.results import Results
from yongyai.python.shadowing import refuse_shadowing
from yongyai.python.wording import errors_in_python, in_python


def _query(method: Method) -> Method:
    return documented(QUESTIONS[method.__name__].parameters)(method)


class Queries:
    """A query gives all its rows, unless it is given a `limit`."""

    def __init__(self, folder: Path) -> None:
        self._snapshots = Snapshots(folder)

    def _ask(self, name: str, arguments: Mapping[str, Any], advice: str | None = None) -> Results[Any]:
        """`advice` names a column whose text may mention commands and flags."""
        question = QUESTIONS[name]
        with errors_in_python():
            values = convert({"limit": 0, **given(arguments, question.parameters)}, question.parameters)
            answer = question.prepare(self._snapshots, values)()
        if advice:
            rows = answer.rows.read(0, answer.rows.total)
            for row in rows:
                setattr(row, advice, in_python(getattr(row, advice)))
            answer = replace(answer, rows=Rows.of(rows))
        return Results(question, answer)

    @_query
    def stats(
        self, *, level: LevelName = "page", graph: str | None = None, limit: int | None = None
    ) -> Results[Stats]:
        """The size of the graph."""
        return self._ask("stats", locals())

    @_query
    def node(
        self,
        url: str | None = None,
        *,
        id: int | None = None,
        urls: Texts | None = None,
        level: LevelName = "page",
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Found | FoundGroup | Missed]:
        """A node's rank and degrees, with a page's title or the size of a host or domain."""
        return self._ask("node", locals())

    @_query
    def outlinks(
        self, url: str, *, level: LevelName = "page", graph: str | None = None, limit: int | None = None
    ) -> Results[Link | GroupLink]:
        """Where a page, host or domain links to."""
        return self._ask("outlinks", locals())

    @_query
    def backlinks(
        self,
        url: str,
        *,
        level: LevelName = "page",
        external: bool = False,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Link | GroupLink]:
        """Who links to a page, host or domain, best-ranked first."""
        return self._ask("backlinks", locals())

    @_query
    def referrers(
        self,
        url: str,
        *,
        source: str | None = None,
        level: SiteLevel | None = None,
        context: bool = False,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Referrer | ReferrerInContext]:
        """Every link from outside into any page of a host, a domain or an entity."""
        return self._ask("referrers", locals())

    @_query
    def anchors(
        self, url: str, *, level: LevelName = "page", graph: str | None = None, limit: int | None = None
    ) -> Results[Anchor]:
        """The words with which a page is linked, or a site from outside, commonest first."""
        return self._ask("anchors", locals())

    @_query
    def pagerank(
        self,
        url: str | None = None,
        *,
        seeds: Texts | None = None,
        level: LevelName = "page",
        within: str | None = None,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Ranked | Personalised]:
        """One node's PageRank, or all nodes, best first."""
        return self._ask("pagerank", locals())

    @_query
    def search(
        self,
        q: str,
        *,
        within: str | None = None,
        fold: bool = True,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Match]:
        """The pages with these words in their title, anchors or text, best first."""
        return self._ask("search", locals())

    @_query
    def top(
        self,
        *,
        by: Order = "pagerank",
        level: LevelName = "page",
        within: str | None = None,
        fetched: bool = True,
        per_host: int | None = None,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Leader]:
        """The leading pages, hosts or domains."""
        return self._ask("top", locals())

    @_query
    def degrees(
        self,
        *,
        level: LevelName = "page",
        all: bool = False,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Degree]:
        """How many nodes have each in-degree and each out-degree, lowest degree first."""
        return self._ask("degrees", locals())

    @_query
    def structure(
        self,
        *,
        level: LevelName = "page",
        all: bool = False,
        within: str | None = None,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Structure]:
        """The strong and weak components, and the parts of the bow-tie."""
        return self._ask("structure", locals())

    @_query
    def context(
        self,
        url: str,
        *,
        source: str | None = None,
        external: bool = False,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Context]:
        """The text around the links to a page, best-ranked linking page first."""
        refuse_shadowing()  # Its rows are made by a worker process.
        return self._ask("context", locals())

    @_query
    def path(
        self,
        url: str,
        to: str,
        *,
        level: LevelName = "page",
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Step | GroupStep]:
        """A shortest way along links from one page, host or domain to another. No rows if there is none."""
        return self._ask("path", locals())

    @_query
    def communities(
        self,
        url: str | None = None,
        *,
        members: int | None = None,
        level: SiteLevel = "host",
        within: str | None = None,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Community | Member]:
        """Groups of hosts that link mostly to each other, largest first."""
        return self._ask("communities", locals())

    @_query
    def map(
        self,
        *,
        level: SiteLevel = "host",
        within: str | None = None,
        top: int = DEFAULT_NODES,
        fetched: bool = True,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Place]:
        """The best-ranked sites, laid out by the links between them."""
        return self._ask("map", locals())

    @_query
    def between(
        self,
        *,
        level: SiteLevel = "host",
        within: str | None = None,
        top: int = DEFAULT_NODES,
        fetched: bool = True,
        graph: str | None = None,
        limit: int | None = None,
    ) -> Results[Between]:
        """The edges between the best-ranked sites, with their numbers of links."""
        return self._ask("between", locals())

    @_query
    def similar(
        self, url: str, *, level: LevelName = "page", graph: str | None = None, limit: int | None = None
    ) -> Results[Similar]:
        """What is linked to from the same places as this page, host or domain, most alike first."""
        return self._ask("similar", locals())

    @_query
    def spam(self, trusted: Texts, *, graph: str | None = None, limit: int | None = None) -> Results[Suspect]:
        """The hosts most likely to be link spam, with reasons and example links."""
        return self._ask("spam", locals())

    @_query
    def broken(self, *, graph: str | None = None, limit: int | None = None) -> Results[BrokenLink]:
        """The links to pages that answered 404 or 410."""
        return self._ask("broken", locals())

    @_query
    def discover(
        self, *, level: Literal["host", "entity"] = "host", graph: str | None = None, limit: int | None = None
    ) -> Results[Unvisited | Unlisted]:
        """The best-ranked hosts not yet crawled, or the unlisted sites that most entities link to."""
        return self._ask("discover", locals())

    @_query
    def diff(
        self, old: str, new: str, *, show: Show = "summary", limit: int | None = None
    ) -> Results[Change]:
        """What changed between two snapshots."""
        return self._ask("diff", locals())

    @_query
    def status(self, *, section: Section | None = None, limit: int | None = None) -> Results[Fact]:
        """How the crawl stands: its URLs by outcome, its sites, and what became of each seed."""
        return self._ask("status", locals(), advice="detail")

    @_query
    def why(self, url: str, *, limit: int | None = None) -> Results[Explanation]:
        """Whether a URL was fetched, why not, and by which links it was found."""
        return self._ask("why", locals(), advice="advice")

    @_query
    def page(
        self, url: str, *, headers: bool = False, text: bool = False, limit: int | None = None
    ) -> Results[StoredPage]:
        """The page that is stored for a URL, as the server sent it."""
        return self._ask("page", locals())
