"""Progress and summaries for a Python caller, in a terminal or in a notebook."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from crawler.common.text import printable
from yongyai.python.wording import in_python, keyword
from yongyai.work.console import Console

_REDRAW_S = 0.2


class ScriptConsole(Console):
    def say(self, message: str) -> None:
        super().say(in_python(message))

    def report(self, message: str) -> None:
        super().report(in_python(message))

    def list_flags(self, heading: str, flags: Mapping[str, str | bool | list[str]]) -> None:
        self.say(f"{heading}: {', '.join(keyword(name, value) for name, value in flags.items())}")


class NotebookConsole(ScriptConsole):
    def say(self, message: str) -> None:
        self.report(printable(message))  # A notebook paints stderr red, as if it were an error.

    @contextmanager
    def status_line(self) -> Iterator[Callable[[str], None]]:
        """One output that is replaced as the work goes on, and emptied at its end."""
        line: Any = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
        shown_at = 0.0

        def show(text: str) -> None:
            nonlocal shown_at
            if time.monotonic() >= shown_at + _REDRAW_S:
                shown_at = time.monotonic()
                line.update({"text/plain": printable(in_python(text))}, raw=True)

        try:
            yield show
        finally:
            line.update({"text/plain": ""}, raw=True)


def choose_console() -> Console:
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    return NotebookConsole() if hasattr(shell, "kernel") else ScriptConsole()
