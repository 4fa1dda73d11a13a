"""Numbers that change at each visit, though the page does not: visitor counters, clocks and timings.

A number is taken for one only beside a word that says so. Two tables of other figures must stay two pages.
"""

import re
from collections.abc import Iterator

from crawler.parse.document import Document

_MAX_CLOCKS = 2  # A page with more times on it is a timetable or a log.
_MAX_MARKED = 40
_REACH = 32  # Characters before a unit, within which its number is looked for.

_LABELS = (
    "visit", "views", "viewed", "hits", "online", "counter",
    "เข้าชม", "เยี่ยมชม", "ผู้ชม", "คนดู", "ออนไลน์", "อ่าน", "เปิดดู", "ยอดดู", "ยอดวิว", "ฮิต",
)  # fmt: skip
_UNITS = "visit", "views", "hits", "online", "second", "queries", "วินาที"
_TIMES = "times", "ครั้ง"  # Most such figures are content.
# A search for each word is many times quicker than one pattern for all.
_ALL_WORDS = tuple(dict.fromkeys(_LABELS + _UNITS + _TIMES))
_WORDS = tuple(filter(str.isascii, _ALL_WORDS))
_FILLER = (
    "today|yesterday|this|last|week|month|year|total|all|days|now|number|no|count(?:er)?|page|site|users?"
    "|วันนี้|เมื่อวาน|สัปดาห์|เดือน|ปี|นี้|ที่แล้ว|ที่ผ่านมา|ทั้งหมด|ทั้งสิ้น|รวม|แล้ว|ขณะ|จำนวน|ลำดับที่|คนที่|คน|ครั้ง|เว็บไซต์|หน้า"
)
_NUMBER = r"\d[\d,.]{0,15}+"
_PUNCTUATION = r"[\0\s:#|()\[\]=-]"
_GAP = rf"(?>(?:{_PUNCTUATION}|{_FILLER}){{0,24}})"
# Such as the rest of "Visitors: today 12, this month 400".
_AFTER_LABEL = re.compile(
    rf"(?:ors?|s|ed)?{_GAP}{_NUMBER}(?:{_PUNCTUATION}{{0,8}}+(?:{_FILLER}){_GAP}{_NUMBER}){{0,9}}"
)
_BEFORE_UNIT = re.compile(rf"{_NUMBER}[\0\s]*+(?:(?:page|unique|users?|guests?)\s*)?$")
_BEFORE_TIMES = re.compile(rf"(?:read|ดู|ชม|เปิด){_GAP}{_NUMBER}[\0\s]*+$")
_COUNTER = "[id*=counter i], [class*=counter i], .hits, .views, .visits, .view-count"
_EYE = ".fa-eye, .icon-eye, .bi-eye, .glyphicon-eye-open"
_MARKS = b"ounter", b"hits", b"views", b"view-c", b"visits", b"-eye"  # One is in each of those.
_DIGITS = re.compile(r"\d[\d,.\0]{0,30}")
_CLOCK = re.compile(r":\d\d:\d\d")


def without_counters(text: str, document: Document, *, may_be_thai: bool) -> str:
    """Cut them out of a page's text, which has a NUL between its pieces."""
    if any(map(document.html.__contains__, _MARKS)):
        for number in _marked_numbers(document):
            text = f"\0{text}\0".replace(f"\0{number}\0", "\0", 1)[1:-1]
    lower = text.lower()
    if len(lower) != len(text):  # A dotted capital I becomes two letters.
        text = lower
    words = _ALL_WORDS if may_be_thai else _WORDS
    spans = [span for word in words if word in lower for span in _beside(word, lower)]
    if ":" in text and len(clocks := list(_CLOCK.finditer(text))) <= _MAX_CLOCKS:
        spans += [(max(clock.start() - 2, 0), clock.end()) for clock in clocks]
    pieces, position = [], 0
    for start, stop in sorted(spans):
        pieces.append(text[position:start])
        position = max(position, stop)
    return "".join([*pieces, text[position:]])


def _marked_numbers(document: Document) -> Iterator[str]:
    """Yield the numbers that stand alone in an element named for a counter, or after the icon of an eye."""
    eyes = [eye.next for eye in document.tree.css(_EYE)[:_MAX_MARKED]]
    for element in filter(None, [*document.tree.css(_COUNTER)[:_MAX_MARKED], *eyes]):
        if _DIGITS.fullmatch(number := element.text(separator="\0", strip=True, skip_empty=True).strip("\0")):
            yield number


def _beside(word: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(word)
    while start >= 0:
        stop = start + len(word)
        found = word in _LABELS and _AFTER_LABEL.match(text, stop)
        if not found and word in _UNITS + _TIMES:
            before = _BEFORE_TIMES if word in _TIMES else _BEFORE_UNIT
            found = before.search(text, max(start - _REACH, 0), start)
        if found:
            yield found.span()
        start = text.find(word, stop)
