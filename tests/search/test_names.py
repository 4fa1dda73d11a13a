"""Titles and anchors are searched letter by letter, with an index and without."""

import random

import pytest

from tests.graphbuild.records import graph_of, page
from tests.search.studies import index, rows_of

# Each line is one word, in spellings that mean the same.
SPELLINGS = [
    ["น้ำ", "น\u0e49\u0e4d\u0e32", "น\u0e4d\u0e49\u0e32"],
    ["นำ", "น\u0e4d\u0e32"],
    ["ข่าว", "ข่\u200bาว", "ข่า\u00adว"],
    ["2570", "๒๕๗๐", "25๗๐"],
    ["café", "CAFÉ", "Café"],
    *([word] for word in ["ข้าว", "สมัคร", "x.z", "\\", "xyz", "(?q)", "[^-]", "c++", "%_*", "|"]),
]


def plain(text):
    for first, *others in SPELLINGS:
        for other in others:
            text = text.replace(other, first)
    return text


def typed(rng, count, between):
    return between.join(rng.choice(rng.choice(SPELLINGS)) for _ in range(count))


def read_every_page(graph, q):
    words = plain(q).split()
    for ranked in graph.ranked_rows():
        title = graph.node(ranked.id).title
        lacking = [word for word in words if word not in plain(title)]
        anchors = [[a.text for a in graph.anchor_rows(ranked.id) if w in plain(a.text)] for w in lacking]
        if all(anchors):
            shown = " | ".join(dict.fromkeys(texts[0] for texts in anchors))
            yield ranked.url, title, ranked.pagerank, lacking != words, shown


@pytest.mark.parametrize("has_index", [False, True])
def test_search_finds_what_reading_every_page_does(tmp_path, monkeypatch, has_index):
    monkeypatch.setattr("graphbuild.search.scan.CHUNK_PAGES", 16)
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
    if has_index:
        index(tmp_path, text=False)
    singles = [spelling for word in SPELLINGS for spelling in word]
    assert all(rows_of(graph, q) for q in singles)
    for q in [*singles, "าวส", ".*", "ั", "yz", *(typed(rng, rng.randint(2, 4), " ") for _ in range(80))]:
        found = [
            (r.url, r.title, r.pagerank, r.in_title, r.anchor) for r in rows_of(graph, q) if not r.partial
        ]
        expected = list(read_every_page(graph, q))
        if set(q).isdisjoint(".(+") and (" " not in q or set(q).isdisjoint("[%|\\")):
            assert (sorted(found) == sorted(expected)) if has_index else (found == expected), q
        else:  # Its words are found without the signs too.
            assert {row[0] for row in found} >= {row[0] for row in expected}, q


@pytest.mark.parametrize("has_index", [False, True])
def test_pieces_of_a_word_in_other_places_are_not_the_word(tmp_path, has_index):
    pages = [page("http://a.test/", ("/1", "bcd abc"), ("/2", "xabcdx"), ("/3", "abc"), title="ab cd")]
    graph = graph_of(tmp_path, [*pages, page("http://b.test/", ("http://a.test/3", "bcd"))], workers=1)
    if has_index:
        index(tmp_path, text=False)
    assert [row.url for row in rows_of(graph, "abcd")] == ["http://a.test/2"]


def test_a_graph_without_any_text_has_no_matches(tmp_path):
    graph = graph_of(tmp_path, [page("http://a.test/", "http://b.test/")], workers=1)
    assert rows_of(graph, "x") == []
    index(tmp_path)
    assert rows_of(graph, "x") == []
