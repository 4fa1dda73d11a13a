"""How each site is bearing the crawl: when to back off, and when to leave it alone."""

import calendar
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate

from crawler.fetch import guard
from crawler.fetch.job import Failure, Fault, Job
from crawler.frontier.sites import Site, Sites
from crawler.storage.capture import INCOMPLETE, TOO_SLOW, Capture

MAX_WAIT_S = 600  # A site that asks for a longer pause is parked until the time has come.
FIRST_BACK_OFF_S = 1.0
BLOCKED = "blocked (HTTP 401 or 403)"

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
    def __init__(self, sites: Sites, delay_s: float) -> None:
        self._sites, self._delay_s = sites, delay_s
        self._streaks: dict[Site, _Streak] = {}
        self.dead_origins: dict[str, str] = {}  # Why each is given up while its site's other scheme goes on.

    def note(self, site: Site, job: Job, answer: Capture | Failure, started: float) -> None:
        """Take in the end of a request that began at a time of `time.monotonic`."""
        pause_s = min(2 * (time.monotonic() - started), 30) if self._delay_s else 0.0
        if trouble := trouble_with(answer, job.role):
            site.trouble = (
                f"robots.txt: {trouble}" if job.role == "robots" and not _unsent(answer) else trouble
            )
            pause_s = max(pause_s, self._back_off(site, job, answer, started))
        elif job.role != "robots":  # Its robots.txt does not show that a failing site has recovered.
            self._streaks.pop(site, None)
            site.trouble = ""
        if pause_s > self._delay_s:
            site.resume_at = max(site.resume_at, time.time() + min(pause_s, MAX_WAIT_S / 2))
        self.heed(site, answer)

    def _back_off(self, site: Site, job: Job, answer: Capture | Failure, started: float) -> float:
        streak = self._streaks.setdefault(site, _Streak())
        step = started > streak.last_at
        streak.last_at, streak.unsent = time.monotonic(), _unsent(answer)
        if (
            job.role == "robots"
            or _unsent(answer)
            or (isinstance(answer, Capture) and answer.status in _BUSY)
        ):
            streak.of_site += step
            return max(self._delay_s, FIRST_BACK_OFF_S) * 2.0 ** (streak.of_site - 1)
        streak.of_pages += step
        return self._delay_s * 2.0 ** min(streak.of_pages, 5)

    def heed(self, site: Site, answer: Capture | Failure) -> None:
        """Obey Retry-After."""
        if isinstance(answer, Capture) and is_passing(answer.status) and (wait_s := retry_after(answer)):
            # The date is in whole seconds, so this rounds up.
            site.resume_at = max(site.resume_at, min(time.time(), answer.date + 1) + min(wait_s, 7 * _DAY_S))
            site.trouble = f"HTTP {answer.status} with Retry-After"
        self._sites.touch(site)

    def count_refusal(self, site: Site, capture: Capture) -> None:
        """Leave a site for a day once it refuses all. One that has served pages may have a closed wing."""
        site.refusals = site.refusals + 1 if capture.status in (401, 403) else 0
        if site.refusals >= (100 if site.good_pages else 5):
            site.resume_at, site.trouble = capture.date + _DAY_S, BLOCKED

    def verdict(self, site: Site) -> str:
        """Return why a site should be parked, if it should."""
        streak = self._streaks.get(site)
        tries = 1 if site.trouble == guard.PRIVATE else 6 if site.records else 3
        given_up = streak and (streak.of_site >= tries or streak.of_pages >= 100)
        if given_up or site.resume_at > time.time() + MAX_WAIT_S:
            return site.trouble or (BLOCKED if site.refusals else "asked for a pause")
        return ""

    def is_failing(self, site: Site) -> bool:
        return site in self._streaks and self._streaks[site].of_site >= 3

    def is_hopeless(self, site: Site) -> bool:
        streak = self._streaks.get(site)
        return streak is not None and streak.of_site >= (3 if streak.unsent else 6)

    def blame(self, site: Site, origin: str) -> None:
        """Put a site's failures down to one of its schemes: many sites link to an https that they lack."""
        self.dead_origins[origin] = f"{origin.partition(':')[0]}: {site.trouble}"
        del self._streaks[site]

    def forgive(self) -> None:
        self._streaks.clear()
        self.dead_origins.clear()


def is_passing(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def trouble_with(answer: Capture | Failure, role: str) -> str:
    """Name what went wrong, if it may go right another time."""
    if isinstance(answer, Failure):
        return answer.reason
    if is_passing(answer.status):
        return f"HTTP {answer.status}"
    # Half a robots.txt might allow what the whole forbids.
    return "body cut" if role == "robots" and answer.ok and is_broken_off(answer) else ""


def is_broken_off(capture: Capture) -> bool:
    return capture.note("Cut") in (INCOMPLETE, TOO_SLOW)


def looks_like_outage(answer: object) -> bool:
    if isinstance(answer, Failure):
        return answer.fault is not Fault.LASTING and answer.reason != guard.PRIVATE
    return isinstance(answer, Capture) and is_broken_off(answer)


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
