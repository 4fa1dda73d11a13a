"""`search` as a command and a route. tests/search has what it finds."""

import gc
import weakref

import pytest

from api.queries.search import search
from crawler.common.errors import UsageError
from graphbuild import Graph
from tests.api.sample import HOME, NEWS
from tests.search.studies import index, rows_of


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


def test_page_gives_the_text_of_an_imported_page(ask):
    assert ask("page", NEWS, "--text").stdout == "หน้าแรก\n"


async def test_a_running_server_says_what_it_covers_until_the_index_is_there(api, workspace):
    before = await api("search", q="หน้าแรก")
    assert "Only titles and anchors" in before["note"]

    index(workspace)

    after = await api("search", q="หน้าแรก")
    assert "note" not in after
    assert [(row["url"], row["snippet"]) for row in after["rows"]][1] == (NEWS, "«หน้าแรก»")
    async with api.session.get(api.base / "search", params={"q": "หน้าแรก"}) as response:
        assert "<mark>หน้าแรก</mark>" in await response.text()
