"""Whole jobs in Chromium, against a real crawl. The ports are free, since each run has its own network."""

from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from tests.support.browser import CHROMIUM, needs_chromium
from tests.support.nginx import needs_nginx, reverse_proxy
from tests.support.spreadsheets import as_xlsx

pytestmark = [pytest.mark.isolated, needs_chromium]

SCRIPT = "<script>document.title='ran'</script>"
TABLE = [
    ["ชื่อ", "เว็บไซต์", "ประเภท"],
    ["มหาวิทยาลัยเอ", "www.a.test", "รัฐ"],
    ["วิทยาลัยบี", "http://b.test/", "เอกชน"],
    ["โรงเรียนที่ปิดแล้ว", "http://closed.test/", "รัฐ"],
]
# The smallest text of any figure, in the pixels of the screen.
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("svg text, svg tspan")]
    .filter(text => text.checkVisibility({visibilityProperty: true}))
    .map(text => [parseFloat(getComputedStyle(text).fontSize), text.getScreenCTM()])
    .map(([size, {a, b}]) => size * Math.hypot(a, b)))"""


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM), expect


def script_the_web(web):
    web.page(
        "http://www.a.test/", '<title>เอ</title><a href="/news">ข่าว</a> <a href="http://found.test/">เพื่อน</a>'
    )
    web.page("http://www.a.test/news", '<p>ประกาศทุนการศึกษา <a href="/">หน้าแรก</a>')
    anchor = SCRIPT.replace("<", "&lt;")
    web.page(
        "http://b.test/", f'<p>เราร่วมงานกับ<a href="http://www.a.test/">{anchor}</a>มานาน <a href="/1">1</a>'
    )
    web.page("http://b.test/1", "<p>หนึ่ง")
    web.page("http://found.test/", '<a href="http://b.test/">บี</a>')


def serve(yongyai, web, *options):
    """Return the process, and the link that signs its owner in."""
    server = yongyai.start("serve", "--proxy", web.proxy, "--delay", 0, *options)
    return server, next(line for line in server.stderr if "/signin#" in line).strip()


@needs_nginx
def test_an_owner_makes_a_whole_study_behind_nginx(yongyai, web, tmp_path):
    script_the_web(web)
    _, link = serve(yongyai, web, "--port", 8080, "--public-url", "https://127.0.0.1:8443/graph")
    (tmp_path / "sites.xlsx").write_bytes(as_xlsx(TABLE))
    with reverse_proxy(tmp_path / "nginx", 8443, "/graph", 8080) as log, chromium() as (browser, expect):
        page = browser.new_page(ignore_https_errors=True)

        def go(name):
            page.locator(".views").get_by_role("link", name=name).click()

        page.goto(link)
        page.get_by_label("Or upload a file").set_input_files(tmp_path / "sites.xlsx")
        page.get_by_label("Scope").select_option("seeds")
        page.get_by_role("button", name="Start crawling").click()
        expect(page.locator("#fates li").first).to_contain_text("HTTP 404")
        expect(page.locator("#sizes dd").first).to_have_text("4")
        expect(page.locator("#standing .legend")).to_have_text("Seeds 3 fetched 2 failed 1")

        page.locator("#discover").get_by_role("checkbox").check()
        page.get_by_role("button", name="Crawl the ticked sites").click()
        expect(page.locator("#sizes dd").first).to_have_text("5")

        go("Edit entities")
        page.get_by_label("name 4", exact=True).fill("ชมรมที่ค้นพบ")
        page.get_by_role("button", name="Save").click()
        go("Overview")
        expect(page.locator("#top")).to_contain_text("ชมรมที่ค้นพบ")

        go("Map")
        page.get_by_label("Colour by").select_option("ประเภท")
        page.get_by_role("button", name="Show").click()
        expect(page.locator("#map .legend")).to_contain_text("เอกชน")
        with page.expect_download() as saved:
            page.get_by_role("link", name="SVG").click()
        assert "วิทยาลัยบี" in "".join(ElementTree.parse(saved.value.path()).getroot().itertext())
        page.get_by_label("Zoom in").click()
        assert (
            page.locator(".sheet").bounding_box()["width"]
            > 1.5 * page.locator(".window").bounding_box()["width"]
        )
        page.locator(".arrows a", has_text="วิทยาลัยบี → มหาวิทยาลัยเอ").locator("line").last.click()
        expect(page.locator(".snippet")).to_have_text(f"เราร่วมงานกับ{SCRIPT}มานาน 1")

        web.page("http://b.test/1", "<p>ไม่พบ", status=404)
        go("Crawl")
        page.get_by_role("button", name="Refresh").click()
        expect(page.locator("#sizes dd").first).to_have_text("4")
        go("Changes")
        page.get_by_role("link", name="Pages lost").click()
        expect(page.locator("#diff li")).to_have_text("b.test/1 Gone · HTTP 404")

        [cookie] = page.context.cookies()
        assert (cookie["secure"], cookie["path"]) == (True, "/graph")
    secrets = link.partition("#")[2], cookie["value"], (yongyai.workspace / "token").read_text().strip()
    assert "/graph/signin" in log.read_text() and not any(secret in log.read_text() for secret in secrets)


def test_a_reader_on_a_phone_needs_no_scripts_and_a_page_outlives_a_restart(yongyai, web):
    script_the_web(web)
    yongyai("crawl", "www.a.test", "b.test", "--scope", "seeds", "--proxy", web.proxy, "--delay", 0)
    server, _ = serve(yongyai, web, "--port", 8081)
    with chromium() as (browser, expect):
        watching = browser.new_page()
        watching.goto("http://127.0.0.1:8081/")
        page = browser.new_page(
            viewport={"width": 390, "height": 800}, locale="th", java_script_enabled=False
        )
        page.goto("http://127.0.0.1:8081/")
        page.get_by_label("วางที่อยู่เว็บไซต์ของคุณ").fill("https://a.test")
        page.keyboard.press("Enter")
        expect(page.locator("#outside mark")).to_have_text(SCRIPT)
        for path in "host?url=a.test", "structure", "map", "map?zoom=2":
            page.goto(f"http://127.0.0.1:8081/{path}")
            assert page.evaluate("document.documentElement.scrollWidth") == 390, path
            assert 11 <= page.evaluate(SMALLEST_TEXT) < 20, path

        server.kill()
        expect(watching.locator("#silence")).to_be_visible()
        serve(yongyai, web, "--port", 8081, "--seeds", "found.test")
        expect(watching.locator("#sizes dd").first).to_have_text("5")
        expect(watching.locator("#silence")).to_be_hidden()
