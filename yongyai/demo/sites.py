"""A sample Thai web, generated from `content.toml`. Every run gives the same bytes."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from importlib.resources import files
from random import Random
from typing import NamedTuple

import msgspec
from aiohttp import web

RELATED_ARTICLES = 3
ANCHORS = ("{topic}", "{topic}", "ความรู้เรื่อง{topic}", "รู้จัก{topic}", "{topic} จาก{site}", "อ่านต่อที่นี่")

# The newspaper still links to the ministry's former name, and to a page that is gone.
FORMER_NAME = "http://www.old-ministry.test/"
STALE_LINKS = {
    "www.morning-news.test": [
        (FORMER_NAME, "เว็บไซต์กระทรวง"),
        ("http://www.ministry.test/2549/", "รายงานปี 2549"),
    ]
}
REDIRECTS = {FORMER_NAME: "http://www.ministry.test/"}
ROBOTS = "User-agent: *\nDisallow: /staff/\n"


class SampleSite(msgspec.Struct):
    host: str
    name: str
    kind: str
    about: str
    subjects: list[str]
    headline: str
    lead: str
    friends: list[str]
    seed: bool = False
    charset: str = "utf-8"

    @property
    def home(self) -> str:
        return f"http://{self.host}/"

    def section(self, subject: str) -> str:
        return f"{self.home}{subject}/"

    def article(self, subject: str, topic: str) -> str:
        return f"{self.section(subject)}{topic}"


class Subject(msgspec.Struct):
    name: str
    topics: dict[str, str]


class Content(msgspec.Struct):
    sites: list[SampleSite]
    subjects: dict[str, Subject]


class SamplePage(NamedTuple):
    url: str
    charset: str
    body: bytes


class SampleWeb(NamedTuple):
    proxy: str
    seeds: list[str]


@asynccontextmanager
async def sample_web(more: Iterable[SamplePage] = ()) -> AsyncIterator[SampleWeb]:
    """Serve the pages behind a proxy on loopback. The proxy answers by itself and forwards nothing."""
    content = load_content()
    page_at = {page.url: page for page in (*pages(content), *more)}

    async def answer(request: web.BaseRequest) -> web.Response:
        url = f"http://{request.host}{request.path}"
        if page := page_at.get(url):
            return web.Response(body=page.body, content_type="text/html", charset=page.charset)
        if url in REDIRECTS:
            return web.Response(status=301, headers={"Location": REDIRECTS[url]})
        if request.path == "/robots.txt":
            return web.Response(text=ROBOTS)
        return web.Response(status=404, text="ไม่พบหน้าที่ต้องการ")

    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        host, port = runner.addresses[0]
        yield SampleWeb(f"http://{host}:{port}", [site.home for site in content.sites if site.seed])
    finally:
        await runner.cleanup()


def load_content() -> Content:
    return msgspec.toml.decode(files("yongyai.demo").joinpath("content.toml").read_bytes(), type=Content)


def pages(content: Content) -> Iterator[SamplePage]:
    for site in content.sites:
        yield _home(content, site)
        for subject in site.subjects:
            yield _section(content, site, subject)
            for topic in content.subjects[subject].topics:
                yield _article(content, site, subject, topic)


def _home(content: Content, site: SampleSite) -> SamplePage:
    sections = [(site.section(subject), content.subjects[subject].name) for subject in site.subjects]
    friends = [(other.home, other.name) for other in content.sites if other.host in site.friends]
    body = (
        f"<p>{site.about}</p>"
        + link_list("หมวดหมู่", sections)
        + link_list("เว็บไซต์ที่เกี่ยวข้อง", friends + STALE_LINKS.get(site.host, []))
        + '<a href="/staff/" rel="nofollow">สำหรับเจ้าหน้าที่</a>'
    )
    return _page(site, site.home, site.name, body)


def _section(content: Content, site: SampleSite, subject: str) -> SamplePage:
    name, topics = content.subjects[subject].name, content.subjects[subject].topics
    articles = [(site.article(subject, topic), site.headline.format(topic)) for topic in topics]
    return _page(site, site.section(subject), f"{name} | {site.name}", link_list(f"รวมเรื่อง{name}", articles))


def _article(content: Content, site: SampleSite, subject: str, topic: str) -> SamplePage:
    """An article links to its neighbours in the section, and to its topic on another site."""
    url = site.article(subject, topic)
    random = Random(url)
    name, facts = content.subjects[subject].name, content.subjects[subject].topics
    related = random.sample([other for other in facts if other != topic], RELATED_ARTICLES)
    source = random.choice([other for other in content.sites if subject in other.subjects and other != site])

    def link(to: SampleSite, topic: str) -> str:
        anchor = random.choice(ANCHORS).format(topic=topic, site=to.name)
        return f'<a href="{to.article(subject, topic)}">{anchor}</a>'

    paragraphs = [
        f"{site.lead.format(topic)} {facts[topic]}",
        *(f"{facts[other]} ({link(site, other)})" for other in related),
        f"แหล่งข้อมูลเพิ่มเติม: {link(source, topic)}",
        f'<a href="./">กลับไปหมวด{name}</a>',
    ]
    return _page(site, url, site.headline.format(topic), "".join(f"<p>{text}</p>\n" for text in paragraphs))


def link_list(heading: str, links: Iterable[tuple[str, str]]) -> str:
    items = "".join(f'<li><a href="{url}">{anchor}</a></li>\n' for url, anchor in links)
    return f"<h2>{heading}</h2>\n<ul>\n{items}</ul>\n"


def _page(site: SampleSite, url: str, title: str, body: str) -> SamplePage:
    return page_of(url, title, f"{body}\n<footer>{site.name}</footer>", site.charset)


def page_of(url: str, title: str, body: str, charset: str = "utf-8") -> SamplePage:
    html = f"""<!doctype html>
<html lang="th">
<meta charset="{charset}">
<title>{title}</title>
<nav><a href="/">หน้าแรก</a></nav>
<h1>{title}</h1>
{body}
</html>
"""
    return SamplePage(url, charset, html.encode(charset))
