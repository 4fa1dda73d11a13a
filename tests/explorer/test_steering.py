"""What the owner can do, and that nobody else can."""

import asyncio
import io
import time

import pytest

from api.explorer.owner import sign_in_key
from api.live.service import Service
from api.workspace.plan import Plan
from crawler.crawl import Crawl
from crawler.entities import table
from crawler.settings import CrawlSettings
from tests.explorer.reading import figures, targets, texts

START = {"action": "start", "seeds": "a.test", "scope": "seeds", "max_pages": "10"}


def service_of(tmp_path, web, **settings):
    return Service(Plan(tmp_path, CrawlSettings(proxy=web.proxy, delay=0, **settings)))


def phase(name):
    return f"[data-phase={name}]"


async def test_only_the_owner_on_the_explorers_own_page_can_steer(tmp_path, web, visit):
    browse = await visit(service := service_of(tmp_path, web), allow_origin=("http://friend.test",))
    secret = (tmp_path / "token").read_bytes().strip()
    assert not (await browse("/")).css("form[method=post]")
    await browse("/crawl", 403, START)
    await browse("/entities", 403)
    for key in "", "guess", sign_in_key(secret, int(time.time()) - 1), sign_in_key(b"another"):
        await browse("/signin", 403, {"key": key})
    await browse("/signin", 403, {"key": secret.decode()}, Origin="http://friend.test")

    page = await browse("/signin", form={"key": f"http://a.test/signin#{sign_in_key(secret)}"})
    [cookie] = browse.response.history[0].cookies.values()
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")
    assert secret.decode() not in page.html + cookie.value and cookie.value not in page.html
    proof = {"proof": targets(page, "[name=proof]", "value")[0]}
    await browse("/crawl", 403, START)
    for origin in "http://friend.test", "http://stranger.test", "null":
        await browse("/crawl", 403, START | proof, Origin=origin)
    await browse("/api/v1/resume", 401, {})
    assert not service.is_starting

    await browse("/crawl", form=START | proof, Origin=browse.base)
    assert service.is_starting
    (tmp_path / "token").unlink()
    await browse("/crawl", 403, START | proof)


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ({"seeds": ""}, "at least one address"),
        ({"seeds": "ไม่มี"}, "No web address"),
        ({"seeds": "a.test\nไม่มี\nb.test"}, "2: ไม่มี"),
        ({"seeds": "http://10.0.0.1/"}, "private network"),
        ({"seeds": "a.test", "max_pages": "many"}, "whole number"),
        ({"seeds": "a.test", "contact": "ติดต่อ"}, "Latin letters"),
    ],
)
async def test_a_faulty_form_starts_nothing_and_keeps_its_text(tmp_path, web, visit, typed, told):
    browse = await (await visit(service := service_of(tmp_path, web))).sign_in()
    page = await browse.send("/crawl", 400, **typed)
    assert told in texts(page, "[role=alert]")[0]
    assert page.css_first("textarea").text() == typed["seeds"]
    assert not service.is_starting and not (tmp_path / table.FILE).exists()


async def test_budget_pause_and_the_end_are_told_apart(tmp_path, web, visit):
    gate = asyncio.Event()

    async def held(request):
        if not gate.is_set():
            await request.stall()

    web.links("http://a.test/", "/1", "/2", "/3")
    web.route("http://a.test/3", held)
    browse = await (await visit(service_of(tmp_path, web), runs=True)).sign_in()
    await browse.send("/crawl", seeds="a.test", max_pages="๒", contact="me@example.test")
    page = await browse.until("/crawl", phase("budget"))
    assert "me@example.test" in web.log[-1].headers["User-Agent"]
    assert targets(page, "[name=max_pages]", "value") == ["2"]

    assert "budget is spent" in texts(await browse.send("/crawl", 400, action="resume"), "[role=alert]")[0]
    await browse.send("/crawl", action="resume", max_pages="1,000")
    await browse.until("/crawl", phase("crawling"))
    page = await browse.send("/crawl", action="pause", seeds="half.typed")
    assert page.css_first("textarea").text() == "half.typed"
    await browse.until("/crawl", phase("paused"))
    gate.set()
    web.links("http://a.test/3")
    await browse.send("/crawl", action="resume")
    await browse.until("/crawl", phase("finished"))
    assert figures(await browse.until("/", "#sizes div:first-child dd:lexbor-contains('2')"))["Pages"] == "2"


