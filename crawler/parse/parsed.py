"""What the crawl needs to know of a capture of any role. This runs in the workers."""

from collections.abc import Callable, Iterator
from enum import IntEnum

import msgspec

from crawler.aliases.comparison import Fingerprint
from crawler.aliases.detours import is_named_like_a_stand_in, unwrapped
from crawler.aliases.spelling import digest
from crawler.common import urls
from crawler.common.errors import YongyaiError
from crawler.common.workers import OverLimitError, limits
from crawler.parse import obstacles, page, robots, sitemap, thai
from crawler.parse.document import Document
from crawler.reasons import Code, Reason
from crawler.storage import visits
from crawler.storage.capture import PERMANENT_REDIRECTS, Capture
from crawler.storage.visits import Visit

_SLICE = 1000  # Links, which take the event loop about 10 ms to queue.


class Look(IntEnum):
    """How much an answer looks like one that only stands in for a page."""

    ORDINARY = 0
    DETOUR = 1  # A temporary redirect within its host.
    BARE = 2  # A page with next to no links.
    NOTICE = 3  # It says that it is a challenge, a maintenance page or a parked domain.


class ParsedCapture(msgspec.Struct, gc=False):
    capture: Capture  # Without its body.
    links: list[str] = []  # Those to follow, but for the redirect.
    redirect: str | None = None
    sites: set[str] = set()  # The other sites that it leads to.
    thai_links: dict[str, list[str]] = {}  # The first few that look Thai, by site.
    is_html: bool = False  # And 2xx.
    is_thai: bool = False
    score: float = 0.0  # For the crawl's topic.
    relevance: float | None = None
    lesson: float = 0.0  # The relevance that link-evidence learns from.
    clues: dict[str, bytes] = {}  # What it says of each link, for the topic.
    rules: robots.Rules | None = None
    sitemaps: list[str] = []
    leads_inside: bool = False  # It links to another page of its own host.
    is_sparse: bool = False  # It is a front door with few links and next to no text.
    is_cut_short: bool = False  # These two are as in `Capture`.
    digest: int = 0
    look: Look = Look.ORDINARY
    visits: list[Visit] = []  # Those that it lists, if it is a record of them.
    fingerprint: Fingerprint | None = Fingerprint()  # These two are as in `Page`.
    hop: int = 0
    remark: Reason = ""  # Why it leads nowhere, or not all of it was read.

    @property
    def shown(self) -> int:
        """A digest that the answers of several URLs share if they are one page."""
        if self.look is Look.DETOUR:
            return digest(urls.node(self.redirect or ""))
        return (self.fingerprint and self.fingerprint.content) or self.digest

    def slices(self) -> Iterator["ParsedCapture"]:
        """Divide a capture of very many links into several, so that the loop can pause between them."""
        size = max(len(self.links), len(self.sitemaps))
        if size <= _SLICE:
            yield self
            return
        for start in range(0, size, _SLICE):
            links = self.links[start : start + _SLICE]
            names = set(map(urls.site, links))
            yield msgspec.structs.replace(
                self,
                links=links,
                sitemaps=self.sitemaps[start : start + _SLICE],
                redirect=None if start else self.redirect,
                sites=names & self.sites,
                thai_links={name: self.thai_links[name] for name in names if name in self.thai_links},
            )


Score = Callable[[ParsedCapture, Document], None]  # Fills in what a page means for the topic.


def read(capture: Capture, score: Score | None, *, to_compare: bool = False) -> ParsedCapture:
    """A capture that cannot be read is stored like any other, so it must never stop a crawl or a recovery."""
    head = msgspec.structs.replace(capture, body=b"")
    parsed = ParsedCapture(head, is_cut_short=capture.is_cut_short, digest=capture.digest)
    try:
        if capture.role == visits.ROLE:
            parsed.visits = visits.listed_in(capture)
        elif capture.ok and capture.role == "robots":
            _read_robots(capture, parsed)
        elif capture.ok and capture.role == "sitemap":
            _read_sitemap(capture, parsed)
        else:
            _read_page(capture, parsed, score, to_compare=to_compare)
    except OverLimitError:
        return ParsedCapture(head, digest=parsed.digest, remark=Code.DEFEATED_PARSER)
    except YongyaiError:  # Such as a topic model that has gone, for which the capture is not to blame.
        raise
    except Exception as error:
        return ParsedCapture(head, digest=parsed.digest, remark=Code.UNREADABLE.because(type(error).__name__))
    return parsed


