"""The crawl flags that a workspace remembers, so that a later run neither leaves its proxy nor widens.

The pace, the page budget and `--allow-private` are not among them: their defaults are the safe side.
"""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from api.cli.terminal import say
from api.settings import flag
from graphbuild.snapshot.manifest import read_json, write_json

FORMAT = 1
FILE = "crawl.json"

_ROUTE = "proxy", "contact", "strict_tls"
_LIMITS = "max_depth", "domain_pages", "domain_hosts", "max_repeats"
_COVERAGE = "scope", "topic", "strategy", "include", "exclude", *_LIMITS


class _Remembered(msgspec.Struct):
    format: int
    flags: dict[str, str | bool | list[str]]


def with_earlier_flags(given: Mapping[str, Any], workspace: Path, *, resumes: bool) -> dict[str, Any]:
    """Add the last crawl's way to the web and, if this run `resumes` that crawl, what it covered."""
    path = workspace / FILE
    flags = read_json(path, _Remembered, "delete it and repeat the flags").flags if path.exists() else {}
    names = _ROUTE + _COVERAGE if resumes else _ROUTE
    earlier = {name: flags[name] for name in names if name in flags and name not in given}
    if earlier:
        say(f"As in the last crawl: {' '.join(_spelt(*pair) for pair in earlier.items())}")
    return {**earlier, **given}


def remember_flags(given: Mapping[str, Any], workspace: Path) -> None:
    flags = {name: given[name] for name in _ROUTE + _COVERAGE if name in given}
    if "topic" in flags:
        flags["topic"] = str(Path(flags["topic"]).resolve())
    if "proxy" in flags:  # A workspace gets copied, so it keeps no password.
        flags["proxy"] = re.sub(r"[^/]*@", "", flags["proxy"])
    write_json(workspace / FILE, _Remembered(FORMAT, flags))


def _spelt(name: str, value: str | bool | list[str]) -> str:
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    return shlex.join([flag(name), *([value] if isinstance(value, str) else value)])
