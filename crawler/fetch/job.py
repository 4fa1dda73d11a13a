"""One request that the crawl is to make, and how it can fail."""

from enum import Enum, auto

import msgspec

from crawler.frontier.sites import Site


class Job(msgspec.Struct, gc=False):
    url: str
    site: Site
    role: str  # A capture's role, or `locate` for a look-up of the site's IP address.
    depth: int
    robots_for: str = ""  # The origin whose rules are wanted. Redirects can lead away from it.
    redirects: int = 0
    etag: str | None = None  # These two make the request conditional.
    modified: str | None = None
    reread: int | None = None  # The offset of a stored record that is to be read in place of a request.

    @property
    def is_request(self) -> bool:
        return self.reread is None and self.role != "locate"


class Fault(Enum):
    CONNECTION = auto()  # No request was sent, so the URL is not to blame.
    PASSING = auto()  # Another try may succeed.
    LASTING = auto()


class Failure(msgspec.Struct, frozen=True):
    """A fetch that left nothing to store."""

    reason: str
    fault: Fault
