"""A focused crawl against a plain one, each with a million URLs queued.

Each request gets a random page of the manuals, so no strategy can choose smaller pages than another.
"""

import argparse
import os
import random
import shutil
from pathlib import Path

from benchmarks import debian
from benchmarks.crawl_frontier import fill_frontier
from benchmarks.crawling import run_crawl, yongyai
from benchmarks.folders import scratch
from benchmarks.table import print_table
from crawler.storage.capture import Capture
from crawler.topic.model import page_text
from crawler.topic.training import train


def _texts(host: str) -> list[str]:
    files = sorted((debian.sites_folder() / host).rglob("*.html"))[::8]
    captures = (Capture("http://a.test/", 0, 200, b"", file.read_bytes()) for file in files)
    return list(map(page_text, captures))


def _random_web(folder: Path) -> str:
    """Return nginx directives by which three digits of a request's random id choose its page."""
    folder.mkdir()
    paths = random.Random(0).choices(debian.page_paths(), k=16**3)
    for number, path in enumerate(paths):
        (folder / f"{number:03x}.html").symlink_to(debian.sites_folder() / path)
    return f"""
        root "{folder}";
        location = /robots.txt {{ return 404; }}
        if ($request_id ~ "^(?<page>...)") {{ }}
        location / {{ try_files /$page.html =404; }}
    """


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queued", type=int, default=1_000_000)
    parser.add_argument("--pages", type=int, default=8000, help="each crawl's budget")
    options = parser.parse_args()
    rows, plain = {}, None
    with scratch() as folder:
        train(_texts("postgresql.test"), _texts("django.test")).save(topic := folder / "databases.topic")
        web = _random_web(folder / "pages")
        fill_frontier(folder / "filled", 2000, options.queued)
        for name in ("plain", "topic-first", "link-evidence"):
            workspace = shutil.copytree(folder / "filled", folder / name)
            os.sync()
            focus = () if name == "plain" else ("--topic", topic, "--strategy", name)
            run = run_crawl(web, yongyai(workspace, "--delay", 0, "--max-pages", options.pages, *focus))
            plain = plain or run
            rows[name] = run.columns() | {"of the plain": f"{run.rate / plain.rate:.0%}"}
    print_table(f"{options.queued:,} URLs queued on 2,000 hosts.", rows)


if __name__ == "__main__":
    main()
