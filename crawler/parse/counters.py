"""Numbers that change at each visit, though the page does not: visitor counters, clocks and timings.

A number is taken for one only beside a word that says so. Two tables of other figures must stay two pages.
"""

import re
from collections.abc import Iterator

from crawler.parse.document import Document

_MAX_CLOCKS = 2  # A page with more times on it is a timetable or a log.
_REACH = 32  # Characters before a unit, within which its number is looked for.

_LABELS = (
    "visit", "views", "viewed", "hits", "online", "counter",
    "เข้าชม", "เยี่ยมชม", "ผู้ชม", "คนดู", "ออนไลน์", "อ่าน", "เปิดดู",
)  # fmt: skip
_UNITS = "visit", "views", "hits", "online", "times", "second", "queries", "ครั้ง", "วินาที"
# A search for each word is many times quicker than one pattern for all.
_ALL_WORDS = tuple(dict.fromkeys(_LABELS + _UNITS))
_WORDS = tuple(filter(str.isascii, _ALL_WORDS))
_FILLER = (
    "today|yesterday|this|last|week|month|year|total|all|days|now|number|no|count(?:er)?|page|site|users?"
    "|วันนี้|เมื่อวาน|สัปดาห์|เดือน|ปี|นี้|ที่แล้ว|ที่ผ่านมา|ทั้งหมด|ทั้งสิ้น|รวม|แล้ว|ขณะ|จำนวน|ลำดับที่|คนที่|คน|ครั้ง|เว็บไซต์|หน้า"
)
_NUMBER = r"\d[\d,.]{0,15}+"
_PUNCTUATION = r"[\0\s:#|()\[\]=-]"
_GAP = rf"(?:{_PUNCTUATION}|{_FILLER}){{0,24}}+"
# Such as the rest of "Visitors: today 12, this month 400".
_AFTER_LABEL = re.compile(
    rf"(?:ors?|s|ed)?{_GAP}{_NUMBER}(?:{_PUNCTUATION}{{0,8}}+(?:{_FILLER}){_GAP}{_NUMBER}){{0,9}}"
)
_BEFORE_UNIT = re.compile(rf"{_NUMBER}[\0\s]*+(?:(?:page|unique|users?|guests?)\s*)?$")
_CLOCK = re.compile(r":\d\d:\d\d")


def without_counters(text: str, document: Document, *, may_be_thai: bool) -> str:
    """Cut them out of a page's text, which has a NUL between its pieces."""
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
    text = "".join([*pieces, text[position:]])
    if b"ounter" in document.html:
        for element in document.tree.css("[id*=counter i], [class*=counter i]")[:_MAX_CLOCKS]:
            if re.fullmatch(_NUMBER, number := element.text(strip=True)):
                text = f"\0{text}\0".replace(f"\0{number}\0", "\0", 1)[1:-1]
    return text


def _beside(word: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(word)
    while start >= 0:
        stop = start + len(word)
        may_be_unit = word in _UNITS and not text.startswith("ที่", stop)  # Which makes it "the Nth time".
        found = (word in _LABELS and _AFTER_LABEL.match(text, stop)) or (
            may_be_unit and _BEFORE_UNIT.search(text, max(start - _REACH, 0), start)
        )
        if found:
            yield found.span()
        start = text.find(word, stop)
