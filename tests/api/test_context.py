"""The text around links, read back from each kind of input."""

import gzip
import shutil

import pytest

from api.queries.context import context
from crawler.common.errors import NotFoundError
from crawler.parse import prose
from graphbuild import Graph
from graphbuild.analysis import archive
from graphbuild.analysis.context import surroundings
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.graphbuild.records import answer, graph_of, page, redirect

TARGET = "http://t.test/article"


def saying(url, *hrefs, **more):
    body = "".join(f"<p>ก่อน{n}<a href='{href}'>อ่าน</a>หลัง{n}" for n, href in enumerate(hrefs))
    return answer(url, body=body, **more)


CAPTURES = [
    page("http://t.test/"),
    page(TARGET),
    redirect("http://t.test/old", TARGET),
    redirect("http://t.test/older", "/old"),
    redirect("http://t.test/?p=1", "/elsewhere"),
    redirect("http://t.test/?p=2", "/older"),
    saying("http://s.test/direct", "/stale", TARGET, date=1),
    saying("http://s.test/direct", f"{TARGET}?x=1#y"),
    saying("http://s.test/chain", "/other", "http://t.test/older"),
    saying("http://s.test/query", "http://t.test/?p=1", "http://t.test/?p=2"),
    saying("http://s.test/merged?n=1", "/other"),
    saying("http://s.test/merged?n=2", "/other", TARGET, date=2000),
    saying("http://s.test/merged?n=2", TARGET),
    answer("http://s.test/frame", body=f"<iframe src='{TARGET}'></iframe>"),
]
SECOND = ("ก่อน0อ่านหลัง0 ก่อน1", "อ่าน", "หลัง1", "")
EXPECTED = {
    "http://s.test/direct": ("ก่อน0", "อ่าน", "หลัง0", ""),
    "http://s.test/chain": SECOND,
    "http://s.test/query": SECOND,
    "http://s.test/merged": SECOND,
    "http://s.test/frame": ("", "", "", "a frame or a refresh, which has no text"),
    "http://t.test/old": ("", "", "", "a redirect"),
}


def told(graph, **more):
    rows = context(graph, TARGET, **more)
    return {row.url: (row.before, row.anchor, row.after, row.note) for row in rows.read(0, rows.total)}


def warc_record(capture):
    block = capture.head + b"\r\n\r\n" + capture.body
    head = (
        f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {capture.url}\r\n"
        f"WARC-Date: {2000 + capture.date}-01-01T00:00:00Z\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return graph_of(tmp_path_factory.mktemp("context"), CAPTURES, compress=True, keep_query=False, workers=1)


def test_the_link_is_found_through_aliases(tmp_path):
    found = told(graph_of(tmp_path, CAPTURES, workers=1))
    same = "http://s.test/chain", "http://s.test/query", "http://s.test/frame"
    assert found == {url: EXPECTED[url] for url in same} | {"http://s.test/merged?n=2": SECOND}


def test_the_link_is_found_through_redirects_and_merges(graph):
    assert told(graph) == EXPECTED
    assert told(graph, source="s.test/chain") == {"http://s.test/chain": SECOND}
    with pytest.raises(NotFoundError, match="does not link to"):
        told(graph, source="t.test")


def test_warc_files_and_link_lists_are_read_back(tmp_path):
    records = list(map(warc_record, CAPTURES))
    files = {
        "plain.warc": b"".join(records[0::3]),
        "whole.warc.gz": gzip.compress(b"".join(records[1::3])),
        "members.warc.gz": b"".join(map(gzip.compress, records[2::3])),
        "links.csv": f"source,target\nhttp://l.test/,{TARGET}\n".encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    build(tmp_path / "data", [tmp_path / name for name in files], BuildSettings(keep_query=False, workers=1))
    listed = {"http://l.test/": ("", "", "", "from a link list, which has no text")}
    assert told(Graph.open(tmp_path / "data")) == EXPECTED | listed


def test_a_search_that_is_cut_short_says_so(graph, monkeypatch):
    monkeypatch.setattr(archive, "SEARCH_BYTES", 1)
    merged, direct = surroundings(
        graph, [(graph.id(source), graph.id(TARGET)) for source in ("s.test/merged", "s.test/direct")]
    )
    assert "reached its limit" in merged[2]
    assert direct == ("ก่อน0", "หลัง0", "")


def test_a_snapshot_without_its_repository_says_so(graph, tmp_path):
    with pytest.raises(NotFoundError, match="put the repository"):
        told(Graph.open(shutil.copytree(graph.folder, tmp_path / "far/away/copy")))


def test_prose_parts_blocks_but_not_inline_text():
    text = prose.read(
        answer(
            "http://a.test/",
            body="<title>x</title><base href=/d/><h1> หัว<b>ข้อ</b></h1><script>code</script>a<!-- c -->b"
            "<a href=1>\n one <i>two</i> </a> c<br>d<a href=2><img alt=ภาพ></a><a href=mailto:x>e</a>",
        )
    )
    assert text.text == "หัวข้อ ab one two c d e"
    assert [(link.address, link.anchor, text.text[link.start : link.stop]) for link in text.links] == [
        ("http://a.test/d/1", "one two", "one two"),
        ("http://a.test/d/2", "ภาพ", ""),
    ]
