"""Crawled and typed text: its kinds of character, and how it is made safe to show."""

import re

# Hints for breaking, joining and direction.
INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
# These two go between the brackets of a regular expression. The scripts without spaces are Thai, Lao,
# Burmese, Khmer, kana and Han.
UNSPACED = "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff"
SYMBOLS = "\xa1-\xbf×÷\u0e4f-\u0e5b\u2000-\u2bff\u3000-\u3040\u30fb\ufe00-\uffff"

# Control characters, line separators, the marks that reverse text, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[-=+@]")


def printable(text: str) -> str:
    r"""Spell out whatever a terminal would obey.

    >>> print(printable("ข่าว\x1b[2J"))
    ข่าว\x1b[2J
    """
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula.

    >>> print(spreadsheet_text("=1+1"))
    '=1+1
    """
    return printable("'" + text if _FORMULA.match(text) else text)


def plural(noun: str) -> str:
    return noun.replace("entity", "entitie") + "s"
