"""The text of an element, as a reader sees it: a page's words, a link's anchor, and the words around it."""

from collections.abc import Container, Iterable

from selectolax.lexbor import LexborNode

# Thai has no spaces between words, so these must add none. Any other element parts the text.
INLINE = {
    "a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "del", "em", "font", "i", "ins", "mark", "nobr",
    "q", "s", "small", "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "wbr", "-comment",
}  # fmt: skip
_MARK = "\0"  # No parsed text holds it.
_BLANK = f"{_MARK} \t\r\n"

Places = dict[int, list[int]]  # Where an element starts and stops in a text, by its `mem_id`.


def line_of(element: LexborNode) -> str:
    """Return the text of an element that holds no others, with single spaces."""
    return " ".join(element.text().split())


def anchor_of(link: LexborNode) -> str:
    """Return a link's text, or else that of its first image or button that has any."""
    text = link.text(separator=_MARK)
    if _MARK in text and _MARK in (text := text.strip(_BLANK)):  # Only then can an element part two words.
        text = lay_out(link)[0]
    if text := " ".join(text.split()):
        return text
    for image in link.css("img[alt], area[alt], input[alt], input[type=button i], input[type=submit i]"):
        if words := (image.attributes.get("alt") or image.attributes.get("value") or "").split():
            return " ".join(words)
    return ""


def lay_out(root: LexborNode | None, wanted: Container[int] = ()) -> tuple[str, Places]:
    """Return an element's text with single spaces, and the places of the `wanted` elements within it."""
    pieces: list[str] = []
    marked: list[int] = []  # The element whose start or end each mark stands for.
    open_elements: list[LexborNode] = []  # Pages nest too deeply for recursion.
    node = None if root is None else root.child
    while node is not None or open_elements:
        if node is None:
            element = open_elements.pop()
            node = element.next
        elif node.tag == "-text":
            pieces.append(node.text_content or "")
            node = node.next
            continue
        else:
            open_elements.append(element := node)
            node = element.child
        if element.tag not in INLINE:
            pieces.append(" ")
        if element.mem_id in wanted:
            pieces.append(_MARK)
            marked.append(element.mem_id)
    return _without_marks(" ".join("".join(pieces).split()), marked)


def lay_out_roughly(root: LexborNode | None, wanted: Iterable[LexborNode]) -> tuple[str, Places]:
    """As `lay_out`, but the parser does the walking: every element parts the text, and blanks may repeat."""
    if root is None:
        return "", {}
    elements = {element.mem_id: element for element in wanted if element.tag != "html"}
    marks = []
    for mem_id, element in elements.items():
        element.insert_before(mark := f"{_MARK}{mem_id}{_MARK}")
        element.insert_after(mark)
        marks += [element.prev, element.next]
    pieces = root.text(separator=" ", strip=True, skip_empty=True).split(_MARK)
    for node in filter(None, marks):
        node.decompose()
    return _without_marks(_MARK.join(pieces[::2]), list(map(int, pieces[1::2])))


def _without_marks(text: str, marked: list[int]) -> tuple[str, Places]:
    first, *rest = text.split(_MARK)
    pieces, length, after_space = [first], len(first), not first or first[-1] == " "
    places: Places = {}
    for element, piece in zip(marked, rest, strict=True):
        places.setdefault(element, []).append(length)
        if piece := piece.lstrip() if after_space else piece:
            pieces.append(piece)
            length, after_space = length + len(piece), piece[-1] == " "
    return "".join(pieces).rstrip(), places
