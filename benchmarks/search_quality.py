"""How well `search` answers Thai questions and names. The passages are read from YONGYAI_TEST_DATA."""

import json
import lzma
import os
import random
import sys
from collections.abc import Iterator
from html import escape
from math import log2
from pathlib import Path
from statistics import mean
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks import repositories
from benchmarks.folders import scratch
from benchmarks.measure import YONGYAI, measure
from benchmarks.serving import serving
from benchmarks.table import print_table
from crawler.storage import repository, webbase
from crawler.storage.capture import Capture

SITE = "questions.test"
MENU_LINKS = 60
PROVINCES = "เชียงใหม่ ขอนแก่น สงขลา นครปฐม อุบลราชธานี ลำปาง ภูเก็ต สุรินทร์ ยะลา เลย"
KINDS = "มหาวิทยาลัย", "มหาวิทยาลัยราชภัฏ", "โรงพยาบาล", "เทศบาลเมือง"
NEWS_PAGES = 150  # Of each institution.
HOME_TITLES = "{}", "หน้าแรก", "ยินดีต้อนรับสู่{} | Welcome to our home page"


def main() -> None:
    if "YONGYAI_TEST_DATA" not in os.environ:
        sys.exit("set YONGYAI_TEST_DATA to the folder that holds thai-questions.jsonl.xz")
    with lzma.open(Path(os.environ["YONGYAI_TEST_DATA"], "thai-questions.jsonl.xz")) as lines:
        passages = list(map(json.loads, lines))
    questions = [(q, f"http://{SITE}/{n}") for n, each in enumerate(passages) for q in each["questions"]]
    sites = {f"site{n}.test": name for n, name in enumerate(k + p for k in KINDS for p in PROVINCES.split())}
    names = [(name, f"http://{site}/") for site, name in sites.items()]
    rows = {
        "questions": _judge({SITE: _passage_pages(passages)}, questions),
        "names of institutions": _judge({site: _site_pages(site, sites, passages) for site in sites}, names),
    }
    print_table("Asked over HTTP. Each search has one right page.", rows)


def _page(url: str, title: str, links: dict[str, str], text: str) -> webbase.Packed:
    """Laid out in a table, with no element that names its menu."""
    menu = "".join(
        f'<tr><td><a href="{href}">{escape(anchor)}</a></td></tr>' for href, anchor in links.items()
    )
    content = f"<h1>{escape(title)}</h1><p>{escape(text)}</p>"
    body = f"<table><tr><td><table>{menu}</table></td><td>{content}</td></tr></table><p>© สงวนลิขสิทธิ์</p>"
    return webbase.pack(
        Capture(url, 0, 200, repositories.HEAD, f"<title>{escape(title)}</title>{body}".encode())
    )


def _passage_pages(passages: list[dict]) -> Iterator[webbase.Packed]:
    chance = random.Random(0)
    menu = chance.sample(range(len(passages)), MENU_LINKS)
    for number, passage in enumerate(passages):
        links = {f"/{n}": passages[n]["title"] for n in menu + chance.sample(range(len(passages)), 5)}
        yield _page(f"http://{SITE}/{number}", passage["title"], links, passage["text"])


def _site_pages(site: str, sites: dict[str, str], passages: list[dict]) -> Iterator[webbase.Packed]:
    """Each news page has the name in its title and thrice in its text. The home page has it far less."""
    chance, name, others = random.Random(site), sites[site], list(sites)
    neighbour = others[others.index(site) - 1]
    menu = {"/": "หน้าแรก", "/news/0": "ข่าว", "/about": "เกี่ยวกับเรา"}
    links = (
        menu | {f"/news/{n}": "อ่านต่อ" for n in range(NEWS_PAGES)} | {f"http://{neighbour}/": sites[neighbour]}
    )
    yield _page(
        f"http://{site}/", chance.choice(HOME_TITLES).format(name), links, chance.choice(passages)["text"]
    )
    for number, passage in enumerate(chance.sample(passages, NEWS_PAGES)):
        text = f"{name}จัดงาน {passage['text'][:400]} ที่{name} โดย{name}"
        yield _page(f"http://{site}/news/{number}", f"{passage['title']} - {name}", menu, text)


def _judge(sites: dict[str, Iterator[webbase.Packed]], searches: list[tuple[str, str]]) -> dict[str, str]:
    places, opener = [], build_opener(ProxyHandler({}))
    with scratch() as workspace:
        repository.create(workspace)
        for site, pages in sites.items():
            repositories.append(workspace, site, pages)
        measure([YONGYAI, "build", "-d", workspace])
        with serving(YONGYAI, "serve", "-d", workspace) as base:
            for q, right in searches:
                with opener.open(f"{base}/api/v1/search?{urlencode({'q': q, 'limit': 10})}") as answer:
                    found = [row["url"] for row in json.load(answer)["rows"]]
                places.append(found.index(right) + 1 if right in found else None)
    gain = mean(1 / log2(place + 1) if place else 0 for place in places)
    return {"searches": str(len(places)), "right page first": str(places.count(1)), "nDCG@10": f"{gain:.3f}"}


if __name__ == "__main__":
    main()
