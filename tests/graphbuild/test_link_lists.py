"""Building from link lists as people save them."""

import gzip
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphbuild import Graph, readers
from graphbuild.build import NothingToBuildError, TaskSizes, build
from tests.graphbuild.records import answer, page, redirect, write

A, B, C = "http://a.test/", "http://b.test/", "http://c.test/"
TEXT = "ข่าว, กิจกรรมของมหาวิทยาลัย"
LINKS = {A: {B: TEXT}, B: {C: ""}}
PLAIN = f"{A}\t{B}\t{TEXT}\n{B}\t{C}\n"
SPELLINGS = {
    "no header": PLAIN.encode(),
    "gzip": gzip.compress(PLAIN.encode()),
    "bom": PLAIN.encode("utf-8-sig"),
    "windows-874": PLAIN.encode("cp874"),
    "utf-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "carriage returns": PLAIN.replace("\n", "\r").encode(),
    "unknown names": f"a\tb\tc\n{PLAIN}".encode(),
    "anchor first": f"{TEXT}\t{A}\t{B}\n\t{B}\t{C}".encode(),
    "titles": f"Links to a.test;;\n\nSource;Target;Anchor\n{A};{B};{TEXT}\n;;\n{B};{C};\n".encode(),
    "any order": f'n,Anchor Text,to_url,from_url\n1,"{TEXT}",{B},{A}\n2,,{C},{B}'.encode(),
    "thai names": f"ปลายทาง|ต้นทาง|ข้อความ\n{B}|{A}|{TEXT}\n{C}|{B}|".encode(),
    "quoted line end": f'"{A}","{B}","{TEXT.replace(" ", chr(10))}"\n"{B}","{C}",""\n'.encode(),
    "unquoted comma": f"source,target,anchor\n{A},{B},{TEXT}\n{B},{C}".encode(),
    "no scheme": f'a.test, B.test/, "{TEXT}"\nb.test, c.test\n'.encode(),
}


@pytest.fixture(autouse=True)
def tasks_in_this_process(monkeypatch):
    monkeypatch.setattr("graphbuild.executors.Workers", lambda *_, **__: ThreadPoolExecutor(2))


def read(tmp_path, data):
    """The links, and what was skipped."""
    (path := tmp_path / "links").write_bytes(data)
    links, skipped = {}, []
    for item in readers.read(path, 0, len(data)):
        if isinstance(item, readers.Links):
            for source, targets in item.by_source.items():
                links.setdefault(source, {}).update(targets)
        elif isinstance(item, readers.Damage) or item.times:
            skipped.append(item)
    return links, skipped


def edges(graph):
    return {(graph.url(id), graph.url(to)) for id in range(graph.num_nodes) for to in graph.outlinks(id)}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_links(tmp_path, spelling):
    assert read(tmp_path, SPELLINGS[spelling]) == (LINKS, [])


def test_weights_are_not_anchors(tmp_path):
    assert read(tmp_path, f"{A},{B},3\n".encode()) == ({A: {B: ""}}, [])


def test_stray_quotes_swallow_no_row(tmp_path):
    links, _ = read(tmp_path, f'{A},{B},"open\n{B},{C},x\n{C},{A},5"\n'.encode())
    assert links == {A: {B: '"open'}, B: {C: "x"}, C: {A: '5"'}}
    links, _ = read(tmp_path, f'{A},"open,{B}\n{B},x,{C}\n{C},5",{A}\n'.encode())
    assert links == {A: {B: '"open'}, B: {C: "x"}, C: {A: '5"'}}


def test_bad_rows_are_counted_and_the_first_is_named(tmp_path):
    text = f'from,to,text\n{A},{B},"two\nlines"\n\n{A},12,x\n{A}\n{A},me@b.test\n{B},{C}\n'
    links, (bad,) = read(tmp_path, text.encode())
    assert links == {A: {B: "two lines"}, B: {C: ""}}
    assert (bad.reason, bad.times, bad.note[:7]) == ("bad_rows", 3, "line 5 ")


@pytest.mark.parametrize("anchor", ["", ",x"])
@pytest.mark.parametrize(
    "row",
    [f"{B},{C}map?at=13.7,100.5", f"{B}a,b.test,{C}", f"{B},index.html"],
    ids=["target", "source", "file"],
)
def test_a_cut_url_or_a_file_name_makes_a_bad_row_and_no_false_link(tmp_path, row, anchor):
    links, (bad,) = read(tmp_path, f"{A},{B}{anchor}\n{row}{anchor}\n{C},{A}{anchor}".encode())
    assert links == {A: {B: anchor[1:]}, C: {A: anchor[1:]}}
    assert (bad.reason, bad.note[:7]) == ("bad_rows", "line 2 ")


