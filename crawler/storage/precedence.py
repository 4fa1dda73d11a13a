"""Which answers say what is at an address. The crawl, the build and every query go by this.

A conclusive answer is a whole page, a redirect, or that nothing is there. The newest conclusive answer
counts. Any other says only how one request went, and counts only where there is no conclusive one.
"""

PASSING_FAILURES = frozenset({408, 429, *range(500, 1000)})  # Statuses after which another try may succeed.
INCONCLUSIVE = frozenset({304, *range(400, 1000)}) - {404, 410}
MISSES_TO_LAPSE = 2  # Rounds in a row without a page, after which the last one no longer counts.


def supersedes(later_status: int, earlier_status: int, *, is_cut_short: bool = False) -> bool:
    """Tell whether a later answer counts in place of an earlier one.

    >>> supersedes(404, 200), supersedes(503, 200), supersedes(503, 403)
    (True, False, True)
    """
    return not (is_cut_short or later_status in INCONCLUSIVE) or earlier_status in INCONCLUSIVE
