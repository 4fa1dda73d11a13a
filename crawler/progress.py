"""How far a crawl has come."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

import msgspec

from crawler.frontier.queues import State
from crawler.reasons import Code, Reason, words

Ending = Literal["finished", "budget", "stopped", "offline"]
Activity = Literal["checking", "crawling", "waiting", "no_network", "disk_short"]
Outcome = Literal["failed", "dead end", "skipped", "parked", "queued", "fetched", "never seen"]

_WRONG_GUESSES = Code.NO_SITEMAP, Code.OTHER_SPELLING  # Nobody asked for these, so they are no news.
_NO_PAGE = Code.STATUS, Code.CHALLENGE, Code.STAND_IN, Code.SELF_REDIRECT, Code.BAD_REDIRECT


class Progress(msgspec.Struct):
    pages: int  # URLs with a stored answer, in the whole workspace. The page budget counts these.
    good_pages: int  # Those that answered 2xx or 3xx.
    new_pages: int  # URLs that answered in this run.
    queued: int  # URLs in scope that wait their turn.
    sites: int  # Those with a file.
    bytes: int
    rate: float  # Answers a second, of late.
    counts: dict[str, int]  # All of `failed`, `skipped` and `remarks`.
    parked: dict[str, int]  # URLs that stay queued on sites which are set aside, by reason.
    state: str  # Its ending or its activity, in words.
    ended: Ending | None
    new_redirects: int = 0  # These two are among `new_pages`.
    new_errors: int = 0
    failed: dict[str, int] = {}  # URLs that answered with an error or not at all, by reason.
    skipped: dict[str, int] = {}  # Those that a rule kept us from asking for.
    remarks: dict[str, int] = {}  # Those that were fetched, but cut, unverified or not read in full.
    unchanged: int = 0  # Of `new_pages`, those that gave the answer which was stored already.
    missed: int = 0  # Stored pages that the last round of refreshing could not get.
    lapsed: int = 0  # Of those, the ones that were missed before too, and so give no more links.
    unreached: int = 0  # Stored URLs that it has left queued, since their sites or our network were down.
    activity: Activity = "crawling"  # While it runs.
    waits_for: str = ""  # The site, while it is `waiting`.
    waits_because: Reason = ""  # That site's trouble, if any.


class Leftover(msgspec.Struct):
    """What a later run could still do."""

    # For each site that is parked for its trouble: the Unix time until which it is to be left alone, if any.
    resume_at: list[float | None] = []
    round_reached_nothing: bool = False  # And that was taken for our fault, so no page was missed.


def outcome_of(state: int, reason: Reason) -> Outcome:
    """The frontier calls a 404 fetched, as its answer is stored. Whoever wanted the page would not."""
    if state == State.SKIPPED or reason in _WRONG_GUESSES:
        return "skipped"
    return "failed" if state == State.FAILED or any(code.begins(reason) for code in _NO_PAGE) else "fetched"


def in_words(counts: Iterable[tuple[Reason, int]]) -> dict[str, int]:
    """Add up counts by reason, commonest first, for people to read."""
    totals: Counter[str] = Counter()
    for reason, count in counts:
        if reason not in _WRONG_GUESSES:
            totals[words(reason)] += count
    return {wording: count for wording, count in totals.most_common() if wording and count}
