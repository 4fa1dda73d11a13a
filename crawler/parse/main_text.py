"""A page's main text: what is left without its menus, sidebars and footers.

New sites say in their markup what is a menu. Old ones lay everything out in tables, and there a menu is
known only by being a run of links. Both signs can mislead, so each gives way before it empties a page.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby

from selectolax.lexbor import LexborNode

from crawler.parse.document import Document, parser_limits, read_document
from crawler.parse.text import INLINE, lay_out
from crawler.storage.capture import Capture

_MENU_LINKS = 3  # Fewer in a row are part of the text, like a linked heading.
_LINKED_SHARE = 0.8  # Of the letters of a line that is a menu's.
_ANCHOR_LETTERS = 200  # A longer link is a paragraph, inside an element that was left open.
_ITEM_LETTERS = 60  # Links that are longer on average are headlines, and no menu.
_LABEL_LETTERS = 40  # A line this short between two menus is the heading of the second.
_NOTICE_LETTERS, _NOTICE_LINES = 400, 6  # A notice of copyright is short, and among the last lines.

_NO_TEXT = {"select", "datalist", "textarea", "svg", "iframe", "template", "audio", "video", "rt", "-comment"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_CONTAINERS = {"div", "ul", "ol", "dl", "section", "table", "td", "form", "center"}
_SURROUNDING_TAGS = {"nav", "footer", "aside", "dialog", "button", "noscript", "noframes"}
_TELLING_TAGS = {"main", "article", "header", *_HEADINGS, *_CONTAINERS, *_SURROUNDING_TAGS}
_PLAIN_INLINE = INLINE - {"a"}
_SURROUNDING_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "menu", "dialog"}
_SURROUNDING_NAME = re.compile(
    r"(?<![a-z])(?<!has-)(?<!with-)(?<!no-)(?:"
    r"(?:main|top|left|right|side|sub|site|mega)?(?:nav|navbar|navigation|menu|menubar)s?"
    r"|[a-z]*sidebar|[a-z]*footer|topbar|masthead|site-header|breadcrumbs?|pagination|copyright"
    r"|cookies?|pdpa|consent|share|sharing|social|related|skip"
    r")(?![a-z])|(?:^| )header(?: |$)",
    re.IGNORECASE,
)
_NOTICE = re.compile(
    r"©|all rights reserved|สงวนลิขสิทธิ์|\bcopyright (?:\(c\)|\d{4})"
    r"|(?:^|[|·•.] )(?:copyright|(?:proudly )?powered by)\b",  # Within a sentence, these are ordinary words.
    re.IGNORECASE,
)
_SEPARATORS = " |·•»›>:-–[]/"
_LINK_START, _LINK_END = "\0", "\x01"
_LINK = re.compile(f"{_LINK_START}[^{_LINK_END}]*{_LINK_END}?")


@dataclass(slots=True)
class _Line:
    text: str
    links: int
    is_linked: bool  # It is next to nothing but links.
    in_main: bool  # Inside the element that the page calls its main one.
    heading: str = ""  # Its tag, if it is one.
    surrounding: bool = False  # Inside one that it calls a menu, a footer or the like.


@dataclass(slots=True)
class _Marked:
    """An element that seems to surround the text, and the lines that it holds."""

    first: int
    stop: int
    is_sure: bool  # Its tag or its role says so, or it is named a footer.
    node: LexborNode


def read(capture: Capture) -> str:
    """Of an HTML page. Raise OverLimitError if it defeats the parser."""
    with parser_limits():
        return of(read_document(capture))


def of(document: Document, enough_letters: float = math.inf) -> str:
    """A line for each paragraph, heading, item or cell. It is empty only if the page shows no text.

    The page is taken to end once it has shown `enough_letters` of prose outside its surroundings.
    """
    walk = _Walk(document.tree.body or document.tree.css_first("noframes"), enough_letters)
    lines = walk.lines
    _mark_surroundings(lines, walk.marked)
    content = [line for line in lines if not line.surrounding]
    main = [line for line in content if line.in_main]
    if 2 * _prose_letters(main) > _prose_letters(content):
        content = main
    prose = _without_notice(_without_menus(content))
    if all(line.heading for line in prose):  # A table of contents has nothing else to say.
        prose = content
    return "\n".join([line.text for line in prose or lines]) or lay_out(document.tree.body)[0]


def _prose_letters(lines: list[_Line]) -> int:
    return sum([len(line.text) for line in lines if not line.is_linked])


def _mark_surroundings(lines: list[_Line], marked: list[_Marked]) -> None:
    """An element that holds the main one, or most of the prose, is a wrapper or was left open."""
    # Running totals, of the lines before each.
    letters = [0, *accumulate([0 if line.is_linked else len(line.text) for line in lines])]
    main_lines = [0, *accumulate([line.in_main for line in lines])]
    links = [0, *accumulate([line.links for line in lines])]
    titles = [0, *accumulate([line.heading == "h1" for line in lines])]

    def is_content(element: _Marked) -> bool:
        def held(totals: list[int]) -> int:
            return totals[element.stop] - totals[element.first]

        if 0 < held(main_lines) == main_lines[-1]:
            return True
        has_only_prose = not held(links) and held(letters) > _LABEL_LETTERS
        if has_only_prose and not element.is_sure and "menu" in str(element.node.attributes).lower():
            return True  # Another kind of menu, such as a restaurant's.
        share = held(letters) / (letters[-1] or 1)
        is_left_open = element.stop == len(lines) and element.node.tag in ("nav", "header")
        if not element.is_sure or is_left_open or held(titles):
            return share > 0.5
        return share == 1 or (held(letters) > 2 * _NOTICE_LETTERS and share > 0.8)

    done = 0  # Elements nest, and each line is marked once.
    for element in sorted(marked, key=lambda element: element.first):
        if element.stop > done and not is_content(element) and not _is_section(element, lines):
            for line in lines[max(element.first, done) : element.stop]:
                line.surrounding = True
            done = element.stop


def _is_section(element: _Marked, lines: list[_Line]) -> bool:
    """A section's id is often made from its heading, such as "Pagination"."""
    if element.is_sure or element.first == element.stop or not lines[element.first].heading:
        return False
    names = element.node.attributes
    if _is_named_surrounding(names.get("class") or ""):
        return False
    return _is_named_surrounding(lines[element.first].text[:_LABEL_LETTERS])


