"""What a user can set for `topic eval`. It stands apart so that `--help` loads no numpy."""

from typing import Annotated

from msgspec import Meta, Struct


class Trial(Struct, frozen=True, kw_only=True):
    positive: Annotated[tuple[str, ...], Meta(description="Lists of the URLs of pages on the topic.")]
    negative: Annotated[
        tuple[str, ...], Meta(description="Lists of pages off the topic to train on, if not any other page.")
    ] = ()
    pages: Annotated[int, Meta(ge=1, description="Fetches for each strategy, seeds included.")] = 1000
    split: Annotated[
        int, Meta(ge=0, description="Another number draws other training pages and targets.")
    ] = 0
    graph: Annotated[str | None, Meta(description="A snapshot's name, if not the newest.")] = None
    svg: Annotated[str | None, Meta(description="A file in which to plot the results.")] = None
