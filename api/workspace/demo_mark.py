"""Keeps the invented sites and a real crawl apart: a workspace holds one or the other."""

from pathlib import Path

from crawler.common.errors import UsageError

_MARK = "demo.txt"


def refuse_demo(workspace: Path) -> None:
    if (workspace / _MARK).is_file():
        raise UsageError(f"{workspace} holds the demo's sample web; crawl into another folder with -d")


def claim_for_demo(workspace: Path) -> None:
    if (workspace / _MARK).is_file():
        return
    if (workspace / "repository").exists() or (workspace / "graphs").exists():
        raise UsageError(f"{workspace} holds a real crawl or graph; give the demo another folder with -d")
    workspace.mkdir(parents=True, exist_ok=True)
    (workspace / _MARK).write_text("`yongyai demo` keeps its invented sites in this workspace.\n")
