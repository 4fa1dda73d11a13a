import pytest
from msgspec.structs import asdict, astuple

from api.queries import QUERIES
from api.queries.diff import diff
from crawler.common.errors import NotFoundError, UsageError
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.graphbuild.records import answer, graph_of, page, redirect
from tests.support.crawling import Crawler
from tests.support.web import Response, html_response, in_turn

A = "http://a.test"


def test_two_crawls_of_a_changed_site_give_exactly_that_diff(web, tmp_path, monkeypatch):
    monkeypatch.setattr("graphbuild.analysis.diff.CHUNK_URLS", 2)
    monkeypatch.setattr("graphbuild.storage.adjacency.BLOCK_NODES", 2)
    crawl = Crawler(tmp_path / "data", web.proxy)
    web.links(A, "/child", "/gone", "/same", "/shut")
    web.route(f"{A}/same", in_turn(html_response("", headers={"ETag": "v1"}), Response(status=304)))
    web.links(f"{A}/child", "/orphan")
    for path in ("gone", "shut", "orphan"):
        web.links(f"{A}/{path}", "/")
    crawl(f"{A}/")
    build(crawl.workspace, settings=BuildSettings(name="old", workers=1))
    web.links(A, "/added", "/child", "/gone", "/same", "/shut")
    web.links(f"{A}/child")
    web.links(f"{A}/added", "/")
    web.page(f"{A}/shut", "", status=403)
    web.page(f"{A}/gone", "", status=410)
    crawl(f"{A}/added")
    crawl(refresh=True, exclude=("/orphan",))
    build(crawl.workspace, settings=BuildSettings(name="new", workers=1))
    build(crawl.workspace, settings=BuildSettings(name="paper", workers=1, keep_query=False))

    def ask(**values):
        rows, values = [], {"old": "old", "new": "new", "limit": 1, **values}
        while True:
            answer = QUERIES["diff"].answer_in(crawl.workspace, values)
            rows += [row for block in answer.blocks() for row in block]
            if not answer.next:
                return rows
            values["cursor"] = answer.next

    def listed(show):
        return [astuple(row) for row in ask(show=show)]

    assert {name: count for name, count in asdict(*ask()).items() if count} == {
        "pages_gained": 1,
        "revisited": 3,
        "gone": 1,
        "blocked": 1,
        "not_visited": 1,
        "links_gained": 2,
        "links_lost": 2,
    }
    assert listed("pages_gained") == [(f"{A}/added", "gained", 200)]
    assert listed("pages_lost") == [
        (f"{A}/gone", "gone", 410),
        (f"{A}/shut", "blocked", 403),
        (f"{A}/orphan", "not_visited", None),
    ]
    assert listed("links_gained") == [(f"{A}/", f"{A}/added", "/added"), (f"{A}/added", f"{A}/", "/")]
    assert listed("links_lost") == [(f"{A}/child", f"{A}/orphan", "/orphan"), (f"{A}/gone", f"{A}/", "/")]
    moves = [abs(new - old) for _, old, new in listed("ranks")]
    assert len(moves) == 6
    assert moves == sorted(moves, reverse=True)

    cursor = (
        QUERIES["diff"]
        .answer_in(crawl.workspace, {"old": "old", "new": "new", "show": "ranks", "limit": 1})
        .next
    )
    with pytest.raises(UsageError, match="another question"):
        ask(old="new", show="ranks", cursor=cursor)
    with pytest.raises(UsageError, match=r"--no-keep-query --as-of .* --name old-rebuilt"):
        ask(new="paper")
    with pytest.raises(NotFoundError):
        ask(old="../graphs/old")


def test_a_page_deleted_with_its_link_is_gone(tmp_path):
    old = [page(f"{A}/", "/gone", "/kept"), page(f"{A}/gone"), page(f"{A}/kept")]
    graph_of(tmp_path, old, name="old")
    graph_of(
        tmp_path, [*old, page(f"{A}/", "/kept", date=2000), answer(f"{A}/gone", 404, date=2000)], name="new"
    )
    rows = QUERIES["diff"].answer_in(tmp_path, {"old": "old", "new": "new", "show": "pages_lost"}).rows
    assert [astuple(row) for row in rows.read(0, 9)] == [
        (f"{A}/gone", "gone", 404),
        (f"{A}/kept", "not_visited", None),
    ]


def test_a_page_that_has_become_an_alias_is_not_lost(tmp_path):
    captures = [page(f"{A}/{path}", title=path) for path in ("moved", "same")]
    old = graph_of(tmp_path, captures, name="old")
    captures += [
        redirect(f"{A}/moved", "/new", date=2000),
        page(f"{A}/new"),
        page("https://a.test/same", title="same"),
    ]
    [summary] = diff(old, graph_of(tmp_path, captures, name="new")).read(0, 1)
    assert {name: n for name, n in asdict(summary).items() if n} == {
        "pages_gained": 1,
        "revisited": 1,
        "redirected": 1,
    }
