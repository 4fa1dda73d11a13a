"""Getting past a site's front door, and telling when we did not."""

from crawler.common import urls
from crawler.frontier import priorities, spellings
from crawler.frontier.queues import Candidate, Entry, Queues, State
from crawler.frontier.sites import Site, Sites
from crawler.loop.links import LinkFollower
from crawler.parse.parsed import ParsedCapture
from crawler.reasons import Code, Reason
from crawler.storage.capture import PERMANENT_REDIRECTS, Capture

_INTRO_LINKS = 5  # A page with no more links than this may be an intro page.
_MAX_DOORS = 100_000
_MAX_GATE_ANSWERS = 5  # A site that has given more is past its gate.


class BareSeeds:
    """A seed that was typed without a scheme is tried under its other spellings, one after another.

    The seed itself keeps its usual tries meanwhile. Each other spelling has one, and the seed as its parent.
    """

    def __init__(self, queues: Queues, links: LinkFollower) -> None:
        self._queues, self._links = queues, links

    def start(self, url: str) -> None:
        seed = self._queues[url]
        if seed.status is None and seed.state == State.QUEUED and seed.parent is None:
            self._set_left(seed, spellings.count_for_bare_seed(url))

    def fail_origin(self, site: Site, origin: str = "") -> None:
        """Take it that an origin cannot be reached, or with none that the whole site cannot."""
        for entry in self._queues.with_spellings_left(site):
            if entry.url.startswith(origin):
                self.fail(entry)

    def fail(self, entry: Entry) -> None:
        if not (left := entry.spellings):
            return
        self._set_left(entry, 0)
        if entry.parent is not None:
            self._queues.move(entry, State.SKIPPED, Code.OTHER_SPELLING)
        if left > 1:
            seed, url = entry.parent or entry.id, spellings.following(entry.url)
            self._links.add(Candidate(url, 0, priorities.OTHER_SPELLING, seed))
            if (
                (guess := self._queues[url]).parent == seed
                and guess.state != State.LEASED
                and not guess.redirects
            ):
                guess.spellings = left - 1
                self._queues.move(guess, State.QUEUED)

    def succeed(self, entry: Entry) -> None:
        if entry.spellings:
            self._set_left(entry, 0)
            seed = self._queues.parent_of(entry)
            if seed and seed.status is None and seed.state != State.LEASED:
                self._queues.move(seed, State.SKIPPED, Code.OTHER_SPELLING)

    def _set_left(self, entry: Entry, spellings: int) -> None:
        entry.spellings = spellings
        self._queues.move(entry, State(entry.state), entry.reason)


class CookieDoors:
    """Many sites turn a visitor aside until they have a cookie, and then lead back to where they began.

    A *door* is a URL that may have done so. It is asked for again if a link leads back to it once the site
    has set a cookie.
    """

    def __init__(self, queues: Queues) -> None:
        self._queues = queues
        self._roots_seen: set[int] = set()
        self._doors: set[str] = set()
        self._domains_with_cookies: set[str] = set()

    def resume(self, sites: Sites) -> None:
        """Cookies last for one run, so a site that was left halfway through its gate starts again."""
        self._roots_seen, self._domains_with_cookies = set(), set()
        for site in [site for site in sites if site.queued and 0 < site.pages <= _MAX_GATE_ANSWERS]:
            for entry in self._queues.answered(site) if site.texts <= 1 else ():
                is_detour = entry.verdict == Code.SENDS_ON and entry.status not in PERMANENT_REDIRECTS
                if is_detour or entry.verdict == Code.INTRO:
                    self._doors.add(entry.url)
                if site.sets_cookies and entry.role == "page":
                    entry.attempts, entry.etag, entry.modified = 0, None, None
                    self._queues.move(entry, State.QUEUED)

    def note_cookies(self, site: Site, capture: Capture) -> None:
        if capture.header("Set-Cookie"):
            site.sets_cookies = True
            self._domains_with_cookies.add(site.domain)

    def knock(self, site: Site, entry: Entry, parsed: ParsedCapture) -> None:
        is_temporary = parsed.capture.status not in PERMANENT_REDIRECTS
        detour = self._queues[parsed.redirect] if parsed.redirect and is_temporary else None
        may_be_intro = entry.depth == 0 and parsed.capture.status < 400 and len(parsed.links) <= _INTRO_LINKS
        if len(self._doors) >= _MAX_DOORS:
            self._doors.clear()
        (self._doors.add if detour or may_be_intro else self._doors.discard)(entry.url)
        if entry.depth == 0:
            self._roots_seen.add(entry.id)
        elif detour:
            self._pass_intro_again(entry, detour)
        if site.domain not in self._domains_with_cookies:
            return
        intro_is_seen = detour and detour.id in self._roots_seen and detour.verdict != Code.SENDS_ON
        if intro_is_seen and entry.depth == 0 and not entry.attempts:
            self._ask_again(self._queues[entry.url])  # In a refresh, the intro page may be recorded first.
        sets_cookie = parsed.capture.header("Set-Cookie") is not None
        may_reload = entry.verdict == Code.NO_LINKS and not entry.redirects
        for url in sorted(self._doors & {*parsed.links, parsed.redirect, entry.url if may_reload else None}):
            door = self._queues[url]
            leads_back = door.id in (entry.id, entry.parent) or (
                door.depth == 0 and urls.host(url) == site.host
            )
            # Only a new cookie can change a door that showed a page, or one that leads to itself.
            turned_aside = door.id != entry.id and (door.depth > 0 or door.verdict == Code.SENDS_ON)
            if leads_back and door.attempts < (sets_cookie + turned_aside):
                self._ask_again(door)

    def _pass_intro_again(self, entry: Entry, intro: Entry) -> None:
        """A later run has lost the cookie, so inner pages lead to the intro page, which sets it again."""
        door = self._queues.parent_of(intro) if intro.depth == 0 and intro.redirects else None
        if door and door.verdict in (Code.LEADS_ON, Code.INTRO) and not entry.attempts:
            if intro.id not in self._roots_seen:
                self._ask_again(intro)
            self._ask_again(self._queues[entry.url])

    def _ask_again(self, entry: Entry) -> None:
        if entry.state == State.FETCHED:
            entry.attempts += 1
            entry.etag = entry.modified = None
            self._queues.move(entry, State.QUEUED)


def verdict(entry: Entry, parsed: ParsedCapture, queues: Queues) -> Reason:
    """Judge the answer of a seed, or of a URL to which one redirects."""
    if parsed.redirect:
        return Code.SENDS_ON
    if (parsed.remark and not parsed.links) or parsed.remark == Code.SCRIPT_SHELL:
        return parsed.remark
    onward = set(parsed.links) - {entry.url}
    step: Entry | None = entry
    for _ in range(entry.redirects):  # A link back to where we came from is no way onward.
        if step and (step := queues.parent_of(step)):
            onward.discard(step.url)
    if parsed.sitemaps or not parsed.capture.ok or (onward and not parsed.is_sparse):
        return Code.LEADS_ON
    if onward:
        return Code.INTRO
    return Code.NO_LINKS if parsed.is_html or entry.role != "page" else Code.NOT_HTML
