import asyncio
import json
import shutil

import aiohttp
import pytest

from api.http.requests import MAX_BODY_BYTES
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.api.sample import FANS, HOME, LONELY, LONG, NEWS, webbase


def column(answer, name):
    return [row[name] for row in answer["rows"]]


async def test_personalised_pagerank_is_paged(api):
    first = await api("pagerank", seeds=[NEWS, "b.test"], limit=2)
    second = await api("pagerank", seeds=[NEWS, "b.test"], limit=2, cursor=first["next"])
    assert first["rows"] + second["rows"] == (await api("pagerank", seeds=[NEWS, "b.test"], limit=4))["rows"]
    assert column(first, "converged") == [True, True]


async def test_stats_count_the_graph(api):
    answer = await api("stats")
    assert (answer["graph"], answer["total"], answer["next"]) == ("august", 1, None)
    expected = {"nodes": 54, "edges": 52, "fetched": 49, "dangling": 6, "hosts": 5}
    assert expected.items() <= answer["rows"][0].items()


async def test_a_node_is_the_same_by_url_and_by_id(api):
    (row,) = (await api("node", url=HOME))["rows"]
    assert (row["title"], row["in_degree"], row["out_degree"], row["fetched"]) == ("หน้าแรก", 46, 2, True)
    assert (await api("node", id=row["id"]))["rows"] == [row]
    assert column(await api("pagerank", url=HOME), "pagerank") == [row["pagerank"]]


async def test_links_carry_their_anchors(api):
    rows = (await api("outlinks", url=HOME))["rows"]
    assert [(r["url"], r["anchor"], r["nofollow"]) for r in rows] == [
        (NEWS, "ข่าววันนี้", False),
        (LONG, "ยาว", True),
    ]
    assert (await api("anchors", url=HOME))["rows"] == [
        {"text": "มหาวิทยาลัย", "count": 45, "domains": 1},
        {"text": "หน้าแรก", "count": 1, "domains": 1},
    ]


async def test_get_json_and_forms_agree(api):
    values = {"url": "www.a.test/ข่าว", "limit": "1"}
    expected = await api("backlinks", **values)
    assert column(expected, "url") == [HOME]
    multipart = aiohttp.FormData(values, default_to_multipart=True)
    unlabelled = {
        "data": json.dumps(values),
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
    }
    for body in (
        {"json": values, "expect100": True},
        {"data": values | {"cursor": ""}},
        {"data": multipart},
        unlabelled,
    ):
        async with api.session.post("backlinks", **body) as response:
            assert await response.json() == expected


@pytest.mark.parametrize(
    "pasted",
    [NEWS, " HTTPS://WWW.A.test:443/ข่าว#top ", "http://www.a.test/ข่าว", "https://a.test/ข่าว", "a.test/ข่าว/"],
)
async def test_a_url_is_found_as_people_paste_it(api, pasted):
    assert column(await api("node", url=pasted), "url") == [NEWS]


async def test_a_url_without_its_unknown_query_is_suggested(api):
    error = (await api("backlinks", 404, url="a.test/ข่าว?id=1"))["error"]
    assert error["message"].endswith("did you mean https://www.a.test/ข่าว")


async def test_an_unknown_url_differs_from_a_page_without_links(api):
    assert await api("backlinks", url=LONELY) == {"graph": "august", "total": 0, "next": None, "rows": []}
    assert (await api("backlinks", 404, url="unknown.test"))["error"]["code"] == "not_found"


@pytest.mark.parametrize("encoding", ["json", "data"])
async def test_a_batch_comes_back_whole_with_a_status_for_each_item(api, encoding):
    urls = ["unknown.test", "mailto:a@a.test", *FANS]
    body = {"urls": urls} if encoding == "json" else [("urls", url) for url in urls]
    async with api.session.post("node", **{encoding: body}) as response:
        rows = (await response.json())["rows"]
    assert [row["lookup"] for row in rows] == ["not_found", "bad_request"] + ["ok"] * len(FANS)
    assert [row.get("url") or row["asked"] for row in rows] == urls


async def test_cursors_walk_every_row_once_in_rank_order(api):
    answers = [await api("backlinks", url=HOME)]
    while cursor := answers[-1]["next"]:
        answers.append(await api("backlinks", url=HOME, cursor=cursor))
    assert [len(answer["rows"]) for answer in answers] == [20, 20, 6]
    assert [url for answer in answers for url in column(answer, "url")] == [NEWS, *sorted(FANS)]


