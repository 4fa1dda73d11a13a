"""What a user can choose about a build, and which of those choices a workspace remembers."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from crawler.common.errors import UsageError
from crawler.common.files import read_json, write_json
from graphbuild.snapshot.manifest import Options
from graphbuild.tasks.memory import parse_size

FORMAT = 2  # Of build.json.

_FILE = "build.json"


class BuildSettings(msgspec.Struct, frozen=True, kw_only=True):
    """None stands for "not given"."""

    name: Annotated[str | None, Meta(description="The snapshot's name (default: the date and time).")] = None
    keep_query: Annotated[
        bool | None,
        Meta(description="Keep each query that may matter, and merge aliases. The workspace remembers this."),
    ] = None
    compress: Annotated[
        bool | None,
        Meta(description="Store the links compressed, for slower look-ups. The workspace remembers this."),
    ] = None
    text: Annotated[
        bool | None,
        Meta(description="Index the pages' text too, for `search`. The workspace remembers this."),
    ] = None
    workers: Annotated[int, Meta(description="Worker processes; 0 is one for each core.", ge=0, le=1024)] = 0
    memory: Annotated[str, Meta(description="For all of the build's processes together, such as 4GB.")] = (
        "1GB"
    )
    from_scratch: Annotated[bool, Meta(description="Parse every record again, ignoring the cache.")] = False
    as_of: Annotated[
        str | None, Meta(description="Use only what was fetched by this UTC date or time, as in 2027-01-31.")
    ] = None
    since: Annotated[
        str | None,
        Meta(description="Use only what was fetched or found unchanged from this UTC date or time on."),
    ] = None
    entities: Annotated[
        str | None, Meta(description="A table of names and URLs, in place of the workspace's entities.csv.")
    ] = None
    cluster: Annotated[
        str | None,
        Meta(description="The address of a Dask scheduler whose workers are to build."),
    ] = None

    def __post_init__(self) -> None:
        parse_size(self.memory)
        since, as_of = self.period()
        if since and as_of and since > as_of:
            raise UsageError("--since is later than --as-of; give the start of the period, and then its end")

    def period(self) -> tuple[str | None, str | None]:
        """The first and the last second that count, in ISO 8601. A date alone means the whole day."""
        return _time("--since", self.since, "00:00:00"), _time("--as-of", self.as_of, "23:59:59")


def _time(flag: str, given: str | None, time_of_day: str) -> str | None:
    if given is None:
        return None
    text = given.strip()
    try:
        time = datetime.fromisoformat(text if len(text) > 10 else f"{text}T{time_of_day}")
    except ValueError:
        raise UsageError(f"{flag} cannot be {text[:40]!r}; write 2027-01-31 or 2027-01-31T18:00") from None
    if not 1970 <= time.year < 2400:
        raise UsageError(f"{flag} cannot be in {time.year}; give the year CE, which is BE less 543")
    return f"{time.astimezone(UTC) if time.tzinfo else time:%Y-%m-%dT%H:%M:%SZ}"


class _Choices(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Only what a user has chosen, so that the defaults can change."""

    keep_query: bool | None = None
    compress: bool | None = None
    text: bool | None = None
    as_of: None = None  # Format 1 has it.


class _BuildFile(msgspec.Struct):
    format: int
    options: _Choices


def remember_options(workspace: Path, settings: BuildSettings) -> Options:
    """Store the options that are given now, and complete them with those that were given before."""
    choices = _stored_choices(workspace)
    if given := msgspec.to_builtins(_Choices(settings.keep_query, settings.compress, settings.text)):
        choices = msgspec.structs.replace(choices, **given)
        write_json(workspace / _FILE, _BuildFile(FORMAT, choices))
    return Options(**msgspec.to_builtins(msgspec.structs.replace(choices, text=None)))


def keeps_text(workspace: Path, settings: BuildSettings) -> bool:
    return (_stored_choices(workspace).text if settings.text is None else settings.text) is not False


def _stored_choices(workspace: Path) -> _Choices:
    path, remedy = workspace / _FILE, "delete it and give the build's options again"
    stored = read_json(path, _BuildFile, remedy, FORMAT) if path.exists() else _BuildFile(FORMAT, _Choices())
    choices = stored.options
    # Format 1 stored both options when either was given. Beside `compress`, false is only its old default.
    if stored.format == 1 and choices.compress and not choices.keep_query:
        choices.keep_query = None
    return choices
