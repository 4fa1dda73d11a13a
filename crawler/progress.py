"""How far a crawl has come."""

from collections import Counter
from typing import Literal

import msgspec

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


def count_reasons(outcomes: Counter[tuple[int, str]]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for (_, reason), count in outcomes.items():
        counts[reason] += count
    return count_parked(counts)


def count_parked(queued: Counter[str]) -> dict[str, int]:
    return {reason: count for reason, count in queued.most_common() if reason and count}
