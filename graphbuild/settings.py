"""What a user can choose about a build, and which of those choices a workspace remembers."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from crawler.common.errors import UsageError
from crawler.common.files import read_json, write_json
from graphbuild.snapshot.manifest import FORMAT, Options
from graphbuild.tasks.memory import parse_size


class BuildSettings(msgspec.Struct, frozen=True, kw_only=True):
    """None stands for "not given"."""

    name: Annotated[str | None, Meta(description="The snapshot's name (default: the date and time).")] = None
    keep_query: Annotated[
        bool | None,
        Meta(description="Keep URLs that differ only in their query apart. The workspace remembers this."),
    ] = None
    compress: Annotated[
        bool | None,
        Meta(description="Store the links compressed, for slower look-ups. The workspace remembers this."),
    ] = None
    workers: Annotated[int, Meta(description="Worker processes; 0 is one for each core.", ge=0, le=1024)] = 0
    memory: Annotated[str, Meta(description="For all of the build's processes together, such as 4GB.")] = (
        "1GB"
    )
    from_scratch: Annotated[bool, Meta(description="Parse every record again, ignoring the cache.")] = False
    as_of: Annotated[
        str | None, Meta(description="Use only what was fetched by this UTC date or time, as in 2027-01-31.")
    ] = None
    cluster: Annotated[
        str | None,
        Meta(description="The address of a Dask scheduler whose workers are to build."),
    ] = None

    def __post_init__(self) -> None:
        parse_size(self.memory)
        self.as_of_time()

    def as_of_time(self) -> str | None:
        """The last second that counts, in ISO 8601. A date alone means its end."""
        if self.as_of is None:
            return None
        text = self.as_of.strip()
        try:
            time = datetime.fromisoformat(text if len(text) > 10 else f"{text}T23:59:59")
        except ValueError:
            raise UsageError(
                f"--as-of cannot be {text[:40]!r}; write 2027-01-31 or 2027-01-31T18:00"
            ) from None
        if not 1970 <= time.year < 2400:
            raise UsageError(f"--as-of cannot be in {time.year}; give the year CE, which is BE less 543")
        return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%dT%H:%M:%SZ}"


class _BuildFile(msgspec.Struct):
    format: int
    options: Options


def remember_options(workspace: Path, settings: BuildSettings) -> Options:
    """Store the options that are given now, and complete them with those that were given before."""
    path, remedy = workspace / "build.json", "delete it and give the build's options again"
    options = read_json(path, _BuildFile, remedy).options if path.exists() else Options()
    choices = {name: getattr(settings, name) for name in ("keep_query", "compress")}
    if given := {name: value for name, value in choices.items() if value is not None}:
        options = msgspec.structs.replace(options, **given)
        write_json(path, _BuildFile(FORMAT, options))
    return options
