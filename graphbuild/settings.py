"""What a user can choose about a build."""

from typing import Annotated

import msgspec
from msgspec import Meta


class BuildSettings(msgspec.Struct, frozen=True, kw_only=True):
    """None stands for "not given"."""

    name: Annotated[str | None, Meta(description="The snapshot's name (default: the date and time).")] = None
    keep_query: Annotated[
        bool | None,
        Meta(description="Keep URLs that differ only in their query apart. The workspace remembers this."),
    ] = None
    workers: Annotated[int, Meta(description="Worker processes; 0 is one for each core.", ge=0, le=1024)] = 0
