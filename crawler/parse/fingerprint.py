"""A page's fingerprint: what a visitor sees of it, without what depends on the visit or on the spelling."""

import re

from crawler.aliases.comparison import Fingerprint
from crawler.aliases.spelling import INDEX_NAMES, digest, spell
from crawler.common import urls
from crawler.parse import obstacles
from crawler.parse.counters import without_counters
from crawler.parse.document import Document, resolve_or_none

MIN_PASSAGE = 60  # Characters. A page with no piece of text this long is told from others by its exact links.

_MEDIA = "[src], [data-src], object"
_CHANGING_PICTURE = re.compile(r"counter|digit|captcha|visit", re.IGNORECASE)


def fingerprint(
    url: str, document: Document, text: str, links: dict[str, str], *, may_be_thai: bool
) -> Fingerprint:
    """`text` is the body's, with a NUL between its pieces. `links` are the page's, with their anchors."""
    text = without_counters(text, document, may_be_thai=may_be_thai)
    media = _media(document)
    if not (document.title or text or media or links) or _is_shell(url, document, text, links):
        return Fingerprint()
    shown = digest(f"{document.title}\0{text}\0{media}")
    anchors = set(links.values())
    passage = max((piece for piece in text.split("\0") if piece not in anchors), key=len, default="")
    is_thin = len(passage) < MIN_PASSAGE
    targets = _exact_targets(url, document, links) if is_thin else _targets_without_echoes(url, links)
    return Fingerprint(
        content=digest("\n".join([str(shown), *sorted(targets)])),
        text=shown if passage else 0,
        passage=digest(f"{document.title}\0{passage}") if passage else 0,
        links=len(links),
        has_words=bool(document.title or passage),
        is_thin=is_thin,
    )


def _is_shell(url: str, document: Document, text: str, links: dict[str, str]) -> bool:
    """All the pages that a script draws look the same to us."""
    if len(text) > obstacles.MAX_SHELL_TEXT:
        return False
    host = urls.host(url)
    return not any(host in link for link in links if link != url) and obstacles.is_shell(document)


def _media(document: Document) -> str:
    sources = []
    for element in document.tree.css(_MEDIA):
        attributes = element.attributes
        source = attributes.get("data-src") or attributes.get("src") or attributes.get("data")
        if source and not _CHANGING_PICTURE.search(source):
            sources.append(source)
    return _without_origins("\n".join(sources)) if sources else ""


def _exact_targets(url: str, document: Document, links: dict[str, str]) -> set[str]:
    """A link to `#top` leads to whichever spelling was asked for, so it is left out."""
    targets = list(links)
    if url in links:
        hrefs = [href for href, _, _ in document.links if href and href[0] != "#"]
        named = (resolve_or_none(href, document.base, document.encoding) for href in hrefs)
        if len(hrefs) < len(document.links) and url not in named:
            targets.remove(url)
    return set(_without_origins("\n".join(targets)).split("\n"))


def _targets_without_echoes(url: str, links: dict[str, str]) -> set[str]:
    """A page repeats its address and parameters in its menus, and in links to print, share or log in."""
    spelling = spell(url)
    joined = _without_origins("\n".join(links))
    targets = set(joined.split("\n"))
    if "?" in joined:
        targets = {urls.node(target) if spelling.host in target else target for target in targets}
    stem = f"//{spelling.stem}"
    return targets.difference((stem, f"{stem}/"), [f"{stem}/{name}" for name in INDEX_NAMES])


def _without_origins(addresses: str) -> str:
    """Take the scheme and `www.` from each."""
    return addresses.replace("https://", "//").replace("http://", "//").replace("//www.", "//")
