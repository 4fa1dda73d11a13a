"""Crawled and typed text, made safe to show."""

import re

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
