import asyncio
import csv
import os
import shutil
from collections import Counter

import aiohttp
import pytest
from aiohttp.test_utils import make_mocked_request
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from api.explorer import views
from api.http.server import listening
from api.live.service import Service, ServiceState
from api.queries import QUERIES
from api.settings import ServeSettings
from api.workspace.plan import Plan
from crawler.progress import Progress
from graphbuild import Graph
from graphbuild.analysis import degrees
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.api.sample import FANS, HOME, LONELY, NEWS, PAGES, webbase

SCRIPT = "<script>document.title='ran'</script>"
ESCAPED = SCRIPT.replace("<", "&lt;")
TRICKY = "http://tricky.test/"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    tricky = {
        TRICKY: f"<title>{ESCAPED}</title><a href=/friend>ก\u202eข</a>",
        TRICKY + "friend": f"<a href=/>{ESCAPED}</a>",
    }
    (folder / "pages").write_bytes(webbase(PAGES | tricky))
    build(folder / "data", [folder / "pages"], BuildSettings(workers=1))
    return folder / "data"


@pytest.fixture
async def browse(workspace):
    """`await browse(path)` is the parsed page; `browse.response` is how it came."""

    async def get(path, status=200, **headers):
        async with session.get(URL(path), headers=headers) as get.response:
            assert get.response.status == status
            return LexborHTMLParser(await get.response.text())

    async with (
        listening(Service(Plan(workspace)), ServeSettings(port=0)) as get.base,
        aiohttp.ClientSession(get.base) as session,
    ):
        get.session = session
        yield get


async def under_subpath(service, path):
    async def ask(name, values):
        answer = QUERIES[name].answer_in(service.workspace, values)
        return answer, [row for block in answer.blocks() for row in block]

    response = await views.handle(make_mocked_request("GET", path), service, "/sub", ask)
    return LexborHTMLParser(response.text)


def texts(page, selector):
    return [node.text().strip() for node in page.css(selector)]


def targets(page, selector, attribute="href"):
    return [node.attributes[attribute] for node in page.css(selector)]


@pytest.mark.parametrize(
    ("typed", "path", "heading"),
    [
        (HOME, "/page", "หน้าแรก"),
        ("www.a.test/ข่าว", "/page", "ข่าว"),
        (" WWW.A.test ", "/host", "a.test"),
        ("มหาวิทยาลัย", "/search", "มหาวิทยาลัย"),
        ("ม.เกษตร", "/search", "ม.เกษตร"),
    ],
)
async def test_one_box_takes_urls_hosts_and_words(browse, typed, path, heading):
    page = await browse(URL("/search").with_query(q=typed))
    assert (browse.response.url.path, texts(page, "h1")) == (path, [heading])


async def test_words_find_pages_by_their_anchors(browse):
    assert texts(await browse("/search?q=วิทยา"), "#search li a") == ["หน้าแรก"]


async def test_the_chosen_language_outranks_the_browsers_and_is_kept(browse):
    thai = {"Accept-Language": "th-TH,th;q=0.9,en;q=0.8"}
    assert targets(await browse("/", **thai), "html", "lang") == ["th"]
    page = await browse("/search?q=a.test&lang=en", **thai)
    assert targets(page, "html", "lang") == ["en"]
    assert {URL(link).query["lang"] for link in targets(page, ".rows a, .brand")} == {"en"}


async def test_paging_reaches_every_backlink_once(browse):
    seen, following = [], [f"/page?url={HOME}"]
    while following:
        page = await browse(following[0])
        seen += [URL(link).query["url"] for link in targets(page, "#backlinks li a")]
        following = targets(page, "#backlinks [rel=next]")
    assert sorted(seen) == sorted([NEWS, *FANS])
    async with browse.session.get(targets(page, "#backlinks .downloads a")[0]) as download:
        assert [row["url"] for row in (await download.json())["rows"]] == seen


async def test_a_bad_cursor_spoils_one_panel_and_offers_a_new_start(browse):
    page = await browse(f"/page?url={HOME}&backlinks=x")
    assert targets(page, "#backlinks footer a") == [f"/page?url={HOME}#backlinks"]
    assert len(page.css("#outlinks li")) == 2


