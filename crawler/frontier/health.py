"""How each site is bearing the crawl: when to back off, and when to leave it alone."""

import calendar
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate

from crawler.fetch.request import Failure, Fault
from crawler.frontier.sites import MAX_PAUSE_S, Site
from crawler.reasons import Code, Reason
from crawler.storage.capture import Capture
from crawler.storage.precedence import PASSING_FAILURES

MAX_WAIT_S = 540  # A site that asks for a longer pause, as WordPress's maintenance does, is parked till then.
FIRST_BACK_OFF_S = 1.0

_BUSY = frozenset({429, 502, 503, 504})
_DAY_S = 24 * 3600


@dataclass(slots=True)
class _Streak:
    """Failures in a row. Requests that were in flight together fail as one."""

    of_site: int = 0
    of_pages: int = 0
    unsent: bool = False  # The last one was a failure to connect.
    last_at: float = float("-inf")


class Health:
    def __init__(self, delay_s: float) -> None:
        self._delay_s = delay_s
        self._streaks: dict[Site, _Streak] = {}
        self.dead_origins: dict[str, Reason] = {}  # Given up, while their sites' other schemes go on.

    def note(self, site: Site, answer: Capture | Failure, started: float, *, for_robots: bool) -> None:
        """Take in the end of a request that began at a time of `time.monotonic`."""
        if isinstance(answer, Failure) and (answer.fault is Fault.NONE or answer.reason == Code.NOT_STORED):
            return  # These say nothing of the site.
        pause_s = min(2 * (time.monotonic() - started), 30) if self._delay_s else 0.0
        if trouble := trouble_with(answer, for_robots=for_robots):
            site.trouble = Code.ROBOTS_TXT.because(trouble) if for_robots and not _unsent(answer) else trouble
            pause_s = max(pause_s, self._back_off(site, answer, started, for_robots=for_robots))
        elif not for_robots:  # Its robots.txt does not show that a failing site has recovered.
            self._streaks.pop(site, None)
            site.trouble = ""
        if pause_s > self._delay_s:
            site.resume_at = max(site.resume_at, time.time() + min(pause_s, MAX_WAIT_S / 2))
        self.heed(site, answer)

    def _back_off(self, site: Site, answer: Capture | Failure, started: float, *, for_robots: bool) -> float:
        streak = self._streaks.setdefault(site, _Streak())
        step = started > streak.last_at
        streak.last_at, streak.unsent = time.monotonic(), _unsent(answer)
        if for_robots or _unsent(answer) or (isinstance(answer, Capture) and answer.status in _BUSY):
            streak.of_site += step
            return max(self._delay_s, FIRST_BACK_OFF_S) * 2.0 ** (streak.of_site - 1)
        streak.of_pages += step
        return self._delay_s * 2.0 ** min(streak.of_pages, 5)

    def heed(self, site: Site, answer: Capture | Failure) -> None:
        """Obey Retry-After."""
        if (
            isinstance(answer, Capture)
            and answer.status in PASSING_FAILURES
            and (wait_s := retry_after(answer))
        ):
            # The date is in whole seconds, so this rounds up.
            site.resume_at = max(site.resume_at, min(time.time(), answer.date + 1) + min(wait_s, MAX_PAUSE_S))
            site.trouble = Code.RETRY_AFTER.because(answer.status)

    def count_refusal(self, site: Site, capture: Capture) -> None:
        """Leave a site for a day once it refuses all. One that has served pages may have a closed wing."""
        site.refusals = site.refusals + 1 if capture.status in (401, 403) else 0
        if site.refusals >= (100 if site.good_pages else 5):
            site.resume_at, site.trouble = min(capture.date, time.time()) + _DAY_S, Code.BLOCKED

    def verdict(self, site: Site) -> Reason:
        """Return why a site should be parked, if it should."""
        streak = self._streaks.get(site)
        tries = 1 if site.trouble == Code.PRIVATE_ADDRESS else 6 if site.records else 3
        given_up = streak and (streak.of_site >= tries or streak.of_pages >= 100)
        if given_up or site.resume_at > time.time() + MAX_WAIT_S:
            return site.trouble or (Code.BLOCKED if site.refusals else Code.PAUSE)
        return ""

    def is_failing(self, site: Site) -> bool:
        return site in self._streaks and self._streaks[site].of_site >= 3

    def is_hopeless(self, site: Site) -> bool:
        streak = self._streaks.get(site)
        return streak is not None and streak.of_site >= (3 if streak.unsent else 6)

    def blame(self, site: Site, origin: str) -> None:
        """Put a site's failures down to one of its schemes: many sites link to an https that they lack."""
        self.dead_origins[origin] = (Code.HTTPS if origin.startswith("https:") else Code.HTTP).because(
            site.trouble
        )
        del self._streaks[site]

    def forgive(self) -> None:
        self._streaks.clear()
        self.dead_origins.clear()


def resume_times(sites: Iterable[Site]) -> list[float | None]:
    """See `Leftover`. A pause that is short enough to be our own back-off is no such time."""
    soon = time.time() + MAX_WAIT_S / 2
    parked = (site for site in sites if site.queued and site.parked not in ("", Code.PRIVATE_ADDRESS))
    troubled = (site for site in parked if site.parked in (site.trouble, Code.BLOCKED, Code.PAUSE))
    return [site.resume_at if site.resume_at > soon else None for site in troubled]


def trouble_with(answer: Capture | Failure, *, for_robots: bool) -> Reason:
    """Name what went wrong, if it may go right another time."""
    if isinstance(answer, Failure):
        return answer.reason
    if answer.status in PASSING_FAILURES:
        return Code.STATUS.because(answer.status)
    # Half a robots.txt might allow what the whole forbids.
    return Code.BODY_CUT if for_robots and answer.ok and answer.is_broken_off else ""


def retry_after(capture: Capture) -> float:
    """Return the seconds that Retry-After asks for. A date is read against the server's own clock."""
    value = capture.header("Retry-After") or ""
    if value.isascii() and value.isdigit():
        return float(value)
    with suppress(ValueError, OverflowError):
        if until := parsedate(value):
            sent = parsedate(capture.header("Date") or "")
            return calendar.timegm(until) - (calendar.timegm(sent) if sent else capture.date)
    return 0.0


def _unsent(answer: Capture | Failure) -> bool:
    return isinstance(answer, Failure) and answer.fault is Fault.CONNECTION
