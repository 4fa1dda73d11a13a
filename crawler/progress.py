"""How far a crawl has come."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

import msgspec

from crawler.reasons import Reason, words

Ending = Literal["finished", "budget", "stopped", "offline"]


class Progress(msgspec.Struct):
    pages: int  # URLs with a stored answer, in the whole workspace.
    good_pages: int  # Those that answered 2xx or 3xx.
    new_pages: int  # Those fetched by this run.
    queued: int  # URLs in scope that wait their turn.
    sites: int  # Those with a file.
    bytes: int
    rate: float  # Pages a second, of late.
    counts: dict[str, int]  # URLs that were skipped, cut or failed, by reason.
    parked: dict[str, int]  # URLs that stay queued on sites which are set aside, by reason.
    state: str
    ended: Ending | None


def in_words(counts: Iterable[tuple[Reason, int]]) -> dict[str, int]:
    """Add up counts by reason, commonest first, for people to read."""
    totals: Counter[str] = Counter()
    for reason, count in counts:
        totals[words(reason)] += count
    return {wording: count for wording, count in totals.most_common() if wording and count}
