"""How far a crawl has come."""

from collections import Counter
from typing import Literal

import msgspec

from crawler.frontier import State
from crawler.state import CrawlState

Ending = Literal["finished", "budget", "stopped"]


class Progress(msgspec.Struct):
    pages: int  # URLs with a stored answer, in the whole workspace.
    good_pages: int  # Those that answered 2xx or 3xx.
    new_pages: int  # Those fetched by this run.
    queued: int  # URLs in scope that wait their turn.
    sites: int  # Those with a file.
    bytes: int
    rate: float  # Pages a second, of late.
    counts: dict[str, int]  # URLs that were skipped, parked, cut or failed, by reason.
    state: str
    ended: Ending | None


def count_reasons(state: CrawlState) -> dict[str, int]:
    counts = Counter({reason: count for reason, count in state.sites.queued.items() if reason})
    for (outcome, reason), count in state.frontier.outcomes.items():
        if reason or outcome != State.FETCHED:
            counts[reason] += count
    return dict((+counts).most_common())
