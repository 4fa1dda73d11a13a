"""Talking to the person at the terminal, or to the log file that stands in for one."""

import os
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from api.text import printable

DEFAULT_WORKSPACE = Path("data")
DEMO_WORKSPACE = DEFAULT_WORKSPACE / "demo"


def say(message: str) -> None:
    """A line of progress or advice, on stderr."""
    _write(printable(message) + "\n")


def _write(text: str) -> None:
    # Work goes on when nobody is left to watch it.
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()


def command(words: str, workspace: Path) -> str:
    """A command to suggest, ready to paste."""
    where = "" if workspace == DEFAULT_WORKSPACE else f" -d {shlex.quote(str(workspace))}"
    return f"yongyai {words}{where}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(counts: Mapping[str, int]) -> str:
    """Reasons with their counts, commonest first."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return printable(", ".join(f"{reason.replace('_', ' ')}: {n:,}" for reason, n in ranked if n))


class StatusLine:
    """Live progress: one line redrawn in a terminal, and a plain line now and then anywhere else."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._interval_s = 0.1 if self._redraws else 5.0
        self._due = time.monotonic() + self._interval_s

    def __enter__(self) -> "StatusLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._redraws:
            _write("\r\x1b[K")

    def show(self, text: str) -> None:
        if (now := time.monotonic()) < self._due:
            return
        if self._redraws:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            _write(f"\r{printable(text)[: width - 1]}\x1b[K")
        else:
            say(text)
            self._interval_s = min(self._interval_s * 1.5, 60)
        self._due = now + self._interval_s
