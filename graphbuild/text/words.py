"""Cutting folded text into words, with ICU's dictionaries for the scripts that have no spaces."""

import re
from functools import lru_cache

from icu4py.breakers import WordBreaker

from crawler.common.text import SYMBOLS, UNSPACED

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_SYMBOL = re.compile(f"[{SYMBOLS}ฯ\ue000-\uf8ff]")
# Folding has made each ฏ a ฎ. The dictionary knows words by their right spelling, which is ฏ in these places.
_TO_PATAK = re.compile("(?<=ปราก)ฎ|(?<![กษชุ])ฎ(?!ีกา)")
_SHORT_RUN = 24  # Letters. Such runs come again and again, and ICU takes a moment to start on each.
_ABBREVIATION = re.compile(r"[ก-ฮ]\.[ก-ฮ]\.")  # Such as พ.ศ., whose first letter would join the word before.
_SIGNS = "+#ๆ"  # Words of their own, or C++ and C# would be C.
_ASCII_WORDS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in _SIGNS else 32 for byte in range(256)
)


def spaced(text: str) -> str:
    """Return the words of a text with white space between them.

    >>> spaced("รับสมัครนักศึกษา(c++) ku.ac.th").split()
    ['รับ', 'สมัคร', 'นักศึกษา', 'c', '+', '+', 'ku', 'ac', 'th']
    """
    text = text if text.isascii() else _ABBREVIATION.sub(r" \g<0>", text)
    text = text.encode().translate(_ASCII_WORDS).decode()
    for sign in _SIGNS:
        text = text.replace(sign, f" {sign} ")
    return text if text.isascii() else _UNSPACED_RUN.sub(_cut, _SYMBOL.sub(" ", text))


def placed(text: str) -> list[tuple[str, int]]:
    """Return each word, and where it starts.

    >>> placed("ปี2570, news")
    [('ปี', 0), ('2570', 2), ('news', 8)]
    """
    words, stop = [], 0
    for word in spaced(text).split():
        start = text.index(word, stop)
        words.append((word, start))
        stop = start + len(word)
    return words


def is_unspaced(word: str) -> bool:
    return _UNSPACED_RUN.match(word) is not None


def _cut(run: re.Match[str]) -> str:
    return (_remembered if run.end() - run.start() <= _SHORT_RUN else _by_dictionary)(run[0])


def _by_dictionary(run: str) -> str:
    words = WordBreaker(_TO_PATAK.sub("ฏ", run) if "ฎ" in run else run, "th")
    return f" {' '.join(words).replace('ฏ', 'ฎ')} "


_remembered = lru_cache(maxsize=1 << 14)(_by_dictionary)