def _without_menus(lines: list[_Line]) -> list[_Line]:
    """Inside the main element, a list of links is content."""
    runs = [list(run) for _, run in groupby(lines, lambda line: line.is_linked and not line.in_main)]
    is_menu = list(map(_is_menu, runs))
    kept = [number for number in range(len(runs)) if not is_menu[number]]

    def is_label(number: int) -> bool:
        is_between = 0 < number < len(runs) - 1 and is_menu[number - 1] and is_menu[number + 1]
        first, *others = runs[number]
        return is_between and not others and len(first.text) <= _LABEL_LETTERS and first.heading != "h1"

    lines = [line for number in kept if not is_label(number) for line in runs[number]]
    return lines or [line for number in kept for line in runs[number]]


def _is_menu(run: list[_Line]) -> bool:
    if not run[0].is_linked or run[0].in_main:
        return False
    links = sum([line.links for line in run])
    return links >= _MENU_LINKS and sum([len(line.text) for line in run]) <= links * _ITEM_LETTERS


def _without_notice(lines: list[_Line]) -> list[_Line]:
    return lines[:-_NOTICE_LINES] + [
        line
        for line in lines[-_NOTICE_LINES:]
        if line.in_main or len(line.text) > _NOTICE_LETTERS or not _NOTICE.search(line.text)
    ]


@lru_cache(maxsize=4096)
def _is_named_surrounding(names: str) -> bool:
    return _SURROUNDING_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", "-", names)) is not None


