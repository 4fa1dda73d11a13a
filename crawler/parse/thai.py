"""Whether text is Thai, judged by its letters: a third of real Thai pages claim `lang="en"`."""

import re
import string

MIN_SHARE = 0.15  # Of a Thai page. Menus, code and names leave many well under a half.

# In UTF-8, U+0E00 to U+0E7F begin with one of these pairs.
_THAI_LEADS = b"\xe0\xb8", b"\xe0\xb9"
_THAI_REFERENCE = re.compile(rb"&#(?:0*3[5-7]\d\d|[xX]0*[eE][0-7]\w)")
_THAI_LETTER = re.compile("[ก-๛]")
_THAI_URL = re.compile(r"%E0%B[89]|[/=_.-](?:th|TH|thai)\b")
# One byte for each letter: ASCII letters, and first bytes other than those of punctuation and symbols.
_LETTER_LEADS = {*string.ascii_letters.encode(), *range(0xC3, 0xEE)} - {0xE2}
_NOT_LETTER_LEADS = bytes(byte for byte in range(256) if byte not in _LETTER_LEADS)


def share(text: str) -> float:
    """Return the share of the letters that are Thai.

    >>> share("ข่าว news, 2570")
    0.5
    """
    data = text.encode()
    letters = len(data.translate(None, _NOT_LETTER_LEADS))
    return sum(map(data.count, _THAI_LEADS)) / letters if letters else 0.0


def may_occur(html: bytes) -> bool:
    """Tell, from UTF-8 markup alone, whether its text is worth extracting for `share`."""
    return (b"\xe0" in html and any(lead in html for lead in _THAI_LEADS)) or bool(
        _THAI_REFERENCE.search(html)
    )


def looking_thai(links: dict[str, str]) -> list[str]:
    """Return the addresses that look Thai by their spelling, and then those with a Thai anchor.

    >>> looking_thai({"http://a.test/1": "ข่าว", "http://a.test/the": "", "http://a.test/?lang=th": ""})
    ['http://a.test/?lang=th', 'http://a.test/1']
    """
    by_url = [url for url in links if ("th" in url or "TH" in url or "%" in url) and _THAI_URL.search(url)]
    return by_url + [
        url for url, anchor in links.items() if not anchor.isascii() and _THAI_LETTER.search(anchor)
    ]
