"""A stored page on standard output: its own bytes, or in a terminal its text with controls escaped."""

import sys
from collections.abc import Mapping
from pathlib import Path

from api.monitoring import CRAWL_QUESTIONS
from api.monitoring.page import StoredPage
from api.text import printable
from yongyai.work.console import count, say


def show_page(workspace: Path, given: Mapping[str, object]) -> None:
    [page] = CRAWL_QUESTIONS["page"].answer_in(workspace, given).rows.read(0, 1)
    if sys.stdout.isatty():
        _show_text(page)
    else:
        sys.stdout.buffer.write(page.content)
    sys.stdout.flush()
    for note in page.notes:
        say(note)


def _show_text(page: StoredPage) -> None:
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(page.content_type, page.content, url=page.url)
    if "\0" in text[:1024]:
        say(f"This is {count(len(page.content), 'byte')} of binary data; send it to a file with `> FILE`.")
    else:
        sys.stdout.writelines(printable(line.expandtabs()) + "\n" for line in text.splitlines())
