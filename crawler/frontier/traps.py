"""URLs that a site makes up without end."""

import re
from collections import Counter

from crawler.frontier.queues import Entry
from crawler.reasons import Code, Reason

MAX_REDIRECTS = 20
MAX_SEGMENTS = 40
MAX_COPIES = 3  # Of one path segment or query parameter.
MAX_GROWTH = 6  # A search that is narrowed step by step grows too, but comes to an end.

_ESCAPED_AGAIN = re.compile(r"%(?:25){4}|(?:amp(?:;|%3B)){4}", re.IGNORECASE)
_DIGITS = b"0123456789"


def shape(url: str) -> bytes:
    """Return what the pages of a calendar or a long listing have in common."""
    return url.encode().translate(None, _DIGITS)


def grows(url: str, link: str) -> bool:
    """Tell whether a link is the page's own URL with a longer query. Page 9 to page 10 does not count."""
    return len(link) > len(url) + 1 and link.startswith(url.partition("?")[0] + "?")


def trap(entry: Entry, max_repeats: int) -> Reason:
    """Name the trap into which a URL leads, if any."""
    if entry.redirects > MAX_REDIRECTS:
        return Code.TOO_MANY_REDIRECTS
    if 0 < max_repeats < entry.repeats:
        return Code.NUMBERED_PAGES
    if entry.growth > MAX_GROWTH or _ESCAPED_AGAIN.search(entry.url):
        return Code.GROWING_QUERY
    path, _, query = entry.url.partition("?")
    segments = path.split("/")[3:]
    if len(segments) > MAX_SEGMENTS or _repeats([part for part in segments if part and not part.isdigit()]):
        return Code.REPEATING_PATH
    return Code.REPEATING_QUERY if _repeats(query.split("&")) else ""


def _repeats(parts: list[str]) -> bool:
    return len(parts) > MAX_COPIES and max(Counter(parts).values()) > MAX_COPIES