async def test_a_cursor_serves_only_its_own_question(api):
    cursor = (await api("backlinks", url=HOME))["next"]
    await api("backlinks", 400, url=NEWS, cursor=cursor)
    await api("anchors", 400, url=HOME, cursor=cursor)
    await api("backlinks", 400, url=HOME, cursor=cursor, graph="september")


async def test_a_new_build_is_picked_up_and_a_cursor_keeps_its_snapshot(api, workspace):
    cursor = (await api("pagerank"))["next"]
    (workspace / "new").write_bytes(webbase({LONELY: "<a href=/x>x</a>"}))
    await asyncio.to_thread(build, workspace, [workspace / "new"], BuildSettings(name="september", workers=1))
    assert (await api("pagerank"))["total"] == 2
    assert (await api("pagerank", graph="august"))["total"] == 54
    assert (await api("pagerank", cursor=cursor))["graph"] == "august"
    shutil.rmtree(workspace / "graphs/august")
    assert (await api("pagerank", 410, cursor=cursor))["error"]["code"] == "expired"


async def test_a_missing_graph_is_not_a_missing_url(api, workspace):
    shutil.rmtree(workspace / "graphs")
    assert (await api("node", 503, url=HOME))["error"]["code"] == "no_graph"


BAD_REQUESTS = [
    ("GET backlinks", None, 400, "`url` is required"),
    ("GET pagerank?limt=1", None, 400, "did you mean `limit`"),
    ("GET pagerank?limit=0", None, 400, "from 1 to 1000"),
    ("GET pagerank?limit=1001", None, 400, "from 1 to 1000"),
    ("GET pagerank?limit=ten", None, 400, "a whole number"),
    ("GET pagerank?limit=1&limit=2", None, 400, "twice"),
    ("GET pagerank?cursor=ก", None, 400, "not a cursor"),
    ("GET pagerank?cursor=abcd", None, 400, "not a cursor"),
    ("GET pagerank?graph=../graphs/august", None, 404, "no graph named"),
    ("GET pagerank?graph=%00", None, 404, "no graph named"),
    ("GET node", None, 400, "exactly one"),
    ("GET node?id=1&url=a.test", None, 400, "exactly one"),
    ("GET node?id=-1", None, 404, "no node"),
    ("GET node?id=54", None, 404, "no node"),
    ("GET node?url=http://[", None, 400, "not a web address"),
    ("GET backlink", None, 404, "/api/v1/backlinks"),
    ("DELETE stats", None, 405, "GET"),
    ("POST node", b'{"url": ', 400, "cannot read the body"),
    ("POST node", b"[1]", 400, "cannot read the body"),
    ("POST node", b"url=\xa2\xe8", 400, "UTF-8"),
    ("POST node", b'{"url": 5}', 400, "`url` cannot be 5"),
    ("POST node", b'{"url":' + b"[" * 100_000, 400, "cannot read the body"),
    ("POST node", b"urls=a&" * 1001, 400, "1,000"),
]


@pytest.mark.parametrize(("line", "body", "status", "words"), BAD_REQUESTS, ids=range(len(BAD_REQUESTS)))
async def test_a_bad_request_gets_the_one_error_shape(api, line, body, status, words):
    async with api.session.request(*line.split(), data=body) as response:
        answer = await response.json()
    assert (response.status, list(answer), list(answer["error"])) == (status, ["error"], ["code", "message"])
    assert words in answer["error"]["message"]


POST = b"POST /api/v1/node HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
RAW_REQUESTS = {
    "not HTTP": (b"hello\r\n\r\n", 400),
    "space in the URL": (b"GET /api/v1/node?url=a b HTTP/1.1\r\nHost: localhost\r\n\r\n", 400),
    "bad length": (POST + b"Content-Length: x\r\n\r\n", 400),
    "bad gzip": (POST + b"Content-Encoding: gzip\r\nContent-Length: 4\r\n\r\nabcd", 400),
    "no boundary": (POST + b"Content-Type: multipart/form-data\r\nContent-Length: 1\r\n\r\nx", 400),
    "too large": (
        POST + b"Content-Length: %d\r\n\r\n" % (MAX_BODY_BYTES + 1) + b"x" * (MAX_BODY_BYTES + 1),
        413,
    ),
}


@pytest.mark.parametrize("name", RAW_REQUESTS)
async def test_broken_http_gets_it_too_and_logs_nothing(api, name, caplog):
    request, status = RAW_REQUESTS[name]
    reader, writer = await asyncio.open_connection(api.base.host, api.base.port)
    writer.write(request)
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    assert (int(head.split()[1]), list(json.loads(body)["error"])) == (status, ["code", "message"])
    assert not caplog.records
