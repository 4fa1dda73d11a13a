"""Which capture of an address counts. The crawl, the build and every query go by this.

A conclusive answer says what is at an address: a page, a redirect, or that nothing is. The newest conclusive
answer counts. Any other says only how one request went, and counts only where there is no conclusive one.
"""

from collections.abc import Iterable

from crawler.storage.capture import Capture

PASSING_FAILURES = frozenset({408, 429, *range(500, 1000)})  # Statuses after which another try may succeed.
INCONCLUSIVE = PASSING_FAILURES | {304, 401, 403}


def supersedes(later_status: int, earlier_status: int) -> bool:
    """Tell whether a later answer counts in place of an earlier one.

    >>> supersedes(404, 200), supersedes(503, 200), supersedes(503, 403)
    (True, False, True)
    """
    return later_status not in INCONCLUSIVE or earlier_status in INCONCLUSIVE


def precedence(capture: Capture) -> tuple[bool, int]:
    """Of an address's captures the highest counts, and of equal ones the last that was stored."""
    return capture.status not in INCONCLUSIVE, capture.date


def counting(captures: Iterable[Capture]) -> Capture | None:
    """Return the capture that counts, of some in the order in which they were stored."""
    return max(reversed(list(captures)), key=precedence, default=None)
