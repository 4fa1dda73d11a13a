"""One request, how it can fail, and what the crawl needs of whatever makes it."""

from enum import Enum, auto
from typing import Protocol

import msgspec

from crawler.parse.sitemap import is_named_like_one
from crawler.reasons import Reason
from crawler.storage.capture import Capture


class Request(msgspec.Struct, gc=False):
    url: str
    role: str  # That of its capture.
    depth: int
    robots_for: str = ""  # The origin whose rules are wanted. Redirects can lead away from it.
    redirects: int = 0
    etag: str | None = None  # These two make the request conditional.
    modified: str | None = None
    offset: int | None = None  # Of the stored answer that counts, which this one may only repeat.
    last_date: int | None = None  # Of the URL's last answer.
    spelling: str | None = None  # How the server wants the URL written, if not as its address.

    def label(self, capture: Capture) -> None:
        """Note on its capture why it was made, so that the repository alone can tell."""
        capture.add_note("Depth", self.depth)
        if (self.last_date or 0) > capture.date:  # One of the two clocks was wrong.
            capture.add_note("Follows", self.last_date)
        # Some sites name an ordinary page as their sitemap, or redirect it to one.
        may_be_page = self.role == "sitemap" and not is_named_like_one(self.url)
        is_page = may_be_page and capture.ok and capture.is_html and b"loc>" not in capture.body
        if self.role != "page" and not is_page:
            capture.add_note("Role", self.role)
        if self.robots_for:
            capture.add_note("Robots-For", self.robots_for)
            capture.add_note("Redirects", self.redirects)


class Fault(Enum):
    NONE = auto()  # Neither the site nor the URL is to blame, so no try is used up.
    CONNECTION = auto()  # No request was sent, so the URL is not to blame.
    PASSING = auto()  # Another try may succeed.
    LASTING = auto()


class Failure(msgspec.Struct, frozen=True):
    """A fetch that left nothing to store."""

    reason: Reason
    fault: Fault


class Fetcher(Protocol):
    concurrency: int  # How many requests it can have in flight.

    async def fetch(self, request: Request) -> Capture | Failure: ...

    async def locate(self, url: str) -> str | Failure:
        """Return the IP address by which a site shares its gap with others. It is empty behind a proxy."""

    async def wait_for_network(self) -> bool:
        """Wait for the end of an outage that a failure has reported, and tell whether it came."""
