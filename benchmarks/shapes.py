"""Crawl and build webs of unusual shapes. Their workspaces are kept for `benchmarks.questions`."""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from benchmarks import debian
from benchmarks.building import build
from benchmarks.crawling import manuals_web, run_crawl, yongyai
from benchmarks.folders import DATA
from benchmarks.measure import measure
from benchmarks.table import print_table

_PAGES = "default_type 'text/html; charset=utf-8'; location = /robots.txt { return 404; }"
_HEADLINE = "ประกาศรายชื่อผู้มีสิทธิ์เข้ารับการคัดเลือกเป็นพนักงานมหาวิทยาลัยสายสนับสนุนประจำปีงบประมาณ"


class Shape(NamedTuple):
    web: str  # nginx directives.
    seeds: list[str]
    max_pages: int = 0


def other_manuals() -> Shape:
    sites = {
        "handbook.test": ("debian-handbook", "debian-handbook/html"),
        "git.test": ("git-doc", "git-doc"),
        "rust.test": ("rust-doc", "rust-doc/html"),
    }
    folder = debian.sites_folder(sites)
    indexes = [*folder.glob("handbook.test/*/index.html"), *(folder / host for host in list(sites)[1:])]
    return Shape(manuals_web(), [f"http://{index.relative_to(folder)}" for index in sorted(indexes)])


def giant_site() -> Shape:
    return Shape(_tree("/news/"), ["http://giant.test/news/1"], 200_000)


def long_thai_urls() -> Shape:
    """As WordPress writes them: whole URLs with lower-case escapes, here of about 850 characters."""
    start = f"http://thai.test/{quote(_HEADLINE).lower()}-"
    return Shape(_tree(start), [f"{start}1"], 20_000)


def tiny_sites() -> Shape:
    links = '<a href="/about">เกี่ยวกับ $n</a><a href="http://site$tens.test/">เพื่อน $tens</a>'
    links += '<a href="http://site10.test/">ข่าว</a>'
    web = rf"""{_PAGES}
        if ($host ~ "^site(?<n>(?<tens>\d+)\d)") {{}}
        location / {{ return 200 '<title>โรงเรียน $n</title>{links}'; }}"""
    return Shape(web, [f"http://site{number}.test/" for number in range(10, 100_010)])


def _tree(start: str) -> str:
    """A site without end: each page links to ten new ones, and has a menu of twenty."""
    links = [f'<a href="${{start}}${{n}}{digit}">ข่าวที่ ${{n}}{digit}</a>' for digit in range(10)]
    links += [f'<a href="${{start}}{number}">หมวด {number}</a>' for number in range(1, 21)]
    return rf"""{_PAGES} set $start '{start}';
        location ~ [/-](?<n>\d+)$ {{ return 200 '<title>ข่าว $n</title>{"".join(links)}'; }}"""


SHAPES: dict[str, Callable[[], Shape]] = {
    shape.__name__.replace("_", "-"): shape
    for shape in (other_manuals, giant_site, tiny_sites, long_thai_urls)
}


def workspace_of(name: str) -> Path:
    return DATA / f"shape-{name}"


def crawl_and_build(name: str) -> dict[str, str]:
    shape, workspace = SHAPES[name](), workspace_of(name)
    shutil.rmtree(workspace, ignore_errors=True)
    workspace.mkdir(parents=True)
    (seeds := workspace / "seeds.txt").write_text("\n".join(shape.seeds))
    limits = "--max-pages", shape.max_pages, "--domain-pages", 0, "--delay", 0, "--per-host", 8
    crawl = yongyai(workspace, seeds, *limits)
    run = run_crawl(shape.web, crawl)
    resumed = measure(crawl("http://127.0.0.1:1"))  # Nothing is left to ask.
    built, graph = build(workspace)
    return {
        "pages": f"{len(run.pages):,}",
        "crawl s": f"{run.usage.wall_s:.1f}",
        "crawl CPU s": f"{run.usage.cpu_s:.1f}",
        "requests/s": f"{len(run.log) / run.usage.wall_s:,.0f}",
        "crawl MB": f"{run.usage.peak_bytes / 1e6:,.0f}",
        "resume s": f"{resumed.wall_s:.1f}",
        "edges": f"{graph.num_edges:,}",
        "build s": f"{built.wall_s:.1f}",
        "build CPU s": f"{built.cpu_s:.1f}",
        "build MB": f"{built.peak_bytes / 1e6:,.0f}",
        "rebuild s": f"{build(workspace)[0].wall_s:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=list(SHAPES))
    rows = {name: crawl_and_build(name) for name in parser.parse_args().only}
    print_table("No delay, and eight requests at once to a host.", rows)


if __name__ == "__main__":
    main()
