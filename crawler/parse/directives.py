"""What a page asks of robots, in `meta` tags and `X-Robots-Tag` headers. The strictest request counts."""

import re
from typing import NamedTuple

from crawler.parse.document import AGENT
from crawler.storage.capture import Capture

ANY_SNIPPET = 255  # Characters. Our snippets are shorter.

_NONE = r"(?:^|,)\s*none\b"
_NOFOLLOW = re.compile(rf"\bnofollow\b|{_NONE}", re.I)
_NOINDEX = re.compile(rf"\bnoindex\b|{_NONE}", re.I)
_SNIPPET = re.compile(r"\bnosnippet\b|\bmax-snippet\s*:\s*(\d{1,9})", re.I)
_ADDRESSEE = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:")


class Directives(NamedTuple):
    follow: bool
    listed: bool
    snippet: int


def read(capture: Capture, of_meta_tags: list[str]) -> Directives:
    asked = ",".join([*of_meta_tags, *map(_to_us, capture.headers("X-Robots-Tag"))])
    lengths = [int(length or 0) for length in _SNIPPET.findall(asked)]
    return Directives(not _NOFOLLOW.search(asked), not _NOINDEX.search(asked), min([ANY_SNIPPET, *lengths]))


def _to_us(header: str) -> str:
    if addressee := _ADDRESSEE.match(header):
        return header[addressee.end() :] if addressee[1].lower() == AGENT else ""
    return header
