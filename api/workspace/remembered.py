"""The crawl flags that a workspace remembers, so that a later run keeps its proxy and its scope.

The pace, the page budget and `--allow-private` are not remembered, because their defaults are safe.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from crawler.common.files import read_json, write_json
from crawler.settings import COVERAGE, CrawlSettings

FORMAT = 1
FILE = "crawl.json"

_ROUTE = "proxy", "contact", "strict_tls"
_COVERAGE = tuple(name for name in COVERAGE if name != "max_pages")

Flags = dict[str, str | bool | list[str]]  # Numbers are text, as on the command line.
Announce = Callable[[str, Flags], None]  # Shows the user a heading and some flags.


class _CrawlFile(msgspec.Struct):
    format: int
    flags: Flags


def stored_flags(workspace: Path) -> Flags:
    path, remedy = workspace / FILE, "delete it and repeat the flags"
    return read_json(path, _CrawlFile, remedy, FORMAT).flags if path.exists() else {}


def with_earlier_flags(
    typed: Mapping[str, Any], workspace: Path, announce: Announce, *, crawls: bool = True
) -> dict[str, Any]:
    """Add the last crawl's route to the web. A crawl with no new seeds or topic gets its coverage too."""
    flags = stored_flags(workspace)
    missing = {name: flags[name] for name in _ROUTE + _COVERAGE if name in flags and name not in typed}
    if typed.get("topic") == "":
        missing.pop("strategy", None)
    resumes = crawls and not (typed.get("seeds") or typed.get("topic"))
    reused = {name: value for name, value in missing.items() if resumes or name in _ROUTE}
    if reused:
        announce("As in the last crawl", reused)
    if crawls and (dropped := {name: value for name, value in missing.items() if name not in reused}):
        announce("Not as in the last crawl, since you name seeds or a topic", dropped)
    return {**reused, **typed}


def remember_flags(given: Mapping[str, Any], settings: CrawlSettings, workspace: Path) -> None:
    """Store the settings that were `given`, but not those from the settings file or the defaults."""
    flags: Flags = {}
    for name in filter(given.__contains__, _ROUTE + _COVERAGE):
        value = getattr(settings, name)
        if value in (None, "", ()):  # Stored, `--proxy none` would hide one that the settings file names.
            continue
        if name == "topic":
            value = Path(value).resolve()
        elif name == "proxy":
            value = re.sub(r"[^/]*@", "", value)  # A workspace gets copied, so it keeps no password.
        flags[name] = msgspec.to_builtins(value) if isinstance(value, bool | tuple) else str(value)
    write_json(workspace / FILE, _CrawlFile(FORMAT, flags))
