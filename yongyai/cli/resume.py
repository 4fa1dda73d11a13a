"""The crawl flags that a workspace remembers, so that a later run neither leaves its proxy nor widens.

The pace, the page budget and `--allow-private` are not among them: their defaults are the safe side.
"""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from api.settings import flag
from crawler.common.files import read_json, write_json
from crawler.settings import CrawlSettings
from yongyai.cli.terminal import say

FORMAT = 1
FILE = "crawl.json"

_ROUTE = "proxy", "contact", "strict_tls"
_LIMITS = "max_depth", "domain_pages", "domain_hosts", "max_repeats"
_COVERAGE = "scope", "topic", "strategy", "include", "exclude", *_LIMITS


class _Remembered(msgspec.Struct):
    format: int
    flags: dict[str, str | bool | list[str]]


def with_earlier_flags(typed: Mapping[str, Any], workspace: Path, *, crawls: bool = True) -> dict[str, Any]:
    """Add the last crawl's way to the web and, for a crawl without new seeds or topic, what it covered."""
    path, remedy = workspace / FILE, "delete it and repeat the flags"
    flags = read_json(path, _Remembered, remedy, FORMAT).flags if path.exists() else {}
    missing = {name: flags[name] for name in _ROUTE + _COVERAGE if name in flags and name not in typed}
    if typed.get("topic") == "":
        missing.pop("strategy", None)
    resumes = crawls and not (typed.get("seeds") or typed.get("topic"))
    reused = {name: value for name, value in missing.items() if resumes or name in _ROUTE}
    if reused:
        say(f"As in the last crawl: {_spelt(reused)}")
    if crawls and (dropped := {name: value for name, value in missing.items() if name not in reused}):
        say(f"Not as in the last crawl, since you name seeds or a topic: {_spelt(dropped)}")
    return {**reused, **typed}


def new_topic(settings: CrawlSettings, given: Mapping[str, Any], typed: Mapping[str, Any]) -> str | None:
    """The topic, unless it is only remembered: such a one adds no seeds, and changes no build option."""
    return None if "topic" in given and "topic" not in typed else settings.topic


def remember_flags(given: Mapping[str, Any], workspace: Path) -> None:
    flags = {name: given[name] for name in _ROUTE + _COVERAGE if name in given}
    if topic := flags.pop("topic", ""):
        flags["topic"] = str(Path(topic).resolve())
    # Kept, `none` would hide a proxy that the settings file names later.
    if proxy := CrawlSettings(proxy=flags.pop("proxy", None)).proxy:
        flags["proxy"] = re.sub(r"[^/]*@", "", proxy)  # A workspace gets copied, so it keeps no password.
    write_json(workspace / FILE, _Remembered(FORMAT, flags))


def _spelt(flags: Mapping[str, str | bool | list[str]]) -> str:
    words = []
    for name, value in flags.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        else:
            words += [flag(name), *([value] if isinstance(value, str) else value)]
    return shlex.join(words)
