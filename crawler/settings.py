"""What a user can set for a crawl."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from crawler.common.errors import UsageError

Count = Annotated[int, Meta(ge=0)]
Gap = Annotated[float, Meta(ge=0, le=3600)]
Strategy = Literal["breadth-first", "topic-first", "link-evidence"]
Pattern = Annotated[str, Meta(min_length=1)]

# The settings that decide which pages a crawl gets.
COVERAGE = (
    *("scope", "topic", "strategy", "include", "exclude"),
    *("max_pages", "max_depth", "domain_pages", "domain_hosts", "max_repeats"),
)


class CrawlSettings(Struct, frozen=True, kw_only=True):
    scope: Annotated[
        Literal["thai", "seeds", "all"] | None,
        Meta(description="The seeds' and Thai sites (the default), the seeds' alone, or all (with a topic)."),
    ] = None
    topic: Annotated[str | None, Meta(description="A file from `topic train`, to crawl for that topic.")] = (
        None
    )
    strategy: Annotated[
        Strategy | None,
        Meta(description="The order of a focused crawl; link-evidence by default."),
    ] = None
    include: Annotated[
        tuple[Pattern, ...], Meta(description="Beyond the seeds, fetch only URLs that hold one of these.")
    ] = ()
    exclude: Annotated[
        tuple[Pattern, ...], Meta(description="Fetch no URL that holds one of these; * stands for any text.")
    ] = ()
    max_pages: Annotated[
        Count, Meta(description="Stop at this many stored pages, redirects and errors; 0 for no limit.")
    ] = 100_000
    max_depth: Annotated[
        Count | None, Meta(description="Follow at most this many links from a seed; 0 for the seeds alone.")
    ] = None
    domain_pages: Annotated[Count, Meta(description="Pages from one domain; 0 for no limit.")] = 100_000
    domain_hosts: Annotated[
        Count, Meta(description="Hosts of one domain, after which only seeds' are added; 0 for no limit.")
    ] = 500
    max_repeats: Annotated[
        Count, Meta(description="Links in a row between URLs that differ only in digits; 0 for no limit.")
    ] = 1000
    refresh: Annotated[
        bool, Meta(description="Revisit the stored pages. --max-pages then counts this round's fetches.")
    ] = False

    contact: Annotated[
        str | None, Meta(description="An e-mail address or URL for site owners, sent in the User-Agent.")
    ] = None
    delay: Annotated[Gap, Meta(description="Seconds between a host's answer and the next request to it.")] = (
        1.0
    )
    address_delay: Annotated[
        Gap | None, Meta(description="The same for all hosts on one IP address, if it is not the delay.")
    ] = None
    per_host: Annotated[
        int, Meta(ge=1, le=1024, description="Requests at once to one host. Raise it for your own servers.")
    ] = 1
    concurrency: Annotated[int, Meta(ge=1, le=10_000, description="Requests at once to all hosts.")] = 512

    timeout: Annotated[float, Meta(gt=0, le=3600, description="Seconds that one fetch may take in all.")] = (
        30.0
    )
    max_outage: Annotated[Count, Meta(description="Seconds to wait for a lost network before stopping.")] = (
        3600
    )
    min_free: Annotated[
        Count, Meta(description="Pause with this many MB of disk left, beyond what a build needs.")
    ] = 200
    proxy: Annotated[
        str | None,
        Meta(description="URL of an HTTP proxy for every request, or none. Default: as in HTTP_PROXY."),
    ] = None
    allow_private: Annotated[
        bool, Meta(description="Fetch from loopback, private and link-local addresses too.")
    ] = False
    strict_tls: Annotated[
        bool, Meta(description="Fetch nothing from a server whose TLS is old or cannot be verified.")
    ] = False

    def __post_init__(self) -> None:
        force_setattr(self, "scope", self.scope or ("all" if self.topic else "thai"))
        if self.proxy and self.proxy.strip().lower() == "none":
            force_setattr(self, "proxy", "")  # None would leave it to the environment.
        if self.topic:
            force_setattr(self, "strategy", self.strategy or "link-evidence")
        elif self.strategy not in (None, "breadth-first"):
            raise UsageError(
                f"--strategy {self.strategy} needs --topic FILE; `yongyai topic train` makes one"
            )