async def test_when_every_seed_fails_the_reasons_are_shown_and_no_bar_is_green(tmp_path, web, visit):
    web.robots("b.test", "User-agent: *\nDisallow: /")
    browse = await (await visit(service_of(tmp_path, web), runs=True)).sign_in()
    await browse.send("/crawl", seeds="http://a.test/\nhttp://b.test/")
    page = await browse.until("/?lang=th", phase("finished"))
    assert page.css(".state.amiss") and targets(page, ".outcomes rect", "class") == ["skipped", "failed"]
    assert [text.split(" — ")[0] for text in texts(page, "#fates small")] == [
        "HTTP 404",
        "robots.txt ไม่อนุญาต",
    ]


async def test_a_crawl_of_another_program_and_a_full_disk_are_shown(tmp_path, web, visit):
    browse = await (await visit(service_of(tmp_path, web))).sign_in()
    async with Crawl(tmp_path, CrawlSettings(proxy=web.proxy, min_free=10**12)) as crawl:
        crawl.add_seeds(["http://a.test/"])
        running = asyncio.create_task(crawl.run())
        page = await browse.until("/", phase("disk_short"))
        assert "another program" in texts(page, ".state")[0] and not page.css("#standing button")
        await browse.send("/crawl", 409, seeds="b.test")
        assert "b.test" not in (tmp_path / table.FILE).read_text()
        crawl.stop()
        await running
    await browse.until("/", phase("stopped"))


async def test_a_file_outlasts_a_faulty_form(tmp_path, web, visit):
    browse = await (await visit(service_of(tmp_path, web))).sign_in()
    file = io.BytesIO("name,url\nก,a.test\nข,\nค,c.test\n".encode())
    file.name = "sites.csv"
    page = await browse.send("/crawl", 400, file=file)
    await browse.send("/crawl", page=page, skip_rejected="on")
    assert [row.name for row in table.rows_in(tmp_path)] == ["ก", "ค"]
    page = await browse.send("/crawl", seeds="name\turl\nอื่น\ta.test")
    assert "kept its own" in texts(page, "[role=status]")[0]


async def test_the_scope_of_a_crawl_that_ran_beside_the_server_is_kept(tmp_path, web, visit):
    def plan(**flags):
        return Plan.of(tmp_path, flags, lambda *_: None)

    browse = await (await visit(service := Service(plan()))).sign_in()
    async with plan(scope="seeds", contact="me@example.test", proxy=web.proxy).open():
        pass
    page = await browse("/crawl")
    assert targets(page, "option[selected], [name=contact]", "value") == ["seeds", "me@example.test"]
    assert service.plan.crawl.proxy == web.proxy


async def test_the_table_of_entities_is_saved_only_if_it_is_sound(tmp_path, web, visit):
    rows = "".join(f"site {n},http://s{n}.test/,public\n" for n in range(60))
    (path := tmp_path / table.FILE).write_text(f"name,url,type\n{rows}")
    browse = await (await visit(service_of(tmp_path, web))).sign_in()
    before, stale = path.read_bytes(), await browse("/entities")
    for edit, told in (
        ({"1-1": "s59.test"}, "site 59: http://s59.test/"),
        ({"1-1": "ไม่มี"}, "no web address"),
        ({"1-3": "x"}, "no heading"),
    ):
        page = await browse.send("/entities", 400, **edit)
        assert told in texts(page, "[role=alert]")[0] and path.read_bytes() == before
        assert all(targets(page, f"[name='{name}']", "value") == [value] for name, value in edit.items())

    edits = {
        "0-3": "จังหวัด",
        "1-0": "=ชื่อใหม่",
        "1-3": "น่าน",
        "2-0": "",
        "2-1": "",
        "51-0": "new",
        "51-1": "new.test",
    }
    await browse.send("/entities", **edits)
    entities, _ = table.read_entities(path)
    assert (entities[0].name, entities[0].tags) == ("=ชื่อใหม่", {"type": "public", "จังหวัด": "น่าน"})
    assert [each.name for each in entities[1:]] == [
        *(f"site {n}" for n in range(2, 50)),
        "new",
        *(f"site {n}" for n in range(50, 60)),
    ]
    await browse.send("/entities", 409, page=stale, **{"3-0": "lost?"})
