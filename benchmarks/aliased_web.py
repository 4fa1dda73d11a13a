"""A generated web of known pages, each under many addresses, among pages that only look like aliases."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlsplit

PageId = tuple[int, str]  # A site's number, and a page's name there. Articles are named by their numbers.

MEMBERS = 6  # Of each site: pages that send a visitor to the login form.
_IDLE_NAMES = "ref", "Itemid", "from", "theme"
_COUNTERS = "ผู้เข้าชม {} คน", "Visitors: <b>{}</b>", "อ่าน {} ครั้ง", "{} views", '<span id="counter">{}</span>'
_FOOTER = "<footer>สำนักงานตั้งอยู่เลขที่ 1 ถนนพหลโยธิน แขวงลาดยาว เขตจตุจักร กรุงเทพมหานคร สงวนลิขสิทธิ์</footer>"


class Answer(NamedTuple):
    status: int
    html: str = ""
    location: str = ""


@dataclass(frozen=True)
class _Site:
    host: str
    style: str  # Of an article's address: a file, a folder or a query.
    redirects: int  # The status by which other origins lead to https, or 0 if each serves the pages.
    idle_name: str
    counter: str
    false_canonical: str
    has_splash: bool  # At `/`, with the site at `/index.php`.
    has_footer: bool  # A long one, so that the longest text of most pages is the same.
    has_one_title: bool


class AliasedWeb:
    def __init__(self, sites: int, articles: int, seed: int) -> None:
        self._articles, self._seed, self._visits = articles, seed, count(1000)
        chance = random.Random(seed)
        self._sites = [
            _Site(
                f"site{number}.test",
                chance.choice(["file", "folder", "query"]),
                chance.choice([0, 0, 301, 302]),
                chance.choice(_IDLE_NAMES),
                chance.choice(["", *_COUNTERS]),
                chance.choice(["", "", "/", "/about", "http://elsewhere.test/"]),
                *(chance.random() < 0.3 for _ in range(3)),
            )
            for number in range(sites)
        ]
        self.seeds = [f"http://{site.host}/" for site in self._sites]

    def pages(self) -> Iterator[PageId]:
        for number, site in enumerate(self._sites):
            names = ["home", "about", "login", "empty1", "empty2", "gone", *["splash"] * site.has_splash]
            names += [*map(str, range(self._articles)), *(f"member{n}" for n in range(MEMBERS))]
            yield from ((number, name) for name in names)

    def links(self, page: PageId) -> list[tuple[PageId, str]]:
        """Each target, with the address by which this page knows it."""
        number, name = page
        chance = random.Random(f"{self._seed} {page}")
        targets: list[PageId] = []
        if name == "splash":
            targets = [(number, "home")]
        elif name == "home":
            others = ["about", "empty1", "empty2", "gone", "0", *(f"member{n}" for n in range(MEMBERS))]
            targets = [(number, other) for other in others]
        elif name.isdigit():
            articles = (int(name) + 1) % self._articles, *chance.choices(range(self._articles), k=3)
            targets = [(number, "home"), *((number, str(article)) for article in articles)]
            targets.append((chance.randrange(len(self._sites)), str(chance.randrange(self._articles))))
        return [
            (target, self._some_address(target, chance, is_inside=target[0] == number)) for target in targets
        ]

    def page_of(self, url: str) -> PageId:
        """The truth: which page an address leads to."""
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query))
        if parts.netloc == "www.google.com":
            return self.page_of(query["q"])
        number = int(parts.netloc.removeprefix("www.").removeprefix("site").removesuffix(".test"))
        if "id" in query:
            return number, query["id"]
        path = parts.path.removesuffix("index.html").removesuffix(".html").strip("/")
        if path in ("", "index.php"):
            return number, "splash" if self._sites[number].has_splash and not path else "home"
        return number, path.rpartition("/")[2]

    def answer(self, url: str) -> Answer:
        parts = urlsplit(url)
        if parts.path in ("/robots.txt", "/sitemap.xml"):
            return Answer(404)
        page = number, name = self.page_of(url)
        site = self._sites[number]
        if site.redirects and not url.startswith(f"https://{site.host}"):
            return Answer(site.redirects, location=parts._replace(scheme="https", netloc=site.host).geturl())
        if parts.path.startswith(("/old/", "/go/")):
            return Answer(301 if parts.path.startswith("/old/") else 302, location=self._path(site, name))
        if name.startswith("member"):
            return Answer(302, location="/login")
        if name == "gone":
            return Answer(404)
        if name.startswith("empty"):
            return Answer(200, "<title>ไม่มีข้อมูล</title><p>อยู่ระหว่างปรับปรุง")
        canonical = self._path(site, name) if parts.path.startswith("/archive/") else site.false_canonical
        return Answer(
            200,
            f"<title>{site.host}{'' if site.has_one_title else f' {name}'}</title>"
            + (f'<link rel="canonical" href="{canonical}">' if canonical else "")
            + f'<a href="#top">บนสุด</a><p>ราคาทองคำ {name} บาท</p>'  # Articles differ only in a number.
            + "".join(f'<a href="{address}">ดูต่อ</a>' for _, address in self.links(page))
            + f"<p>{site.counter.format(next(self._visits))}</p>{_FOOTER * site.has_footer}",
        )

    def _some_address(self, page: PageId, chance: random.Random, *, is_inside: bool) -> str:
        number, name = page
        site = self._sites[number]
        origin = f"{chance.choice(['http', 'https'])}://{chance.choice(['', 'www.'])}{site.host}"
        if name == "home":
            return origin + chance.choice(["/index.php"] if site.has_splash else ["/", "/index.php"])
        if not name.isdigit():
            return f"{origin}/{name}"
        path, luck = self._path(site, name), chance.random()
        if luck < 0.15:
            path = chance.choice([f"/old/{name}", f"/go/{name}", f"/archive/{name}"])
        elif luck < 0.45:
            idle = f"{site.idle_name}={chance.randrange(9)}"
            start, _, query = path.partition("?")
            parameters = [*filter(None, query.split("&")), idle]
            path = f"{start}?{'&'.join(chance.sample(parameters, len(parameters)))}"
        elif luck < 0.6 and site.style == "folder":
            path = chance.choice([path.rstrip("/"), f"{path}index.html"])
        is_wrapped = not is_inside and chance.random() < 0.1
        return (
            f"https://www.google.com/url?q={quote(origin + path, safe='')}" if is_wrapped else origin + path
        )

    def _path(self, site: _Site, name: str) -> str:
        forms = {"file": "/news/{}.html", "folder": "/news/{}/", "query": "/index.php?option=article&id={}"}
        return forms[site.style].format(name)