@pytest.mark.parametrize("path", ["/", f"/page?url={NEWS}", "/host?url=a.test", "/search?q=ข่าว"])
async def test_every_link_of_a_view_answers(browse, path):
    page = await browse(path)
    assert "default-src 'none'" in browse.response.headers["Content-Security-Policy"]
    assert not page.css(".empty")
    for link in set(targets(page, "[href^='/']")):
        async with browse.session.get(URL(link, encoded=True)) as response:
            assert response.status == 200, link
            if link.endswith("format=csv"):
                assert response.content_type == "text/csv"
                assert list(csv.DictReader((await response.text()).splitlines()))


async def test_a_miss_names_its_cause(browse):
    assert "its host is in the graph" in (await browse("/search?q=https://a.test/x", 404)).text()
    assert "not a web address" in (await browse("/host", 400)).text()
    assert len((await browse(f"/page?url={LONELY}")).css(".empty")) == 3


@pytest.mark.parametrize("path", ["/", f"/page?url={HOME}", "/host?url=a.test"])
async def test_links_stay_under_the_public_path(workspace, path):
    page = await under_subpath(Service(Plan(workspace)), path)
    links = targets(page, "a:not([rel~=nofollow]), [rel=stylesheet]") + targets(page, "form", "action")
    assert {link[:5] for link in links} == {"/sub/"}


async def test_progress_refreshes_before_the_first_snapshot_and_after(workspace, tmp_path):
    class Crawling(Service):
        def state(self):
            progress = Progress(1234, 1200, 1234, 56, 7, 0, 8.0, {}, {}, "", None)
            return ServiceState(progress, True, False, False, 0, None, "")

    assert "--seeds" in (await under_subpath(Service(Plan(tmp_path)), "/search?q=x")).text()
    assert targets(await under_subpath(Crawling(Plan(workspace)), "/"), "iframe", "src") == ["/sub/progress"]
    for folder, path in ((tmp_path, "/"), (workspace, "/progress")):
        page = await under_subpath(Crawling(Plan(folder)), path)
        assert texts(page, ".counts b") == ["1,234", "56", "7", "8.0"]
        assert page.css("[http-equiv=refresh]")


@pytest.mark.parametrize("level", ["page", "host", "domain"])
def test_degrees_agree_with_counting_node_by_node(workspace, level, monkeypatch):
    monkeypatch.setattr(degrees, "BLOCK_NODES", 4)
    nodes = Graph.open(workspace).level(level)
    ins = Counter(len(nodes.backlinks(id)) for id in range(nodes.num_nodes))
    outs = Counter(len(nodes.outlinks(id)) for id in range(nodes.num_nodes))
    [rows] = QUERIES["degrees"].answer_in(workspace, {"level": level, "all": True, "limit": 0}).blocks()
    expected = [(degree, ins[degree], outs[degree]) for degree in sorted({*ins, *outs})]
    assert [(row.degree, row.in_count, row.out_count) for row in rows] == expected


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
async def test_crawled_markup_stays_text_in_a_browser(browse, tmp_path):
    flags = ["--headless", "--disable-gpu", *QUIET.split(), f"--user-data-dir={tmp_path}", "--dump-dom"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    address = f"{browse.base}/page?url={TRICKY}"
    browser = await asyncio.create_subprocess_exec(CHROMIUM, *flags, address, stdout=asyncio.subprocess.PIPE)
    try:
        page = LexborHTMLParser(await asyncio.wait_for(browser.stdout.read(), 60))
    except TimeoutError:
        browser.kill()
        raise
    finally:
        await browser.wait()

    assert not page.css("script")
    assert texts(page, "head title") == [f"{SCRIPT} · yongyai"]
    assert texts(page, "h1") == texts(page, "#backlinks small") == texts(page, "#anchors li div") == [SCRIPT]
    assert "\u202e" not in page.html
    assert targets(page, f"a[href='{TRICKY}']", "rel") == ["nofollow noopener noreferrer"]
