"""Building from WARC files, whole and damaged."""

import gzip
import os
import random
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pytest

from graphbuild import Graph, readers
from graphbuild.build import NothingToBuildError, build
from graphbuild.readers.http_message import MAX_BODY_BYTES
from graphbuild.readers.inputs import Span, batches

HTML = '<title>หน้าแรก</title><a href="http://b.test/">ข่าว</a>'.encode()
PACKINGS = {
    "plain": b"".join,
    "by record": lambda records: b"".join(map(gzip.compress, records)),
    "whole": lambda records: gzip.compress(b"".join(records)),
}


@pytest.fixture(autouse=True)
def tasks_in_this_process(monkeypatch):
    monkeypatch.setattr("graphbuild.executors.Workers", lambda *_, **__: ThreadPoolExecutor(2))


def record(kind, url, block, *fields, year=2020):
    lines = [
        "WARC/1.0",
        f"WARC-Type: {kind}",
        f"WARC-Target-URI: {url}",
        f"WARC-Date: {year}-01-01T00:00:00Z",
    ]
    head = "\r\n".join([*lines, *fields, f"Content-Length: {len(block)}"])
    return head.encode() + b"\r\n\r\n" + block + b"\r\n\r\n"


def response(url, body=HTML, *headers, status=200, kind="response", **more):
    head = "\r\n".join([f"HTTP/1.1 {status} X", "Content-Type: text/html; charset=utf-8", *headers])
    return record(kind, url, head.encode() + b"\r\n\r\n" + body, **more)


def read(path, data=None):
    if data is not None:
        path.write_bytes(data)
    return list(readers.read(path, 0, path.stat().st_size))


def captures(items):
    return [item.capture for item in items if isinstance(item, readers.Record)]


def damage(items):
    return [item.offset for item in items if isinstance(item, readers.Damage)]


@pytest.mark.parametrize("packing", PACKINGS)
def test_each_kind_of_record_has_its_place_in_the_graph(tmp_path, packing):
    records = [
        record("warcinfo", "", b"software: test"),
        record("request", "http://a.test/", b"GET / HTTP/1.1\r\n\r\n"),
        response("<http://a.test/>", HTML, "X-Yongyai-Role: robots"),
        response("http://a.test/", b"", kind="revisit", year=2021),
        response("http://a.test/old", b"", "Location: /", status=302, kind="revisit"),
        record("resource", "http://a.test/a b", HTML, "Content-Type: text/html"),
        record("response", "dns:a.test", b"a.test. 60 IN A 192.0.2.1"),
    ]
    (tmp_path / "archive").write_bytes(PACKINGS[packing](records))
    manifest = build(tmp_path, [tmp_path / "archive"])
    graph = Graph.open(tmp_path)
    assert {graph.url(id) for id in graph.backlinks(graph.id("http://b.test/"))} == {
        "http://a.test/",
        "http://a.test/a%20b",
    }
    assert graph.node(graph.id("http://a.test/")).title == "หน้าแรก"
    assert (graph.num_edges, graph.id("http://a.test/old")) == (2, graph.id("http://a.test/"))
    assert manifest.dropped == {"other_warc_records": 3, "superseded_captures": 1}
    assert graph.node(graph.id("a.test")).confirmed.startswith("2021")


def chunked(body):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (chunked(HTML), ["Transfer-Encoding: chunked"]),
        (chunked(gzip.compress(HTML, mtime=0)), ["transfer-encoding: Chunked", "Content-Encoding: gzip"]),
        (zlib.compress(HTML), ["Content-Encoding: deflate"]),
        (zlib.compress(HTML, wbits=-15), ["Content-Encoding: deflate"]),
        (pa.compress(HTML, "brotli", asbytes=True), ["Content-Encoding: br"]),
        (pa.compress(HTML, "zstd", asbytes=True), ["Content-Encoding: zstd"]),
        (HTML, ["Transfer-Encoding: chunked", "Content-Encoding: gzip"]),
    ],
    ids=["chunked", "chunked gzip", "zlib", "bare deflate", "brotli", "zstd", "already decoded"],
)
def test_bodies_are_decoded(tmp_path, body, headers):
    (item,) = read(tmp_path / "a.warc", response("http://a.test/", body, *headers))
    assert (item.capture.body, item.capture.note("Cut")) == (HTML, None)
    assert b"-encoding" not in item.capture.head.lower()


@pytest.mark.parametrize(
    ("data", "cut"),
    [
        (response("http://a.test/", HTML, "Content-Length: 999"), "incomplete"),
        (response("http://a.test/", chunked(HTML)[:-9], "Transfer-Encoding: chunked"), "incomplete"),
        (response("http://a.test/", gzip.compress(HTML)[:-12], "Content-Encoding: gzip"), "incomplete"),
        (
            response("http://a.test/").replace(b"WARC-Date", b"WARC-Truncated: length\r\nWARC-Date"),
            "incomplete",
        ),
        (response("http://a.test/").replace(b"WARC-Date", b"WARC-Truncated: time\r\nWARC-Date"), "too slow"),
        (response("http://a.test/", b"%PDF", "Content-Type: application/pdf"), "not HTML"),
        (response("http://a.test/", HTML, status=404), None),
    ],
    ids=["short", "no last chunk", "cut gzip", "length", "time", "PDF", "error page"],
)
def test_a_body_that_is_not_whole_says_so(tmp_path, data, cut):
    [capture] = captures(read(tmp_path / "a.warc", data))
    assert (capture.note("Cut"), capture.is_cut_short) == (cut, cut in ("incomplete", "too slow"))


