"""Talking to the person at the terminal, or to the log file that stands in for one."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from api.settings import flag
from crawler.common.text import plural, printable

DEFAULT_WORKSPACE = Path("data")
DEMO_WORKSPACE = DEFAULT_WORKSPACE / "demo"


class Console:
    """Messages name commands and flags. Python's console rewords them as calls."""

    def say(self, message: str) -> None:
        """A line of progress or advice, on stderr."""
        _write(printable(message) + "\n")

    def report(self, message: str) -> None:
        """A line of the result, on stdout."""
        print(message, flush=True)

    def list_flags(self, heading: str, flags: Mapping[str, str | bool | list[str]]) -> None:
        words = []
        for name, value in flags.items():
            if isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            else:
                words += [flag(name), *([value] if isinstance(value, str) else value)]
        self.say(f"{heading}: {shlex.join(words)}")

    @contextmanager
    def status_line(self) -> Iterator[Callable[[str], None]]:
        """Live progress: one line redrawn in a terminal, and a plain line now and then anywhere else."""
        redraws = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        interval_s, shown_at = 0.1 if redraws else 5.0, time.monotonic()

        def show(text: str) -> None:
            nonlocal interval_s, shown_at
            if time.monotonic() < shown_at + interval_s:
                return
            shown_at = time.monotonic()
            if redraws:
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                _write(f"\r{printable(text)[: width - 1]}\x1b[K")
            else:
                self.say(text)
                interval_s = min(interval_s * 1.5, 60)

        try:
            yield show
        finally:
            if redraws:
                _write("\r\x1b[K")


TERMINAL = Console()
say = TERMINAL.say


def _write(text: str) -> None:
    # Work goes on when nobody is left to watch it.
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()


def command(words: str, workspace: Path) -> str:
    """A command to suggest, in backquotes and ready to paste."""
    where = "" if workspace == DEFAULT_WORKSPACE else f" -d {shlex.quote(str(workspace))}"
    return f"`yongyai {words}{where}`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def tally(counts: Mapping[str, int]) -> str:
    """Reasons with their counts, commonest first."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return printable(", ".join(f"{reason.replace('_', ' ')}: {n:,}" for reason, n in ranked if n))
