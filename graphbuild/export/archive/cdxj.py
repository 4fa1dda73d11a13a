"""The lines of a CDXJ index, by which a replay tool finds the records of a URL."""

import re
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

import msgspec

from crawler.common import urls
from graphbuild.export.archive.records import warc_date

_WWW = re.compile(r"^www\d*\.")
_UNESCAPED = bytes(range(33, 127)).translate(None, b"#%")
_NOT_DIGITS = str.maketrans("", "", "-T:Z")
# Those that an address may still have.
_SESSION = re.compile(r"^(.*)(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}(?:&(.*))?$")


class Entry(msgspec.Struct):
    url: str
    mime: str
    status: str
    digest: str
    length: str
    offset: str
    filename: str


def line(date: int, entry: Entry) -> bytes:
    timestamp = warc_date(date).translate(_NOT_DIGITS)
    return f"{surt(entry.url)} {timestamp} ".encode() + msgspec.json.encode(entry) + b"\n"


def is_index_of(path: Path, name: str) -> bool:
    with path.open("rb") as file:
        first = file.readline(1 << 16)
    return not first or first.endswith(b'"filename":%s}\n' % msgspec.json.encode(name))


def surt(address: str) -> str:
    """Return the key under which pywb looks an address up.

    The `surt` package gives the same, but it is under the AGPL, and passes some hosts to the resolver.

    >>> surt("https://www.a.ac.th:8443/News//%E0%B8%81/?b=2&a=%2F")
    'th,ac,a:8443)/news/%e0%b8%81?a=/&b=2'
    """
    name = urls.hostname(address)
    port = urls.site(address).removeprefix(name)
    labels = _WWW.sub("", name.strip("[]").replace("..", ".").strip(".")).split(".")
    path, _, query = address.removeprefix(urls.origin(address)).partition("?")
    segments: list[str] = []
    for segment in _respelled(path).split("/")[1:]:
        if segment == ".." and segments:
            segments.pop()
        elif segment != ".":
            segments.append(segment)
    key = f"{','.join(reversed(labels))}{port})/{'/'.join(filter(None, segments))}"
    if query := _SESSION.sub(r"\1\2", _respelled(query)):
        key += "?" + "&".join(sorted(query.split("&"), key=lambda parameter: parameter.split("=", 1)))
    return key


def _respelled(text: str) -> str:
    """Undo all escapes, even those of escapes, and make only the necessary ones again."""
    if "%" not in text:
        return text.lower()
    raw = text.encode()
    while (unescaped := unquote_to_bytes(raw)) != raw:
        raw = unescaped
    return quote_from_bytes(raw, _UNESCAPED).lower()
