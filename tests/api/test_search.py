import gc
import random
import weakref

import pytest

from api.queries.search import search
from crawler.common.errors import UsageError
from graphbuild import Graph
from tests.api.sample import HOME, NEWS
from tests.graphbuild.records import graph_of, page

# Each line is one word, in spellings that mean the same.
SPELLINGS = [
    ["น้ำ", "น\u0e49\u0e4d\u0e32", "น\u0e4d\u0e49\u0e32"],
    ["นำ", "น\u0e4d\u0e32"],
    ["ข่าว", "ข่\u200bาว", "ข่า\u00adว"],
    ["2570", "๒๕๗๐", "25๗๐"],
    ["café", "CAFÉ", "Café"],
    *([word] for word in ["ข้าว", "สมัคร", "x.z", "xyz", "(?i)", "[^-]", "\\d", "c++", "%_*", "|"]),
]


def plain(text):
    for first, *others in SPELLINGS:
        for other in others:
            text = text.replace(other, first)
    return text


def typed(rng, count, between):
    return between.join(rng.choice(rng.choice(SPELLINGS)) for _ in range(count))


def rows_of(graph, q):
    rows = search(graph, q)
    return rows.read(0, rows.total)


def read_every_page(graph, q):
    words = plain(q).split()
    for ranked in graph.ranked_rows():
        title = graph.node(ranked.id).title
        lacking = [word for word in words if word not in plain(title)]
        anchors = [[a.text for a in graph.anchor_rows(ranked.id) if w in plain(a.text)] for w in lacking]
        if all(anchors):
            shown = " | ".join(dict.fromkeys(texts[0] for texts in anchors))
            yield ranked.url, title, ranked.pagerank, lacking != words, shown


def test_search_agrees_with_reading_every_page(tmp_path, monkeypatch):
    monkeypatch.setattr("graphbuild.analysis.search.CHUNK_PAGES", 16)
    rng = random.Random(5)
    urls = [f"http://site{n % 7}.test/{n}" for n in range(90)]
    pages = [
        page(
            url,
            *((target, typed(rng, rng.randrange(4), "")) for target in rng.sample(urls, rng.randrange(6))),
            title=typed(rng, rng.randrange(3), ""),
        )
        for url in rng.sample(urls, 60)
    ]
    graph = graph_of(tmp_path, pages, workers=1)
    singles = [spelling for word in SPELLINGS for spelling in word]
    assert all(rows_of(graph, q) for q in singles)
    for q in [*singles, "าวส", ".*", *(typed(rng, rng.randint(2, 4), " ") for _ in range(80))]:
        found = [(r.url, r.title, r.pagerank, r.in_title, r.anchor) for r in rows_of(graph, q)]
        assert found == list(read_every_page(graph, q)), q


def test_a_graph_without_any_text_has_no_matches(tmp_path):
    assert rows_of(graph_of(tmp_path, [page("http://a.test/", "http://b.test/")], workers=1), "a") == []


def test_words_need_no_quotes_and_may_match_in_different_places(ask):
    (row,) = ask.json("search", "วิทยา", "--limit", "5", "แรก")["rows"]
    assert (row["url"], row["in_title"], row["anchor"]) == (HOME, True, "มหาวิทยาลัย")


def test_a_cursor_continues_a_search(ask):
    first = ask.json("search", "น", "--limit", "1")
    rest = ask.json("search", "น", "--cursor", first["next"])
    assert (first["total"], [row["url"] for row in first["rows"] + rest["rows"]]) == (2, [HOME, NEWS])


@pytest.mark.parametrize("q", ["", " \u200b ", " ".join(map(str, range(17)))])
def test_no_words_or_too_many_are_refused(ask, q):
    with pytest.raises(UsageError, match="give from 1 to 16"):
        search(Graph.open(ask.workspace), q)


def test_words_from_a_terminal_in_a_legacy_encoding_are_refused(ask):
    word = "ข่าว".encode("tis-620").decode(errors="surrogateescape")
    assert "not valid UTF-8" in ask("search", word, status=2).stderr


def test_a_remembered_search_lets_its_snapshot_close(ask):
    graph = Graph.open(ask.workspace)
    assert rows_of(graph, "ข่าว")
    held = [weakref.ref(part) for part in (graph, graph.texts.data, graph.ranking)]
    del graph
    gc.collect()
    assert [part() for part in held] == [None] * 3
