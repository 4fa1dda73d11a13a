"""The main text in exports, and the copies among it."""

import json
import random
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from graphbuild import Graph
from graphbuild.export import export
from graphbuild.text import copies
from tests.graphbuild.records import answer, graph_of, page
from tests.search.studies import article, index, prose

TEXT = f"ข่าว {prose(0)}"
CAPTURES = [
    article("http://a.test/1", "ข่าว", TEXT),
    article("http://b.test/1", "ข่าว", TEXT, date=86_400),
    article("http://b.test/2", "ข่าว", f"{TEXT} เพิ่ม", "<meta name=robots content=noindex>"),
    article("http://b.test/3", "ข่าว", "อื่น"),
    article("http://d.test/3", "ข่าว", "อื่น", "<meta name=author content=d>"),
    answer("http://b.test/file", kind="application/pdf"),
    page("http://c.test/", "http://b.test/1", "http://b.test/file"),
    page("http://c.test/empty"),
]


def exported(graph, path, format, **options):
    export(graph, format, path, **options)
    if format == "parquet":
        rows = pq.read_table(path / "nodes.parquet").to_pylist()
    else:
        rows = map(json.loads, path.read_bytes().splitlines())
    return {row["url"][7:]: row for row in rows}


@pytest.mark.parametrize("format, has_index", [("jsonl", False), ("parquet", True)])
def test_an_export_has_each_pages_date_text_and_original(tmp_path, format, has_index):
    graph = graph_of(tmp_path, CAPTURES, workers=1)
    if has_index:
        index(tmp_path)
        shutil.rmtree(tmp_path / "repository")

    rows = exported(graph, tmp_path / "all", format)

    assert {url: (row["text"], row["duplicate_of"]) for url, row in rows.items() if row["fetched"]} == {
        "a.test/1": (TEXT, "http://b.test/1"),
        "b.test/1": (TEXT, None),
        "b.test/2": (f"{TEXT} เพิ่ม", "http://b.test/1"),
        "b.test/3": ("อื่น", None),
        "d.test/3": ("อื่น", None),
        "b.test/file": (None, None),
        "c.test/": ("", None),
        "c.test/empty": ("", None),
    }
    assert (rows["b.test/1"]["date"], rows["b.test/3"]["thai_share"]) == ("1970-01-02T00:00:00Z", 1)
    assert [rows["a.test/a"][name] for name in ("date", "thai_share", "text")] == [None] * 3
    part = exported(graph, tmp_path / "part", format, within=["a.test"])
    assert (part["a.test/1"]["text"], part["a.test/1"]["duplicate_of"]) == (TEXT, None)
    assert exported(graph, tmp_path / "bare", format, with_text=False)["a.test/1"]["text"] is None


def test_a_copied_snapshot_exports_without_text_and_says_so(tmp_path):
    graph = graph_of(tmp_path / "data", CAPTURES, workers=1)
    copied, remarks = Graph.open(shutil.copytree(graph.folder, tmp_path / "copy")), []
    rows = exported(copied, tmp_path / "out", "jsonl", say=remarks.append)
    assert {row["text"] for row in rows.values()} == {None}
    assert remarks == ["There is no text for 8 of the pages: they are no longer where the build found them."]


def test_copies_agree_with_comparing_every_pair_and_changes_do_not_add_up():
    chance, texts = random.Random(1), []
    for family in range(20):
        words = prose(family, 400).encode().split()
        for _ in range(12):
            words = list(words)
            for _ in range(family % 4):
                words[chance.randrange(400)] = chance.randbytes(8)
            texts.append(words)
    phrases = [set(zip(words, words[1:], words[2:], strict=False)) for words in texts]
    sketches = np.frombuffer(b"".join(map(copies.sketch, texts)), np.uint8).reshape(len(texts), -1)
    best_first = np.array(chance.sample(range(len(texts)), len(texts)))

    originals = copies.originals(sketches, best_first).tolist()

    def resemblance(one, other):
        return len(phrases[one] & phrases[other]) / len(phrases[one] | phrases[other])

    order = best_first.tolist()
    for text, original in enumerate(originals):
        assert originals[original] == original
        assert order.index(original) <= order.index(text)
        assert resemblance(text, original) > 0.7
    firsts = sorted(set(originals))
    assert all(resemblance(one, other) < 0.97 for one in firsts for other in firsts if one < other)
