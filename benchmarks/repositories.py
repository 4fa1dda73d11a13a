"""Repositories to build from: real manuals under many names, a generated national web, and a link list."""

import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import accumulate, count, cycle
from pathlib import Path

import msgspec
import numpy as np

from benchmarks import debian
from benchmarks.folders import DATA
from crawler.common import urls
from crawler.storage import repository, webbase
from crawler.storage.capture import Capture

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8"
LEAVES = 7  # Of each generated page: links to URLs that were never fetched.

_WORDS = [
    "ข่าว",
    "หน้าแรก",
    "ติดต่อ",
    "ประกาศ",
    "กิจกรรม",
    "บริการ",
    "ดาวน์โหลด",
    "เกี่ยวกับ",
    "งานวิจัย",
    "สมัคร",
    "news",
    "home",
    "more",
]
_SECTIONS = (
    "news/view",
    "about",
    "th/article/detail",
    "webboard/topic",
    "%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7",
)


def kept(name: str, write: Callable[[Path], None]) -> Path:
    """Return a workspace under the benchmarks' data folder, writing it the first time."""
    workspace = DATA / name
    if not (workspace / "written").exists():
        for leftover in repository.site_files(workspace):
            leftover.unlink()
        repository.create(workspace)
        write(workspace)
        (workspace / "written").touch()
    return workspace


def append(workspace: Path, site: str, pages: Iterable[webbase.Packed]) -> None:
    path = repository.site_path(workspace, site)
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        for doc_id, page in enumerate(pages):
            file.write(page.member(file.tell(), doc_id))


def manual_pages(folders: dict[str, Path]) -> dict[str, list[webbase.Packed]]:
    """Pack each manual's pages, with a path in place of the URL."""
    return {
        host: [
            webbase.pack(Capture(page.relative_to(folder).as_posix(), 0, 200, HEAD, page.read_bytes()))
            for page in sorted(folder.rglob("*.html"))
            if page.is_file()
        ]
        for host, folder in folders.items()
    }


def five_manuals() -> dict[str, Path]:
    return {host: debian.sites_folder() / host for host in debian.SITES}


def copies(
    manuals: dict[str, list[webbase.Packed]], folder: str = ""
) -> Iterator[tuple[str, list[webbase.Packed]]]:
    """Yield the manuals again and again, each time on a new host."""
    for number, (host, pages) in zip(count(), cycle(manuals.items())):
        site = f"copy{number}.{host}"
        addresses = (urls.address(f"http://{site}/{folder}{page.url}") for page in pages)
        yield (
            site,
            [msgspec.structs.replace(page, url=url) for page, url in zip(pages, addresses, strict=True)],
        )


def write_link_list(path: Path, pages: int) -> None:
    """Every page links to the first, and to ten others, of which a few are far more popular than the rest."""
    names = [f"http://www.site{page % 5000}.ac.th/news/{page}.html" for page in range(pages)]
    targets = (pages * np.random.default_rng(0).random((pages, 10)) ** 3).astype(int)
    with path.open("w") as file:
        for page, url in enumerate(names):
            file.writelines(f"{url}\t{names[to]}\tข่าว {to % 100}\n" for to in (0, *targets[page].tolist()))


def write_national_web(nodes: int, workspace: Path) -> None:
    """Write a web with the proportions of the Thai one of 2008: 3.7 edges a node, and most nodes dangling.

    Host sizes and the targets of links are skewed, and three links in four stay on their host.
    """
    pages = -(-nodes // (1 + LEAVES))
    hosts = max(pages // 25, 1)
    shares = [1 / (rank + 1) ** 0.9 for rank in range(hosts)]
    scale = pages / sum(shares)
    sizes = [int(share * scale) + 1 for share in shares]
    with ProcessPoolExecutor() as pool:
        list(
            pool.map(
                partial(_write_hosts, workspace, sizes), [range(first, hosts, 16) for first in range(16)]
            )
        )


def national_host(number: int) -> str:
    return f"www.unit{number % 3}.site{number // 3}.{('ac', 'go', 'co')[number // 3 % 3]}.th"


def _path(page: int) -> str:
    return f"/{_SECTIONS[page % 5]}/{page}.html"


def _write_hosts(workspace: Path, sizes: list[int], hosts: range) -> None:
    ends = list(accumulate(sizes))
    for host in hosts:
        chance = random.Random(host)
        append(
            workspace,
            national_host(host),
            (_page(host, page, sizes, ends, chance) for page in range(sizes[host])),
        )


def _page(host: int, page: int, sizes: list[int], ends: list[int], chance: random.Random) -> webbase.Packed:
    def skewed(size: int) -> int:
        return int(size * chance.random() ** 3)

    def leaf(number: int) -> str:
        return f"/files/{number // LEAVES}/item-{number % LEAVES}.html"

    hrefs = [leaf(page * LEAVES + number) for number in range(LEAVES)]
    hrefs += [_path(skewed(sizes[host])) for _ in range(10)]
    hrefs += [leaf(chance.randrange(sizes[host] * LEAVES)) for _ in range(9)]
    others = chance.choices(range(len(sizes)), cum_weights=ends, k=8)
    hrefs += [f"http://{national_host(other)}{_path(skewed(sizes[other]))}" for other in others]
    words = chance.choices(_WORDS, k=len(hrefs))
    links = "".join(
        f'<a href="{href}">{word} {href[-10:-5]}</a>' for href, word in zip(hrefs, words, strict=True)
    )
    body = f"<title>{words[0]}{words[1]} {page}</title>{links}".encode()
    return webbase.pack(Capture(f"http://{national_host(host)}{_path(page)}", 0, 200, HEAD, body))
