"""A capture: one HTTP answer, with the URL and the time it was fetched."""

import re
from contextlib import suppress
from functools import cache
from urllib.parse import quote

import msgspec

from crawler.common import urls

NO_DATE = -(2**62)  # Older than any real date.
PERMANENT_REDIRECTS = (301, 308)
REDIRECTS = frozenset({301, 302, 303, 307, 308})
NOTE_PREFIX = "X-Yongyai-"
# Why a body may be cut.
TOO_LARGE, NOT_HTML, TOO_SLOW, INCOMPLETE = "too large", "not HTML", "too slow", "incomplete"

_ASCII = bytes(range(128))
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_LOOKS_LIKE_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body|title|meta|frameset|div|p|a)[\s>]", re.I)


class Capture(msgspec.Struct, gc=False):
    url: str
    date: int  # Seconds since 1970, UTC.
    status: int
    head: bytes  # The status line and the headers, without the empty line that ends them.
    body: bytes

    def header(self, name: str) -> str | None:
        """Return the first value of a header. Each byte becomes one character, so none is lost."""
        found = header_pattern(name).search(self.head)
        return found[1].strip().decode("latin-1") if found else None

    def headers(self, name: str) -> list[str]:
        return [value.strip().decode("latin-1") for value in header_pattern(name).findall(self.head)]

    def note(self, name: str) -> str | None:
        """Return something that the crawler knew of this capture."""
        return self.header(NOTE_PREFIX + name)

    def add_note(self, name: str, value: object) -> None:
        self.head += f"\r\n{NOTE_PREFIX}{name}: {value}".encode()

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_page_or_redirect(self) -> bool:
        return self.ok or self.status in REDIRECTS

    @property
    def is_broken_off(self) -> bool:
        return self.note("Cut") in (INCOMPLETE, TOO_SLOW)

    @property
    def location(self) -> str | None:
        """The address that a redirect names. Raw bytes are escaped as they are."""
        if self.status in REDIRECTS and (header := self.header("Location")):
            with suppress(ValueError):
                return urls.resolve(quote(header, safe=_ASCII, encoding="latin-1"), self.url)
        return None

    @property
    def role(self) -> str:
        """`page`, or what the crawler fetched for its own use: `robots` or `sitemap`."""
        return self.note("Role") or "page"

    @property
    def is_html(self) -> bool:
        if content_type := self.header("Content-Type"):
            return is_html_type(content_type)
        return _LOOKS_LIKE_HTML.search(self.body, 0, 4096) is not None


def is_html_type(content_type: str) -> bool:
    return content_type.lower().startswith(_HTML_TYPES)


@cache
def header_pattern(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"\n(?i:%s):([^\n]*)" % name.encode())
