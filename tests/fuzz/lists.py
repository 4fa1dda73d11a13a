"""Seed lists and link lists."""

import csv
import gzip
import io

from crawler.common.errors import FormatError
from crawler.parse.page import MAX_TEXT_LENGTH
from crawler.seeds.lists import read_seeds
from crawler.seeds.tables import MAX_LINES_IN_CELL
from graphbuild.readers import Links, link_list
from tests.fuzz import saved
from tests.fuzz.addresses import check_address


def seed_list(data):
    """A file is refused by name, or gives distinct addresses and the lines that gave none."""
    with saved(data[1:], ".md" if data[:1] == b"m" else ".csv" if data[:1] == b"c" else ".txt") as path:
        try:
            seeds = read_seeds([str(path)])
        except FormatError as error:
            assert str(path) in str(error)
            return
    assert len(set(seeds.urls)) == len(seeds.urls) > 0
    assert all(rejected.line > 0 for rejected in seeds.rejected)
    for address in seeds.urls:
        check_address(address)


def _table(data, header, row_of):
    """A well-formed table with a row for each note in the data, and the notes."""
    notes = data[1:].decode(errors="ignore").replace("\0", "").split("\x1e")
    # A cell's lines are limited, and a last line that looks like a row is taken for one.
    cells = (note.splitlines(keepends=True)[: MAX_LINES_IN_CELL - 1] for note in notes)
    notes = ["".join(lines) + "\nend" * (len(lines) > 1) for lines in cells]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=",;\t"[sum(data[:1]) % 3])
    writer.writerows([header, *(row_of(n, note) for n, note in enumerate(notes))])
    return text.getvalue().encode("utf-8-sig"), notes


def seed_table(data):
    """No note in another column adds a seed or hides one."""
    table, notes = _table(data, ["url", "note"], lambda n, note: [f"http://a.test/{n}", note])
    with saved(table, ".csv") as path:
        seeds = read_seeds([str(path)])
    assert (seeds.urls, seeds.rejected) == ([f"http://a.test/{n}" for n in range(len(notes))], [])


def _links(data):
    with saved(data) as path:
        batches = [item.by_source for item in link_list.read(path, len(data)) if isinstance(item, Links)]
    return [(source, *link) for batch in batches for source in batch for link in batch[source].items()]


def link_text(data):
    """Any text gives links between addresses, and the same ones when it is gzipped."""
    links = _links(data)
    for source, target, anchor in links:
        check_address(source)
        check_address(target)
        assert len(anchor) <= MAX_TEXT_LENGTH
    if not data.startswith(b"\x1f"):
        assert _links(gzip.compress(data, 1)) == links


def link_table(data):
    """Any anchor comes back, and harms no other row."""
    source = "http://a.test/"
    data = data.replace(b".", b"").replace(b":", b"")  # A line of two addresses is taken for a row.
    table, notes = _table(data, ["from", "to", "anchor"], lambda n, note: [source, f"{source}{n}", note])
    anchors = [" ".join(note.split())[:MAX_TEXT_LENGTH] for note in notes]
    assert _links(table) == [(source, f"{source}{n}", anchor) for n, anchor in enumerate(anchors)]


_SEED_LISTS = [
    "t# sites\nhttp://a.test/x_(y), b.go.th # old\n1. น้ำ.ไทย:81",
    'cTitle\n\nชื่อ;เว็บไซต์\n"a;\nb";a.ac.th\n',
    "m# Sites\n- [a](http://a.test/)\n| b | b.test |\nprose",
    'j{"sites": [{"url": "a.test", "tags": ["x\\"", 1]}, "b.test"]}\n["c.test"]',
]
_LINK_LISTS = [
    'Title\nn,To,From,Anchor\n1,http://a.test/,b.test,"x\ny"\n2,a.test/ก,b.test,z,z\n',
    "a.test\thttps://b.test/?a,b\t3\r\nb.test\t10.0.0.1\r\n",
]
_NOTES = [
    separator + 'ข่าว, "a";\tb|c\x1esee b.test\r\nhttp://c.test/\x1e'.encode()
    for separator in (b"0", b"1", b"2")
]
TARGETS = {
    seed_list: [text.encode() for text in _SEED_LISTS],
    seed_table: _NOTES,
    link_text: [text.encode(encoding) for text in _LINK_LISTS for encoding in ("utf-8", "cp874", "utf-16")],
    link_table: _NOTES,
}