def test_a_server_cannot_write_our_notes(tmp_path):
    data = response("http://a.test/", HTML, "Via: x\rX-Yongyai-Depth: 0", "X-Yongyai-Role: robots")
    [capture] = captures(read(tmp_path / "a.warc", data))
    assert capture.head.endswith(b"\r\nVia: x")


def test_an_export_of_a_newer_release_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(
        record("warcinfo", "", b"", "Yongyai-Format: 2") + response("http://a.test/")
    )
    with pytest.raises(NothingToBuildError, match="upgrade yongyai"):
        build(tmp_path, [tmp_path / "a"])


@pytest.mark.parametrize(("coding", "codec"), [("gzip", "gzip"), ("br", "brotli"), ("identity", None)])
def test_a_huge_page_is_cut_and_counted(tmp_path, coding, codec):
    body = HTML + b" " * (MAX_BODY_BYTES + (2 << 20))
    body = pa.Codec(codec, 1).compress(body, asbytes=True) if codec else body
    data = response("http://a.test/", body, f"Content-Encoding: {coding}") + response("http://c.test/")
    cut, huge, following = read(tmp_path / "a.warc", data)
    assert (cut.reason, len(huge.capture.body), following.capture.body) == ("cut_pages", MAX_BODY_BYTES, HTML)


@pytest.mark.parametrize("packing", ["plain", "by record"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:-30],
        lambda text: text[:40],
        lambda text: text.replace(b"Content-Length: ", b"Content-Length: 9"),
        lambda text: text.replace(b"Content-Length", b"Size"),
        lambda text: text.replace(b"WARC/1.0", b"????"),
        lambda text: text.replace(b"HTTP/1.1", b"????????"),
    ],
    ids=["cut block", "cut header", "long", "no length", "no version", "not HTTP"],
)
def test_a_damaged_record_is_named_and_the_rest_is_read(tmp_path, packing, place, spoil):
    urls = [f"http://a.test/{n}" for n in range(3)]
    records = [response(url) for url in urls]
    records[place] = spoil(records[place])
    items = read(tmp_path / "a.warc", PACKINGS[packing](records))
    assert [capture.url for capture in captures(items)] == urls[:place] + urls[place + 1 :]
    assert damage(items) == [len(PACKINGS[packing](records[:place]))]


def test_a_flipped_byte_costs_one_member(tmp_path):
    members = [gzip.compress(response(f"http://a.test/{n}")) for n in range(4)]
    starts = [0, *accumulate(map(len, members))]
    for place in range(4):
        data = bytearray(b"".join(members))
        data[starts[place] + 60] ^= 0xFF
        items = read(tmp_path / "a.warc.gz", data)
        assert (len(captures(items)), damage(items)) == (3, [starts[place]])


def test_a_large_file_is_split_but_never_inside_an_archived_archive(tmp_path):
    noise = random.Random(1).randbytes
    inner = PACKINGS["by record"]([response("http://inner.test/", noise(3000)) for _ in range(60)])
    records = [response(f"http://a.test/{n}", inner if n == 20 else noise(5000)) for n in range(60)]
    path = tmp_path / "a.warc.gz"
    whole = read(path, b"".join(gzip.compress(text, 0) for text in records))
    spans = [span for batch in batches([Span(path, 0, path.stat().st_size)], 20_000) for span in batch]
    assert len(spans) > 10
    assert [item for span in spans for item in readers.read(*span)] == whole


def test_an_extract_is_refused_by_name(tmp_path):
    (tmp_path / "a").write_bytes(record("warcinfo", "", b"x: y", "WARC-Filename: a.warc.wet.gz"))
    with pytest.raises(NothingToBuildError, match="a WET file holds extracts"):
        build(tmp_path, [tmp_path / "a"])


@pytest.mark.skipif("YONGYAI_TEST_DATA" not in os.environ, reason="needs YONGYAI_TEST_DATA")
def test_files_of_other_writers(tmp_path):
    manifest = build(tmp_path, [Path(os.environ["YONGYAI_TEST_DATA"]) / "suites/warc"])
    graph = Graph.open(tmp_path)
    for url in ("an.wikipedia.org/wiki/Escopete", "commoncrawl.org", "www.iana.org", "example.com"):
        assert graph.out_degree(graph.id(url))
    assert [Path(place.path).name for place in manifest.damage if place.offset] == ["example-trunc.warc"]
    assert manifest.dropped["unread_files"] == 5  # A WAT, a WET and three licences.