class _Walk:
    """One pass over an element, which gives its lines and the elements that seem to surround the text."""

    def __init__(self, root: LexborNode | None, enough_letters: float) -> None:
        self.lines: list[_Line] = []
        self.marked: list[_Marked] = []
        self._pieces: list[str] = []  # Of the line in the making, which starts with no blank.
        self._open_links = self._open_mains = self._open_articles = self._open_marked = 0
        self._letters = 0  # Of prose, outside the marked elements.
        pieces, lines = self._pieces, self.lines
        # Pages nest too deeply for recursion. Each open element has its kind and its first line.
        opened: list[tuple[LexborNode, str | None, int]] = []
        node = None if root is None else root.child
        while True:
            if node is None:
                if not opened:
                    break
                element, kind, first = opened.pop()
                if kind:
                    self._close(element, kind, first)
                    if self._letters >= enough_letters:
                        break
                node = element.next
            elif (tag := node.tag) == "-text":
                text = node.text_content or ""
                if pieces or not text.isspace():
                    pieces.append(text)
                node = node.next
            elif tag in _NO_TEXT:
                node = node.next
            else:
                kind = None if tag in _PLAIN_INLINE else self._open(node, tag or "")
                opened.append((node, kind, len(lines)))
                node = node.child
        self._end_line()

    def _open(self, element: LexborNode, tag: str) -> str | None:
        """Return the kind of element to close."""
        if tag == "a":
            if "href" not in element.attrs:
                return None
            self._open_links += 1
            self._pieces.append(_LINK_START)
            return "link"
        if tag == "img":
            self._pieces.append(" ")
            return None
        if self._pieces:
            self._end_line()
        if tag not in _TELLING_TAGS:
            return "block"
        kind = self._kind(element, tag)
        if kind == "main":
            self._open_mains += 1
        elif kind == "article":
            self._open_articles += 1
        elif kind in ("sure", "named"):
            self._open_marked += 1
        return kind

    def _kind(self, element: LexborNode, tag: str) -> str:
        attributes = element.attributes if tag in _CONTAINERS else {}
        role = attributes.get("role")
        if tag == "main" or role == "main":
            return "main"
        if tag == "article":
            return "article"
        is_inside = self._open_mains or self._open_articles  # There a header or an aside is the text's own.
        if tag in ("header", "aside"):
            return "block" if is_inside else "sure"
        if tag in _SURROUNDING_TAGS or role in _SURROUNDING_ROLES:
            return "sure"
        if attributes:
            # Inside the text, an id is more likely made from a heading, such as "Menus".
            names = f"{attributes.get('class')} {'' if is_inside else attributes.get('id')}"
            if _is_named_surrounding(names):
                return "sure" if "footer" in names.lower() else "named"
        return "heading" if tag in _HEADINGS else "block"

    def _close(self, element: LexborNode, kind: str, first: int) -> None:
        if kind == "link":
            self._open_links -= 1
            self._pieces.append(_LINK_END)
            return
        if self._pieces:
            self._end_line()
        if kind == "block":
            return
        if kind == "heading" and first < len(self.lines):
            self.lines[first].heading = element.tag or ""
        elif kind == "main":
            self._open_mains -= 1
        elif kind == "article":
            self._open_articles -= 1
        elif kind in ("sure", "named"):
            self._open_marked -= 1
            self.marked.append(_Marked(first, len(self.lines), kind == "sure", element))

    def _end_line(self) -> None:
        text = "".join(self._pieces)
        self._pieces[:] = [_LINK_START] if self._open_links else []  # A link may hold several lines.
        links = unlinked = 0
        if _LINK_START in text:
            links = text.count(_LINK_START)
            for between in _LINK.split(text):
                if between:
                    unlinked += len(" ".join(between.split()).strip(_SEPARATORS))
            text = text.replace(_LINK_START, "").replace(_LINK_END, "")
        if (text := " ".join(text.split())).strip(_SEPARATORS):
            is_linked = len(text) <= links * _ANCHOR_LETTERS and unlinked <= (1 - _LINKED_SHARE) * len(text)
            self.lines.append(_Line(text, links, is_linked, self._open_mains > 0))
            if not (is_linked or self._open_marked):
                self._letters += len(text)
