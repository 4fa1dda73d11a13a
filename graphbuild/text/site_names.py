"""What a front page calls its site. Its title is often only "Home", and its banner is no main text."""

from crawler.parse.document import Document
from crawler.parse.text import anchor_of

_NAMING = "h1, header h2, [class*=site-title], [class*=site-name], [class*=brand], [class*=logo], [id*=logo]"
_MOST_NAMES, _MOST_LETTERS = 4, 150


def site_names(document: Document) -> list[str]:
    declared = document.tree.css("meta[property='og:site_name']")[:1]
    names = [" ".join((meta.attributes.get("content") or "").split()) for meta in declared]
    names += map(anchor_of, document.tree.css(_NAMING)[:_MOST_NAMES])
    return [name for name in dict.fromkeys(names) if 0 < len(name) <= _MOST_LETTERS]
