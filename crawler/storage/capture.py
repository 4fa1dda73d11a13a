"""A capture: one HTTP answer, with the URL and the time it was fetched."""

import re
from contextlib import suppress
from functools import cache
from urllib.parse import quote

import msgspec
from xxhash import xxh3_64_intdigest

from crawler.common import urls
from crawler.storage import media_type

NO_DATE = -(2**62)  # Older than any real date.
PERMANENT_REDIRECTS = (301, 308)
REDIRECTS = frozenset({301, 302, 303, 307, 308})
NOTE_PREFIX = "X-Yongyai-"
# Why a body may be cut.
TOO_LARGE, NOT_HTML, TOO_SLOW, INCOMPLETE = "too large", "not HTML", "too slow", "incomplete"

_LOOKS_LIKE_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body|title|meta|frameset|div|p|a)[\s>]", re.I)
_TELLING_HEADER = re.compile(
    rb"\n(?:location|content-type|content-disposition|refresh|link|x-robots-tag|x-yongyai-cut):[^\r\n]*", re.I
)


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

    def says_more_than(self, earlier: "Capture") -> bool:
        """Tell whether the same answer is worth storing again, for what the crawler now knows of it."""
        has_become_a_seed = self.depth == 0 < earlier.depth
        return has_become_a_seed or self.note("Topic") not in (None, earlier.note("Topic"))

    @property
    def depth(self) -> int:
        """Links from a seed. A capture from elsewhere is taken to be one link away."""
        depth = self.note("Depth") or ""
        return int(depth) if depth.isascii() and depth.isdigit() and len(depth) < 10 else 1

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
    def is_cut_short(self) -> bool:
        """Whether a page's end is missing. Some servers send all of it, but promise more."""
        return self.ok and self.is_broken_off and not self.body[-100:].rstrip().lower().endswith(b"</html>")

    @property
    def digest(self) -> int:
        """63 bits that tell this answer from others: of its status, its body and the headers that matter."""
        seed = xxh3_64_intdigest(b"".join(_TELLING_HEADER.findall(self.head)), self.status)
        return xxh3_64_intdigest(self.body, seed) >> 1

    @property
    def location(self) -> str | None:
        """The address that a redirect names."""
        if self.status in REDIRECTS and (header := self.header("Location")):
            with suppress(ValueError):
                return urls.resolve(escape_raw_bytes(header), self.url)
        return None

    @property
    def role(self) -> str:
        """`page`, or what is for the crawler's own use: `robots`, `sitemap` or `visits`."""
        return self.note("Role") or "page"

    @property
    def is_front_door(self) -> bool:
        """Whether it is a site's home page, a seed, or where a seed redirects."""
        return self.url == urls.origin(self.url) + "/" or self.note("Depth") == "0"

    @property
    def content_type(self) -> str | None:
        return media_type.extract(",".join(self.headers("Content-Type")))

    @property
    def is_html(self) -> bool:
        if content_type := self.content_type:
            return media_type.may_be_html(content_type)
        if not self.head:  # A file, or a record without headers. Nobody has said what it is.
            return _LOOKS_LIKE_HTML.search(self.body, 0, 4096) is not None
        may_sniff = (self.header("X-Content-Type-Options") or "").lower() != "nosniff"
        return may_sniff and media_type.sniffs_as_html(self.body)


def escape_raw_bytes(header: str) -> str:
    """Escape the bytes beyond ASCII in a header that holds a URL, whatever their encoding."""
    return quote(header, safe=bytes(range(128)), encoding="latin-1")


@cache
def header_pattern(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"\n(?i:%s):([^\n]*)" % name.encode())
