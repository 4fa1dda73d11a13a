"""What a reader sees."""

import asyncio
import csv
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import aiohttp
import pytest
from yarl import URL

from api.explorer.language import REASONS, WORDS
from api.live.service import Service
from api.queries import QUERIES
from api.workspace.plan import Plan
from graphbuild import Graph
from graphbuild.analysis import degrees
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.api.sample import FANS, HOME, LONELY, NEWS, PAGES, webbase
from tests.explorer.reading import figures, targets, texts
from tests.search.studies import index

SCRIPT = "<script>document.title='ran'</script>"
ESCAPED = SCRIPT.replace("<", "&lt;")
TRICKY = "http://tricky.test/"
WIDE = "http://wide.test/"
VIEWS = [
    *("/", "/crawl", "/map", "/matrix", "/rankings", "/rankings?level=page", "/communities", "/structure"),
    *(
        "/broken",
        "/spam?trusted=a.test",
        "/changes",
        "/search?q=ข่าว",
        f"/page?url={NEWS}",
        f"/page?url={TRICKY}",
    ),
    *("/host?url=a.test", "/domain?url=a.test", "/entity?url=tricky.test", "/links?url=a.test"),
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    more = {
        TRICKY: f"<title>{ESCAPED}</title><a href=/friend>ก\u202eข</a> ก่อน <a href={HOME}>{ESCAPED}</a> หลัง",
        TRICKY + "friend": f"<a href=/>{ESCAPED}</a>",
        WIDE: "".join(f"<a href=/{n}>{n}</a>" for n in range(1258)),
    }
    (folder / "data").mkdir()
    (folder / "data/entities.csv").write_text(
        f"name,url,kind\nมหาวิทยาลัยเอ,a.test,ก\n{SCRIPT},tricky.test,{SCRIPT}\n"
    )
    for name, pages in ("old", PAGES), ("new", PAGES | more):
        (folder / name).write_bytes(webbase(pages))
        build(folder / "data", [folder / name], BuildSettings(workers=1, name=name))
    index(folder / "data")
    return folder / "data"


@pytest.fixture
async def browse(workspace, visit):
    return await visit(Service(Plan(workspace)))


@pytest.mark.parametrize(
    ("typed", "path", "heading"),
    [
        (HOME, "/host", "a.test"),
        ("https://a.test", "/host", "a.test"),
        (" WWW.A.test/index.php ", "/host", "a.test"),
        ("https://a.test/unknown?x=1", "/host", "a.test"),
        ("mail.a.test", "/domain", "a.test"),
        ("www.a.test/ข่าว", "/page", "ข่าว"),
        ("มหาวิทยาลัย", "/search", "มหาวิทยาลัย"),
        ("ม.เกษตร", "/search", "ม.เกษตร"),
    ],
)
async def test_one_box_takes_any_spelling_of_an_address_or_words(browse, typed, path, heading):
    page = await browse(URL("/search").with_query(q=typed))
    assert (browse.response.url.path, texts(page, "h1")) == (path, [heading])


async def test_a_site_shows_its_outside_links_first_by_site_and_in_their_text(browse):
    page = await browse("/find?url=มหาวิทยาลัยเอ")
    assert page.css_first("main .panel").id == "outside"
    assert f"ก\\u202eข ก่อน {SCRIPT} หลัง" in texts(page, "#outside .snippet")
    linkers, totals = texts(page, "#outside h3 a:not(.more)"), texts(page, "#outside .more")
    assert SCRIPT in linkers and "มหาวิทยาลัยเอ" not in linkers
    assert sum(int(text.split()[-2]) for text in totals) == int(figures(page)["Links from other sites"])
    behind = await browse(targets(page, "#outside .more")[linkers.index(SCRIPT)])
    assert texts(behind, "#referrers mark") == [SCRIPT]


async def test_the_chosen_language_outranks_the_browsers_and_is_kept(browse):
    thai = {"Accept-Language": "th-TH,th;q=0.9,en;q=0.8"}
    assert targets(await browse("/", **thai), "html", "lang") == ["th"]
    page = await browse("/search?q=a.test&lang=en", **thai)
    assert targets(page, "html", "lang") == ["en"]
    assert {URL(link).query["lang"] for link in targets(page, ".rows a, .brand, .views a")} == {"en"}


def test_every_reason_and_phrase_is_in_thai():
    assert REASONS["th"].keys() == REASONS["en"].keys()
    assert [
        key for key, text in REASONS["th"].items() if ("{}" in text) != ("{}" in REASONS["en"][key])
    ] == []
    assert [key for key, text in WORDS["th"].items() if text.isascii()] == []


async def test_paging_reaches_every_backlink_once_goes_back_and_leaves_other_panels_alone(browse):
    pages, following = [], [f"/page?url={HOME}&outside=10"]
    while following:
        pages.append(await browse(following[0]))
        following = targets(pages[-1], "#backlinks [rel=next]")
    seen = [URL(link).query["url"] for page in pages for link in targets(page, "#backlinks li a")]
    assert sorted(seen) == sorted([NEWS, TRICKY, *FANS])
    assert len({(*texts(page, "#outside li"), *texts(page, "#anchors li")) for page in pages}) == 1
    back = await browse(targets(pages[-1], "#backlinks [rel=prev]")[0])
    assert texts(back, "#backlinks li") == texts(pages[-2], "#backlinks li")
    async with browse.session.get(targets(back, "#backlinks .downloads a")[0]) as download:
        assert [row["url"] for row in (await download.json())["rows"]] == seen


async def test_a_screen_its_paging_and_its_downloads_stay_with_one_snapshot(workspace, visit, tmp_path):
    data = shutil.copytree(workspace, tmp_path / "data", symlinks=True)
    browse = await visit(Service(Plan(data)))
    page = await browse(f"/page?url={WIDE}")
    build(data, [workspace.parent / "old"], BuildSettings(workers=1, name="newer"))

    following = await browse(targets(page, "#outlinks [rel=next]")[0])
    assert texts(following, "#outlinks footer span") == ["11–20 of 1,258"]
    assert "not the newest" in texts(following, ".notice")[0]
    async with browse.session.get(targets(page, "#outlinks .downloads a")[1]) as download:
        assert len((await download.text()).splitlines()) == 1 + 1258

    shutil.rmtree(data / "graphs/new")
    gone = await browse(targets(page, "#outlinks [rel=next]")[0], 404)
    assert URL(targets(gone, ".steps a")[0]).query == {"url": WIDE, "outlinks": "10"}


async def test_a_download_that_fails_midway_does_not_look_whole(browse, monkeypatch):
    rows = Graph.outlink_rows
    monkeypatch.setattr(
        Graph, "outlink_rows", lambda self, id, at, limit: 1 / 0 if at else rows(self, id, at, limit)
    )
    with pytest.raises(aiohttp.ClientError):
        async with browse.session.get("/api/v1/outlinks.csv", params={"url": WIDE}) as download:
            await download.read()


async def test_one_word_means_one_number(browse):
    paths = (
        "/",
        "/crawl",
        *(f"/structure?level={level}&all={each}" for level in ("page", "host") for each in ("true", "")),
    )
    meanings = {pair for path in paths for pair in figures(await browse(path)).items()}
    shared = Counter(word for word, _ in meanings if word in ("Pages", "Known URLs", "Known hosts", "Links"))
    assert list(shared.values()) == [1] * 4


async def test_every_link_of_every_view_answers_and_stays_under_the_public_path(workspace, visit):
    browse = await visit(Service(Plan(workspace)), public_url="https://example.test/sub")
    kinds = {}
    for path in VIEWS:
        page = await browse(path)
        assert "default-src 'none'" in browse.response.headers["Content-Security-Policy"]
        assert not page.css(".trouble:not([hidden]), script:not([src])") and "\u202e" not in page.html, path
        links = targets(page, "a:not([rel~=nofollow]), [rel=stylesheet]") + targets(page, "script", "src")
        assert {link[:5] for link in links + targets(page, "form", "action")} == {"/sub/"}
        kinds |= {(path, URL(link).path, *URL(link).query): link for link in links if "lang" not in link}
    for link in set(kinds.values()):
        async with browse.session.get(URL(link, encoded=True)) as response:
            assert response.status == 200 and 'trouble" role' not in await response.text(), link


@pytest.mark.parametrize(
    ("path", "status", "typed", "step"),
    [
        ("/serach?q=ข่าว", 404, "ข่าว", "/"),
        ("/find?url=https://nowhere.test/x", 404, "https://nowhere.test/x", "/search"),
        ("/page?url=a.test/unknown", 404, "a.test/unknown", "/host"),
        ("/host?url=ไม่ใช่ที่อยู่", 404, "ไม่ใช่ที่อยู่", "/search"),
        ("/rankings?within=nowhere.test", 200, "nowhere.test", "/rankings"),
        ("/map?top=9999&within=a.test", 200, "a.test", "/map"),
    ],
)
async def test_an_error_is_in_thai_keeps_what_was_typed_and_links_to_the_next_step(
    browse, path, status, typed, step
):
    page = await browse(f"{path}&lang=th", status)
    assert re.match("[ก-๛]", texts(page, ".trouble p")[0])
    assert typed in targets(page, "input[value]", "value")
    assert URL(targets(page, "main a:not(form a)")[0]).path == step


async def test_an_empty_panel_says_so(browse):
    assert len((await browse(f"/page?url={LONELY}")).css(".empty")) == 4


async def test_the_matrix_and_the_map_have_the_graphs_edges(browse, workspace):
    hosts = Graph.open(workspace).hosts
    edges = {
        (hosts.url(id), link.url): link.links
        for id in range(hosts.num_nodes)
        for link in hosts.outlink_rows(id)
    }
    async with browse.session.get("/matrix.csv?level=host&all=true") as download:
        (_, *names), *rows = csv.reader((await download.text()).splitlines())
    cells = {(name, to): int(n) for name, *row in rows for to, n in zip(names, row, strict=True) if n != "0"}
    assert cells == edges
    page = await browse("/matrix?level=host&all=true")
    asked = [(URL(a.attrs["href"]).query, int(a.text())) for a in page.css(".matrix td a")]
    assert {(query["source"], query["url"]): links for query, links in asked} == edges
    page = await browse("/map?level=host&all=true")
    assert sorted(texts(page, ".arrows title")) == sorted(f"{a} → {b}: {n}" for (a, b), n in edges.items())
    async with browse.session.get("/map.svg?level=entity&colour=kind") as download:
        labels = [each.text for each in ElementTree.fromstring(await download.text()).findall(".//{*}text")]
    assert {"มหาวิทยาลัยเอ", SCRIPT} <= set(labels)


async def test_a_class_can_open_one_link_together(browse, monkeypatch):
    calls, count = [], degrees.degree_counts
    monkeypatch.setattr("api.http.slow.MAX_WAITING", 1)
    monkeypatch.setattr(
        sys.modules["api.queries.structure"], "degree_counts", lambda *given: calls.append(1) or count(*given)
    )

    async def overview():
        async with browse.session.get("/") as response:
            return response.status, 'role="alert"' in await response.text()

    assert await asyncio.gather(*(overview() for _ in range(25))) == [(200, False)] * 25
    assert len(calls) == 1


@pytest.mark.parametrize("level", ["page", "host", "domain"])
def test_degrees_agree_with_counting_node_by_node(workspace, level, monkeypatch):
    monkeypatch.setattr(degrees, "BLOCK_NODES", 4)
    nodes = Graph.open(workspace).level(level)
    ins = Counter(len(nodes.backlinks(id)) for id in range(nodes.num_nodes))
    outs = Counter(len(nodes.outlinks(id)) for id in range(nodes.num_nodes))
    [rows] = QUERIES["degrees"].answer_in(workspace, {"level": level, "all": True, "limit": 0}).blocks()
    expected = [(degree, ins[degree], outs[degree]) for degree in sorted({*ins, *outs})]
    assert [(row.degree, row.in_count, row.out_count) for row in rows] == expected


async def test_a_snapshot_of_the_first_release_says_that_it_has_no_entities(tmp_path, visit):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/format-1/workspace.tar.xz", tmp_path)
    browse = await visit(Service(Plan(tmp_path)))
    for path in "/entity?url=a.test", "/structure?level=entity":
        assert "before there were entities" in texts(await browse(path, 404), "[role=alert] p")[0]
