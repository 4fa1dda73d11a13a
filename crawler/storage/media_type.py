"""What kind of thing a body is, as the Fetch and MIME Sniffing standards say."""

import re
from functools import lru_cache

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNKNOWN_TYPES = ("unknown/unknown", "application/unknown")
_VALUE = re.compile(r'(?>(?:[^,"]++|"(?>(?:[^"\\]++|\\.)*)"?)+)')
_TYPE = re.compile(r"\s*+([\w!#$%&'*+.^`|~-]++/[\w!#$%&'*+.^`|~-]++)(?:[\s;(]|$)", re.ASCII)
_CHARSET = re.compile(r"""[;\s]charset\s*=\s*["']?([\w.:-]+)""", re.ASCII)
_HTML_START = re.compile(
    rb"\s*<(?:(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>/]"
    rb"|!--)",
    re.IGNORECASE,
)


@lru_cache(maxsize=256)
def extract(content_types: str) -> str | None:
    """Return the type and charset that all Content-Type headers together declare: the last valid type.

    >>> extract("text/plain, TEXT/HTML;charset=TIS-620, text/html, html"), extract("html")
    ('text/html; charset=tis-620', None)
    """
    essence, charset = None, None
    for value in _VALUE.findall(content_types.lower()):
        if (declared := _TYPE.match(value)) and declared[1] != "*/*":
            own_charset = _CHARSET.search(value)
            if own_charset or declared[1] != essence:
                charset = own_charset and own_charset[1]
            essence = declared[1]
    if essence is None or essence in _UNKNOWN_TYPES:
        return None
    return f"{essence}; charset={charset}" if charset else essence


def may_be_html(content_type: str | None) -> bool:
    return content_type is None or content_type.partition(";")[0] in _HTML_TYPES


def sniffs_as_html(body: bytes) -> bool:
    return _HTML_START.match(body, 0, 1445) is not None
