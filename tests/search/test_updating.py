"""The index from build to build."""

import random
import shutil

import pytest

from api.queries.search import search
from crawler.common.errors import YongyaiError
from graphbuild import Graph
from graphbuild.search.index import folder_of
from graphbuild.search.update import KEPT
from tests.graphbuild.records import answer, graph_of
from tests.search.studies import article, found, index, indexed, prose, rows_of

WORDS = ["ข่าว", "สมัคร", "วิจัย", "ทุน", "ห้องสมุด", "news"]


def pages(count):
    return [article(f"http://a.test/{n}", f"หน้า {n}", f"ข่าว word{n} {prose(n, 20)}") for n in range(count)]


def test_an_updated_index_finds_what_a_fresh_one_does_and_reads_only_new_pages(tmp_path):
    chance, web, first_segments = random.Random(3), {}, None

    def write(n):
        title, text, anchor = chance.choices(WORDS, k=3)
        link = f'<a href="http://s{n % 3}.test/{chance.randrange(200)}">{anchor}</a>'
        head = "<meta name=robots content=noindex>" * (chance.random() < 0.1)
        url = f"http://s{n % 3}.test/{n}"
        web[n] = answer(url, body=f"<title>{title}</title>{head}<p>{text} {chance.random()} {link}")

    for round in range(4):
        changed = chance.sample(range(200), 4 if round else 150)
        if round:
            del web[chance.choice(sorted(web))]
        for n in changed:
            write(n)
        graph = graph_of(tmp_path / "kept", web.values(), workers=1)
        assert index(tmp_path / "kept").read == len(changed)
        first_segments = first_segments or {file.name for file in folder_of(graph).glob("*.idx")}

    assert first_segments < {file.name for file in folder_of(graph).glob("*.idx")}, (
        "the first segment is kept"
    )
    assert len(list(folder_of(graph).parent.iterdir())) == KEPT
    fresh = indexed(tmp_path / "fresh", web.values())
    for q in [*WORDS, "มัค", "s1", "ข่าว ทุน"]:
        updated, anew = (
            sorted((r.url, r.snippet) for r in rows_of(g, q) if not r.partial) for g in (graph, fresh)
        )
        assert updated == anew != [], q
    assert index(tmp_path / "kept") is None


def test_an_earlier_snapshot_is_searched_as_it_was(tmp_path):
    old = indexed(tmp_path, pages(20))
    new = indexed(tmp_path, [*pages(19), article("http://a.test/19", "ใหม่", "เปลี่ยน")])
    assert (found(old, "word19"), found(old, "เปลี่ยน")) == (["a.test/19"], [])
    assert (found(new, "word19"), found(new, "เปลี่ยน")) == ([], ["a.test/19"])


def test_damage_to_any_file_is_told_and_mended(tmp_path):
    graph = indexed(tmp_path, pages(3))
    for name in sorted(file.name for file in folder_of(graph).iterdir() if file.suffix != ".lock"):
        data = (path := folder_of(graph) / name).read_bytes()
        path.unlink()
        path.write_bytes(data[:-2] + bytes([data[-2] ^ 1]) + data[-1:])
        assert "damaged" in search(graph, "word1").note, name
        assert found(graph, "หน้า 1") == ["a.test/1"]
        path.unlink()
        path.write_bytes(data)
        assert found(graph, "word1") == ["a.test/1"]
    path.unlink()
    assert index(tmp_path).read == 3
    assert (search(graph, "word1").note, found(graph, "word1")) == ("", ["a.test/1"])


def test_an_update_that_fails_or_is_killed_leaves_no_index_and_spares_the_last(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    old = indexed(tmp_path, pages(20))
    new = graph_of(tmp_path, pages(21), workers=1)
    with monkeypatch.context() as patch:
        patch.setattr("graphbuild.search.update.write_json", fail)
        patch.setattr("graphbuild.search.update.shutil.rmtree", lambda *_, **__: None)  # As after a kill.
        with pytest.raises(YongyaiError, match="is ready, but its search index could not be written"):
            index(tmp_path)

    assert "Only titles and anchors" in search(new, "word20").note
    assert found(old, "word19") == ["a.test/19"]
    assert index(tmp_path).read == 1
    assert found(new, "word20") == ["a.test/20"]
    assert len(list(folder_of(new).parent.iterdir())) == 2


def test_no_text_is_remembered_and_removes_the_text_of_earlier_snapshots(tmp_path):
    old = indexed(tmp_path, pages(2))
    indexed(tmp_path, pages(3), text=False)
    graph = indexed(tmp_path, pages(4))
    assert found(old, "word1") == found(graph, "word1") == []
    assert [row.snippet for row in rows_of(graph, '"หน้า 1"')] == [""]
    assert "--no-text" in search(graph, "word1").note
    assert found(indexed(tmp_path, pages(4), text=True), "word1") == ["a.test/1"]


def test_pages_that_are_lost_are_counted_and_read_once_they_are_back(tmp_path):
    graph = graph_of(tmp_path, pages(3), workers=1)
    (tmp_path / "repository").rename(tmp_path / "away")
    assert index(tmp_path).unread == 3
    assert "3 could not be read" in search(graph, "word1").note
    (tmp_path / "away").rename(tmp_path / "repository")
    assert index(tmp_path).unread == 0
    assert found(graph, "word1") == ["a.test/1"]


def test_a_copy_of_a_workspace_has_its_index(tmp_path):
    indexed(tmp_path / "a", pages(2))
    shutil.copytree(tmp_path / "a", tmp_path / "b", symlinks=True)
    shutil.rmtree(tmp_path / "a")
    assert found(Graph.open(tmp_path / "b"), "word1") == ["a.test/1"]
