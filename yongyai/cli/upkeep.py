"""`yongyai add`, `forget` and `compact`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yongyai.work.add
import yongyai.work.compact
import yongyai.work.forget
from api.settings import CompactSettings, Settings
from crawler.common.errors import UsageError, YongyaiError
from crawler.common.text import printable
from crawler.journal import Journal
from graphbuild.settings import BuildSettings
from graphbuild.snapshot import catalogue
from yongyai.work.build import build, suggest_queries
from yongyai.work.console import TERMINAL, command, say


def add(workspace: Path, given: Mapping[str, Any]) -> None:
    settings = Settings(given, workspace).get(BuildSettings)
    if settings.name is not None:
        catalogue.check_name(workspace, settings.name)
    yongyai.work.add.add(workspace, given["sources"], TERMINAL)
    if "no_build" in given:
        TERMINAL.report(f"Next: {command('build', workspace)}.")
    elif settings != Settings({}, workspace).get(BuildSettings) or not catalogue.is_up_to_date(workspace):
        build(workspace, (), settings, TERMINAL)
        suggest_queries(workspace, TERMINAL)


def forget(workspace: Path, given: Mapping[str, Any]) -> None:
    if "pattern" not in given:
        if given.keys() & {"yes", "lift"}:
            raise UsageError("name a site or a URL prefix; see `yongyai forget --help`")
        patterns = yongyai.work.forget.forgotten(workspace)
        for pattern in patterns:
            TERMINAL.report(printable(pattern))
        for pattern in map(str, Journal(workspace).unerased):
            say(f"The removal of {pattern} was broken off; forget it again to finish.")
        if not patterns:
            say("Nothing is forgotten.")
    elif "lift" in given:
        yongyai.work.forget.lift(workspace, given["pattern"], TERMINAL)
    elif not yongyai.work.forget.forget(
        workspace, given["pattern"], TERMINAL, lambda: "yes" in given or _asks()
    ).done:
        raise YongyaiError("nothing was removed; answer yes, or give --yes")


def compact(workspace: Path, given: Mapping[str, Any]) -> None:
    yongyai.work.compact.compact(workspace, Settings(given).get(CompactSettings), TERMINAL)


def _asks() -> bool:
    print("Remove all this for good? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
