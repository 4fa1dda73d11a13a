"""A page's fingerprint: what a visitor sees of it, without what depends on the visit or on the spelling."""

import re
from collections import Counter
from itertools import filterfalse

from crawler.aliases.comparison import Fingerprint
from crawler.aliases.detours import carries
from crawler.aliases.spelling import INDEX_NAMES, Spelling, digest, name_of, spell, without_idle
from crawler.common import urls
from crawler.parse import obstacles
from crawler.parse.counters import without_counters
from crawler.parse.document import Document, resolve_or_none

MIN_PASSAGE = 60  # Characters. A page with no piece of text this long is told from others by its exact links.

_MEDIA = "[src], [data-src], object, input, [style*='url(']"
_SOURCES = "data-src", "src", "data", "value", "style"
_MIRROR = re.compile(r"//(?:i|s|img|cdn|static)?\d\d?\.")  # As in `2.gravatar.com`, drawn by lot.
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
    passage = max(filterfalse(set(links.values()).__contains__, text.split("\0")), key=len, default="")
    is_thin = len(passage) < MIN_PASSAGE
    targets = "\n".join(links)
    if url in links and (is_thin or "?" in url) and not _names_itself(url, document):
        targets = "\n".join(link for link in links if link != url)
    targets = _without_origins(targets)
    if is_thin:
        content = exact = _with_links(shown, set(targets.split("\n")))
    else:
        others = _without_own_address(targets, spelling := spell(url))
        content = exact = _with_links(shown, others)
        if spelling.parameters:
            content = _with_links(shown, _without_own_parameters(others, spelling))
    return Fingerprint(
        content=content,
        exact=exact,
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
        source = next(filter(None, map(attributes.get, _SOURCES)), None)
        if (
            source
            and (attributes.get("type") or "").lower() != "hidden"
            and not _CHANGING_PICTURE.search(source)
        ):
            sources.append(source)
    return _MIRROR.sub("//", _without_origins("\n".join(sources))) if sources else ""


def _with_links(shown: int, targets: set[str]) -> int:
    return digest("\n".join([str(shown), *sorted(targets)]))


def _names_itself(url: str, document: Document) -> bool:
    """A link to `#top` does not. It leads to whichever spelling was asked for."""
    hrefs = [href for href, _, _ in document.links if href and href[0] != "#"]
    if len(hrefs) == len(document.links):
        return True
    may_do = {href for href in hrefs if ("?" in href) == ("?" in url)}
    return any(resolve_or_none(href, document.base, document.encoding) == url for href in may_do)


def _without_own_address(targets: str, own: Spelling) -> set[str]:
    """A page names its address in its menus, and in the queries of links to share it or to log in."""
    kept = set(targets.split("\n"))
    if "?" in targets:
        kept = {urls.node(target) if "?" in target and carries(target, own) else target for target in kept}
    stem = f"//{own.stem}"
    return kept.difference((stem, f"{stem}/"), [f"{stem}/{name}" for name in INDEX_NAMES])


def _without_own_parameters(targets: set[str], own: Spelling) -> set[str]:
    """A page may repeat its query in links to itself, such as to print it, or in all links to its site."""
    on_host = {target: spell(f"http:{target}") for target in targets if target.startswith(f"//{own.host}/")}
    uses = Counter(parameter for link in on_host.values() for parameter in link.parameters)
    everywhere = {each for each in own.parameters if uses[each] > max(len(on_host) / 2, 2)}
    names = set(map(name_of, own.parameters))
    kept = targets - on_host.keys()
    for target, link in on_host.items():
        is_to_itself = link.path == own.path and not set(link.parameters).isdisjoint(own.parameters)
        if rest := without_idle(link.parameters, names if is_to_itself else everywhere):
            kept.add(target if rest == link.parameters else f"{urls.node(target)}?{'&'.join(rest)}")
        elif link.path != own.path:
            kept.add(urls.node(target))
    return kept


def _without_origins(addresses: str) -> str:
    """Take the scheme and `www.` from each."""
    return addresses.replace("https://", "//").replace("http://", "//").replace("//www.", "//")