def _read_robots(capture: Capture, parsed: ParsedCapture) -> None:
    with limits():
        text = robots.decode(capture.body.rpartition(b"\n")[0] if capture.note("Cut") else capture.body)
        parsed.rules = robots.parse(text)
        parsed.sitemaps = sitemap.resolve_all(robots.sitemaps(text), capture.url)


def _read_sitemap(capture: Capture, parsed: ParsedCapture) -> None:
    with limits():
        addresses, is_index, parsed.remark = sitemap.read(capture)
    parsed.sitemaps, parsed.links = (addresses, []) if is_index else ([], addresses)
    parsed.sites = set(map(urls.site, parsed.links)) - {urls.site(capture.url)}


def _read_page(capture: Capture, parsed: ParsedCapture, score: Score | None, *, to_compare: bool) -> None:
    def read_on(found: page.Page, document: Document | None) -> None:
        host, parsed.is_html = urls.host(capture.url), document is not None
        parsed.leads_inside = any(
            url != capture.url and urls.host(url) == host and not urls.names_a_file(url)
            for url in found.links
        )
        if document and capture.is_front_door and len(found.links) <= obstacles.MAX_LINKS + 1:
            parsed.is_sparse = obstacles.is_sparse(document)
        parsed.remark = _obstacle(capture, found, document, leads_inside=parsed.leads_inside)
        parsed.look = _look(capture, found, document, parsed.remark)
        if score and document:
            score(parsed, document)

    found = page.parse(capture, read_on, to_follow=not to_compare)
    parsed.fingerprint, parsed.hop = found.fingerprint, found.hop
    parsed.is_thai = found.thai_share >= thai.MIN_SHARE
    if parsed.remark not in ("", Code.SCRIPT_SHELL):
        return
    if found.redirect != capture.url or not capture.ok:  # A page that reloads itself leads nowhere.
        parsed.redirect = found.redirect and unwrapped(found.redirect)
    links = found.links
    if "=http" in "".join(links):
        links = {unwrapped(url): anchor for url, anchor in links.items()}
    parsed.links = [url for url in links if url != parsed.redirect] if parsed.redirect else list(links)
    own = urls.origin(capture.url) + "/"
    parsed.sites = {urls.site(url) for url in links if not url.startswith(own)}
    beside_thai = [url for url in links if url.startswith(own)] if parsed.is_thai else []
    for url in thai.looking_thai(links) + beside_thai:
        if len(of_site := parsed.thai_links.setdefault(urls.site(url), [])) < 10:
            of_site.append(url)


def _obstacle(capture: Capture, found: page.Page, document: Document | None, *, leads_inside: bool) -> Reason:
    if found.is_challenge:
        return Code.CHALLENGE
    if capture.is_front_door and (reason := obstacles.placeholder(capture.url, found.redirect, document)):
        return reason
    if not found.follow:
        return Code.NOFOLLOW
    is_shell = document and not leads_inside and not found.redirect and obstacles.is_shell(document)
    return Code.SCRIPT_SHELL if is_shell else ""


def _look(capture: Capture, found: page.Page, document: Document | None, remark: Reason) -> Look:
    if remark in (Code.CHALLENGE, Code.PARKED_DOMAIN, Code.SERVER_DEFAULT):
        return Look.NOTICE
    if document:
        if len(found.links) > obstacles.MAX_LINKS:
            return Look.ORDINARY
        is_put_off = capture.status == 202 and not found.links  # "Accepted", which is how firewalls answer.
        return Look.NOTICE if is_put_off or obstacles.is_notice(document) else Look.BARE
    is_temporary = capture.status not in PERMANENT_REDIRECTS
    if found.redirect and is_temporary and urls.host(found.redirect) == urls.host(capture.url):
        return Look.NOTICE if is_named_like_a_stand_in(found.redirect) else Look.DETOUR
    return Look.ORDINARY
