"""Where settings come from: a flag beats the settings file, which beats the default."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from api.values import convert, fields, suggest
from crawler.common.errors import UsageError
from crawler.settings import CrawlSettings
from graphbuild.settings import BuildSettings

S = TypeVar("S", bound=msgspec.Struct)

FILE_NAME = "yongyai.toml"


class ServeSettings(msgspec.Struct, frozen=True, kw_only=True):
    host: Annotated[
        str, Meta(description="Address to listen on. Any but loopback lets other machines in.", min_length=1)
    ] = "127.0.0.1"
    port: Annotated[int, Meta(description="Port to listen on; 0 takes a free one.", ge=0, le=65535)] = 8080
    public_url: Annotated[
        str | None, Meta(description="The URL at which a reverse proxy offers this server, with any path.")
    ] = None
    allow_origin: Annotated[
        tuple[str, ...], Meta(description="Origins whose web pages may call the API; * is any.")
    ] = ()
    seeds: Annotated[
        tuple[str, ...],
        Meta(description="Seed files or URLs. With them, it crawls and rebuilds as it serves."),
    ] = ()
    refresh_every: Annotated[
        str | None, Meta(description="Revisit the stored pages this often, such as 30d or 12h.")
    ] = None


class CompactSettings(msgspec.Struct, frozen=True, kw_only=True):
    """No settings file has these, so that nothing is removed by a choice that was made long ago."""

    keep: Annotated[
        int, Meta(ge=0, description="Unnamed graphs to keep, newest first. The current one stays.")
    ] = 3
    drop_named: Annotated[bool, Meta(description="Count the graphs that you have named among those too.")] = (
        False
    )
    drop_history: Annotated[
        bool,
        Meta(description="Remove the captures that no longer count, but those that a graph was built from."),
    ] = False
    dry_run: Annotated[bool, Meta(description="Only show what would be freed.")] = False


SECTIONS: dict[str, type[msgspec.Struct]] = {
    "crawl": CrawlSettings,
    "build": BuildSettings,
    "serve": ServeSettings,
}


class Settings:
    """The flags that were given, over the settings file. All of the file is checked at once."""

    def __init__(self, flags: Mapping[str, Any], workspace: Path | None = None) -> None:
        """Without a workspace, no file is looked for."""
        nearby = (workspace / FILE_NAME, Path(FILE_NAME)) if workspace else ()
        self.path: Path | None = flags.get("config") or next(filter(Path.is_file, nearby), None)
        self._flags = flags
        try:
            self._file = _read(self.path) if self.path else {}
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    def get(self, section: type[S]) -> S:
        flags = {name: value for name, value in self._flags.items() if name in fields(section)}
        return convert({**self._file.get(section, {}), **flags}, section, flag)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _read(path: Path) -> dict[type[msgspec.Struct], dict[str, Any]]:
    import tomllib

    from crawler.seeds.tables import to_text

    try:
        document = tomllib.loads(to_text(path.read_bytes()))
    except FileNotFoundError:
        raise UsageError("there is no such settings file; check the path after --config") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f'{error}; write settings as `delay = 2` or `scope = "all"`') from None
    sections = {}
    for title, table in _respelt(document).items():
        if not isinstance(table, dict):
            raise UsageError(f"`{title}` is outside a section; {_advice(title)}")
        if title not in SECTIONS:
            raise UsageError(f"[{title}] is not a section; {suggest(title, SECTIONS)}")
        sections[SECTIONS[title]] = _checked(title, _respelt(table))
    return sections


def _checked(title: str, values: dict[str, Any]) -> dict[str, Any]:
    for name in values:
        if name not in fields(SECTIONS[title]):
            raise UsageError(f"`{name}` is not a setting of [{title}]; {_advice(name)}")
    convert(values, SECTIONS[title], lambda name: f"[{title}] {name}")
    return values


def _respelt(table: dict[str, Any]) -> dict[str, Any]:
    """A name may be written in any case, and with dashes as its flag is."""
    respelt: dict[str, Any] = {}
    for key, value in table.items():
        if (name := key.lower().replace("-", "_")) in respelt:
            raise UsageError(f"`{name}` is there twice, in two spellings; keep one")
        respelt[name] = value
    return respelt


def _advice(name: str) -> str:
    homes = {setting: title for title, section in SECTIONS.items() for setting in fields(section)}
    return f"it belongs under [{homes[name]}]" if name in homes else suggest(name, homes)
