"""Files among the values of `spam --trusted`. Only the command line opens files."""

import os
from collections.abc import Iterator

from crawler.common import urls
from crawler.seeds.lists import read_seeds
from yongyai.work.console import say


def trusted_hosts(words: str | list[str]) -> Iterator[str]:
    """Hosts and patterns as they are, and for a file the hosts of its addresses."""
    for word in [words] if isinstance(words, str) else words:
        if word != "-" and not os.path.isfile(word):  # noqa: PTH113 - Path raises on a long word.
            yield word
            continue
        seeds = read_seeds([word])
        for source, line, text in seeds.rejected:
            say(f"{source}, line {line}, names no host and is skipped: {text[:60]}")
        yield from map(urls.host, seeds.urls)
