"""A web that changes from month to month, and a plain model of what its graph should be after each round."""

import random
import time
from dataclasses import dataclass, field

from crawler.fetch.request import Failure, Fault, Request
from crawler.reasons import Code
from crawler.storage.capture import INCOMPLETE, Capture

_TROUBLES = "down", "overloaded", "refuses", "maintenance", "challenge"
_NOTICES = {
    "maintenance": "<title>Sorry</title><p>Back soon.</p>",
    "challenge": "<title>Just a moment...</title><p>Checking your browser. Ray {}</p>",
}

Edges = set[tuple[str, str]]


@dataclass
class _Page:
    links: list[str]
    edition: int = 0
    is_forbidden: bool = False
    is_cut: bool = False  # In this month.


@dataclass
class _Site:
    pages: dict[str, _Page] = field(default_factory=dict)  # By path.
    trouble: str = ""
    moved_to: str = ""
    is_dead: bool = False
    has_validators: bool = False


class ChangingWeb:
    """It is a `Fetcher`. The same seed and month give the same web."""

    concurrency = 32

    def __init__(self, sites: int, pages: int, seed: int, month: int = 0) -> None:
        self._chance = random.Random(seed)
        self.sites = {f"s{n}.test": _Site(has_validators=n % 2 == 0) for n in range(sites)}
        self.seeds = [f"http://{host}/" for host in self.sites]
        self.is_offline = False  # Our own proxy is down.
        self._known = [f"{seed}{n or ''}" for seed in self.seeds for n in range(pages)]
        for host, site in self.sites.items():
            own = [f"http://{host}/{n}" for n in range(1, pages)]
            site.pages = {f"/{n or ''}": _Page(self._some_links() + own * (n == 0)) for n in range(pages)}
        for _ in range(month):
            self.pass_a_month()

    def pass_a_month(self) -> None:
        chance = self._chance
        self.is_offline = chance.random() < 0.08
        for host, site in list(self.sites.items()):
            site.is_dead |= chance.random() < 0.01
            if not (site.trouble and chance.random() < 0.4):
                site.trouble = chance.choice(_TROUBLES) if chance.random() < 0.12 else ""
            if site.moved_to:
                site.trouble = ""
            elif chance.random() < 0.01:
                site.moved_to, site.trouble = f"new-{host}", ""
                self.sites[site.moved_to], site.pages = _Site(site.pages), {}
            for path, page in list(site.pages.items()):
                page.is_cut, luck = chance.random() < 0.02, chance.random()
                if luck < 0.05:
                    page.links, page.edition = page.links[1:] + self._some_links()[:1], page.edition + 1
                elif luck < 0.06:
                    page.links.append(url := f"http://{host}/{len(self._known)}")
                    self._known.append(url)
                    site.pages[url.removeprefix(f"http://{host}")] = _Page(self._some_links())
                elif luck < 0.065 and path != "/" and len(site.pages) > 8:
                    del site.pages[path]
                elif luck < 0.07 and path != "/":
                    page.is_forbidden = not page.is_forbidden

    def find(self, url: str) -> tuple[_Site, str]:
        _, _, host, path = url.split("/", 3)
        return self.sites[host], f"/{path}"

    async def fetch(self, request: Request) -> Capture | Failure:
        site, path = self.find(request.url)
        if self.is_offline:
            return Failure(Code.NO_PROXY, Fault.CONNECTION)
        if site.is_dead or site.trouble == "down":
            return Failure(Code.CONNECTION_REFUSED, Fault.CONNECTION)
        status, headers, body = self._answer(request, site, path)
        head = "\r\n".join([f"HTTP/1.1 {status} X", "Content-Type: text/html; charset=utf-8", *headers])
        capture = Capture(request.url, int(time.time()), status, head.encode(), body.encode())
        if status == 200 and not site.trouble and path in site.pages and site.pages[path].is_cut:
            capture.body = capture.body[:200]
            capture.add_note("Cut", INCOMPLETE)
        return capture

    async def locate(self, url: str) -> str:
        return ""

    async def wait_for_network(self) -> bool:
        return True

    def _answer(self, request: Request, site: _Site, path: str) -> tuple[int, list[str], str]:
        if site.trouble in _NOTICES:
            return 200, ['ETag: "notice"'], _NOTICES[site.trouble].format(request.url)
        if site.trouble:
            return 403 if site.trouble == "refuses" else 503, [], ""
        if path == "/robots.txt":
            forbidden = (f"Disallow: {each}$\n" for each, page in site.pages.items() if page.is_forbidden)
            return 200, [], "User-agent: *\n" + "".join(forbidden)
        if site.moved_to:
            return 301, [f"Location: http://{site.moved_to}{path}"], ""
        if (page := site.pages.get(path)) is None:
            return 404, [], "Not found"
        tag = f'"{page.edition}-{len(page.links)}"'
        if site.has_validators and request.etag in (tag, '"notice"') and not page.is_cut:
            return 304, [], ""
        text = random.Random(f"{path} {page.edition} {page.links[-1]}").randbytes(3000).hex(" ", 4)
        links = "".join(f'<a href="{link}">{link[-9:]}</a>' for link in page.links)
        return (
            200,
            [f"ETag: {tag}"] * site.has_validators,
            f"<title>{path}</title><p>{text}</p>{links}</html>",
        )

    def _some_links(self) -> list[str]:
        return self._chance.sample(self._known, 6)


@dataclass
class _Known:
    links: list[str] = field(default_factory=list)
    redirect: str = ""
    is_there: bool = False  # A page or a redirect.
    misses: int = 0


class Model:
    """The rules of docs/upkeep.md, for a crawl that visits all that it knows of in every round."""

    def __init__(self, seeds: list[str]) -> None:
        self._known = {url: _Known() for url in seeds}

    def visit_all(self, web: ChangingWeb) -> None:
        waiting = [] if web.is_offline else list(self._known)
        while waiting:
            known = self._visit(web, waiting.pop())
            for url in filter(None, [*known.links, known.redirect]):
                if url not in self._known:
                    self._known[url] = _Known()
                    waiting.append(url)

    def edges(self) -> Edges:
        live = {url: known for url, known in self._known.items() if known.misses < 2}

        def node(url: str) -> str:
            return node(live[url].redirect) if url in live and live[url].redirect else url

        pairs = {(url, node(link)) for url, known in live.items() for link in known.links}
        return {(source, target) for source, target in pairs if source != target}

    def _visit(self, web: ChangingWeb, url: str) -> _Known:
        (site, path), known = web.find(url), self._known[url]
        page = site.pages.get(path)
        if site.is_dead or site.trouble:
            known.misses += known.is_there
        elif site.moved_to:
            known = _Known(redirect=f"http://{site.moved_to}{path}", is_there=True)
        elif page is None or page.is_forbidden:
            known = _Known()
        elif not page.is_cut:
            known = _Known(list(page.links), is_there=True)
        self._known[url] = known
        return known
