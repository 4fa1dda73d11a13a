"""Sitemaps, as XML, a feed or plain text, gzipped or not.

They are scanned and not parsed, because real ones are often malformed, and all we want is their URLs.
"""

import re
import zlib
from contextlib import suppress
from html import unescape
from itertools import islice

from w3lib.encoding import html_to_unicode

from crawler.common import urls
from crawler.reasons import Code, Reason
from crawler.storage.capture import Capture

MAX_BYTES = 30 << 20
MAX_URLS = 50_000  # The protocol's limit.

_NAME = re.compile(r"sitemap[^/]*\.(?:xml|txt|gz)$", re.IGNORECASE)
_LOCATION = re.compile(r"<(?:(?!image:|video:)\w+:)?loc>\s*+(?:<!\[CDATA\[([^<>]*)\]\]>|([^<]+))", re.I)
_FEED_LINK = re.compile(r"""<link(?:>([^<]+)|\s[^<>]{0,200}?href=["']([^"'<>]+))""", re.IGNORECASE)
_LINE = re.compile(r"(?:^|(?<=\r))[ \t]*(https?://\S+)()", re.IGNORECASE | re.MULTILINE)
_INDEX = re.compile(r"<(?:\w+:)?sitemapindex\b", re.IGNORECASE)
_WEB_PAGE = re.compile(r"<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")  # HTML would also take `&copy=1` for one.
_BAD_REFERENCE = re.compile(r"&#\w{33}")


def is_named_like_one(url: str) -> bool:
    return _NAME.search(url) is not None


def read(capture: Capture) -> tuple[list[str], bool, Reason]:
    """Return the addresses, whether they are those of further sitemaps, and why some are left out if so."""
    body = capture.body
    if body.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            body = zlib.decompressobj(31).decompress(body, MAX_BYTES)
    text = html_to_unicode(capture.content_type, body, url=capture.url)[1]
    if _WEB_PAGE.search(text, 0, 1024) and not _LOCATION.search(text):  # An error page has `link` tags too.
        return [], False, Code.NO_SITEMAP
    pattern = next((pattern for pattern in (_LOCATION, _FEED_LINK) if pattern.search(text)), _LINE)
    found = [match[1] or match[2] or "" for match in islice(pattern.finditer(text), MAX_URLS + 1)]
    addresses = resolve_all(
        [
            _ENTITY.sub(lambda m: unescape(m[0]), href)
            for href in found[:MAX_URLS]
            if not _BAD_REFERENCE.search(href)
        ],
        capture.url,
    )
    remark = Code.BAD_SITEMAP if len(addresses) < sum(bool(href.strip()) for href in found) else ""
    if len(found) > MAX_URLS or len(body) >= MAX_BYTES:
        remark = Code.LONG_SITEMAP
    return addresses, _INDEX.search(text) is not None, remark


def resolve_all(hrefs: list[str], base: str) -> list[str]:
    addresses = []
    for href in filter(str.strip, hrefs):
        with suppress(ValueError):
            addresses.append(urls.resolve(href, base))
    return [address for address in addresses if address]
