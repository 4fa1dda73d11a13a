"""What a user can set for a crawl."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class CrawlSettings(Struct, frozen=True, kw_only=True):
    scope: Annotated[
        Literal["seeds", "all"], Meta(description="Which sites to crawl: those of the seeds, or all.")
    ] = "seeds"
    max_pages: Annotated[
        int, Meta(ge=0, description="Stop when the workspace holds this many pages; 0 for no limit.")
    ] = 100_000
    max_depth: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="Follow at most this many links from a seed; 0 for the seeds alone."),
    ] = None
    delay: Annotated[
        float, Meta(ge=0, le=3600, description="Seconds between a host's answer and the next request to it.")
    ] = 1.0
    per_host: Annotated[
        int,
        Meta(ge=1, le=1024, description="Requests at once to one host. Raise it for your own servers only."),
    ] = 1
    concurrency: Annotated[int, Meta(ge=1, le=10_000, description="Requests at once to all hosts.")] = 512
    timeout: Annotated[float, Meta(gt=0, le=3600, description="Seconds that one fetch may take in all.")] = (
        30.0
    )
    proxy: Annotated[str | None, Meta(description="URL of an HTTP proxy for every request.")] = None
    allow_private: Annotated[
        bool, Meta(description="Fetch from loopback, private and link-local addresses too.")
    ] = False
