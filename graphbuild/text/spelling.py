"""One spelling for Thai as it is typed. Many sequences of keys draw the same word on a screen."""

import re
import unicodedata
from functools import lru_cache
from string import ascii_letters, digits

from crawler.common.text import INVISIBLE

_VOWELS = "\u0e31\u0e34\u0e35\u0e36\u0e37\u0e38\u0e39\u0e3a\u0e47"  # Those above or below a consonant.
_TONES = "\u0e48\u0e49\u0e4a\u0e4b\u0e4c"  # With the mark that silences a letter.
_NIKHAHIT, _SARA_AA, _SARA_AM = "\u0e4d", "\u0e32", "\u0e33"
_SARA_I, _LONGER_THAN_SARA_I = "\u0e34", "\u0e35\u0e36\u0e37"
_MARKS = _VOWELS + _TONES + _NIKHAHIT + _SARA_AM

# Fonts keep shifted forms of Thai letters from U+F700 on, and a PDF gives those codes when it is copied.
_GLYPHS = f"ฐิีึื{_TONES}{_TONES}ญ\u0e31\u0e4d\u0e47{_TONES}\u0e38\u0e39\u0e3a"
_LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"
_PLAIN = {
    **dict.fromkeys(INVISIBLE, ""),
    **{chr(0xF700 + number): letter for number, letter in enumerate(_GLYPHS)},
    **{ligature: unicodedata.normalize("NFKC", ligature) for ligature in _LIGATURES},
}
_ALIKE = dict(zip("๐๑๒๓๔๕๖๗๘๙ฏฃฅๅİς", "0123456789ฎขคาiσ", strict=True))
_ALIKE |= {chr(0xFEE0 + ord(plain)): plain.lower() for plain in digits + ascii_letters}  # Of full width.
STAND_INS = "".join([*_PLAIN, *_ALIKE])  # The characters that `folded` drops, or takes for others.

_NOT_PLAIN = re.compile(f"[{''.join(_PLAIN)}]")
_HAS_ALIKE = re.compile(f"[{''.join(_ALIKE)}]")
_THAI = re.compile("[ก-๛]")
_SPACED_MARK = re.compile(f" (?=[{_MARKS}ๆ])(?<=[ก-๎] )")
_LOST_NIKHAHIT = re.compile(f" (?<=[ก-ฮ{_TONES}] )([{_TONES}]?){_SARA_AA}")  # A PDF has a space in its place.
_DOUBLED_VOWEL = re.compile(r"([ะาแโใไ])\1+")
_PILE = re.compile(f"[{_MARKS}][{_MARKS}{_SARA_AA}]+")


def usual(text: str) -> str:
    r"""Mend the slips that a reader cannot see, and those that copying from a PDF brings.

    >>> usual("นำ้ น้ํา ท่ีดิน ข่่าว เเมว ป\uf70aา ส านัก") == "น้ำ น้ำ ที่ดิน ข่าว แมว ป่า สำนัก"
    True
    """
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", _NOT_PLAIN.sub(lambda found: _PLAIN[found[0]], text))
    if not _THAI.search(text):
        return text
    text = _SPACED_MARK.sub("", _LOST_NIKHAHIT.sub(rf"\1{_SARA_AM}", text))
    text = _PILE.sub(lambda found: _in_order(found[0]), text).replace("เเ", "แ")
    return _DOUBLED_VOWEL.sub(r"\1", text)


def levelled(text: str) -> str:
    """Make one of the cases, the digits, and the letters that are mistaken for each other.

    Each character stays in its place.

    >>> levelled("PDF ๒๕๗๐ กฏหมาย")
    'pdf 2570 กฎหมาย'
    """
    if text.isascii():
        return text.lower()
    # Python lowers İ to two characters, and a final Σ to another letter than elsewhere.
    return _HAS_ALIKE.sub(lambda found: _ALIKE[found[0]], text.replace("İ", "i").lower())


def folded(text: str) -> str:
    """The spelling in which texts are compared."""
    return levelled(usual(text))


@lru_cache(maxsize=4096)
def _in_order(pile: str) -> str:
    """Of the marks on one consonant, the vowel comes first and then the tone, each once."""
    marks = dict.fromkeys(pile)
    if not marks.keys().isdisjoint(_LONGER_THAN_SARA_I):  # Each of them hides it.
        marks.pop(_SARA_I, None)
    if _SARA_AM in marks or (_NIKHAHIT in marks and _SARA_AA in marks):
        marks = {mark: None for mark in marks if mark not in (_NIKHAHIT, _SARA_AA)} | {_SARA_AM: None}
    return "".join(sorted(marks, key=lambda mark: (mark in (_SARA_AA, _SARA_AM), mark in _TONES)))