def test_a_comma_in_an_anchor_does_not_condemn_its_url(tmp_path):
    assert read(tmp_path, f"from,to,text\n{A},{B}x,{TEXT}".encode()) == ({A: {f"{B}x": TEXT}}, [])


def test_a_tab_in_an_anchor_does_not_overrule_the_header(tmp_path):
    assert read(tmp_path, f'from;to;text\n{A};{B};"x\tc.test/("""'.encode()) == ({A: {B: 'x c.test/("'}}, [])


def test_legacy_thai_may_first_appear_far_down(tmp_path):
    assert read(tmp_path, (f"{B}\t{C}\n" * 20_000 + PLAIN).encode("cp874")) == (LINKS, [])


def test_a_letter_cut_in_half_damages_one_anchor(tmp_path):
    rows = [f"{A},{B}{n},หน้าแรก".encode() for n in range(2000)]
    rows[7] = f"{A},{B}7,ข่าว".encode()[:-1]
    anchors = {f"{B}{n}": "หน้าแรก" for n in range(2000)} | {f"{B}7": "ข่า\ufffd"}
    assert read(tmp_path, b"\n".join(rows)) == ({A: anchors}, [])


@pytest.mark.parametrize(
    ("encoding", "named"), [("utf-8", "tis-620"), ("utf-8", "windows-874"), ("cp874", "utf-8")]
)
def test_a_cell_does_not_declare_the_encoding(tmp_path, encoding, named):
    text = f"{A},{B},<meta charset={named}>\n{A},{C},{TEXT}"
    assert read(tmp_path, text.encode(encoding)) == ({A: {B: f"<meta charset={named}>", C: TEXT}}, [])


def test_a_cut_gzip_file_gives_its_whole_rows(tmp_path):
    data = gzip.compress("".join(f"{A}{n},{B}{n}/end\n" for n in range(5000)).encode())
    links, (damage,) = read(tmp_path, data[: len(data) // 2])
    assert len(links) > 1000
    assert all(target.endswith("/end") for targets in links.values() for target in targets)
    assert damage.reason == "a cut gzip member"


@pytest.mark.parametrize(
    "data", [b"1,2\n2,3\n", b"a.test\nb.test\n", b"\x89PNG\0\0", b"x" * (3 << 20)], ids=len
)
def test_other_files_are_refused_by_name(tmp_path, data):
    (tmp_path / "other").write_bytes(data)
    with pytest.raises(NothingToBuildError, match=r"other: not .* a link list"):
        build(tmp_path, [tmp_path / "other"])


def test_all_rows_count_across_batches_and_files(tmp_path, monkeypatch):
    monkeypatch.setattr("graphbuild.readers.link_list.BATCH_CHARACTERS", 1000)
    choose = random.Random(1).randrange
    rows = [(f"{A}{choose(30)}", f"{B}{choose(200)}") for _ in range(600)]
    (tmp_path / "in").mkdir()
    for n in range(3):
        (tmp_path / f"in/{n}.csv").write_text("\n".join(map(",".join, rows[n::3])))
    manifest = build(tmp_path, [tmp_path / "in"], sizes=TaskSizes(2000, 20_000))
    assert edges(Graph.open(tmp_path)) == set(rows)
    assert manifest.counts.fetched == manifest.counts.nodes
    assert (manifest.counts.records, manifest.counts.merged, manifest.dropped) == (600, 0, {})


def test_a_list_adds_to_a_crawl_in_a_folder_with_stray_files(tmp_path):
    gone, old, new = f"{A}gone", f"{A}old", f"{A}new"
    write(tmp_path / "in/site.gz", [page(A, B, title="หน้าแรก"), answer(gone, 404), redirect(old, new)])
    (tmp_path / "in/links.csv").write_text(f"{A},{C}\n{C},{gone}\n{C},{old}\n")
    (tmp_path / "in/README").write_text("Links of a.test, 2026.")
    manifest = build(tmp_path, [tmp_path / "in"])
    graph = Graph.open(tmp_path)
    assert edges(graph) == {(A, B), (A, C), (C, gone), (C, new)}
    nodes = [graph.node(graph.id(url)) for url in (A, B, C, gone)]
    assert [(node.title, node.fetched, node.status) for node in nodes] == [
        ("หน้าแรก", True, 200),
        ("", False, None),
        ("", True, None),
        ("", False, 404),
    ]
    assert manifest.dropped == {"unread_files": 1}
    assert manifest.damage[0].path.endswith("README")
