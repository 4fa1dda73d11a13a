"""How many requests the links from scripts, handlers and menus waste on URLs that do not exist.

It crawls Debian's manuals, and the Thai sites in YONGYAI_TEST_DATA. Only their own hosts are asked, so a
link to any other host is neither requested nor judged.
"""

import argparse
import os
import shutil
from pathlib import Path
from unittest.mock import patch
from urllib.parse import quote

from benchmarks import debian
from benchmarks.crawling import manuals_web, run_crawl, yongyai
from benchmarks.folders import scratch
from benchmarks.table import print_table
from crawler.parse import page, scripts
from crawler.storage import repository, webbase

TARGET = 0.01


def _thai_web(folder: Path) -> str:
    """Return nginx directives that serve as GitHub Pages does, where most of these sites live.

    There is no robots.txt, since some of the sites ask for a minute between requests.
    """
    return f"""
        root "{folder}/$host";
        location = /robots.txt {{ return 404; }}
        location / {{
            if (-f $request_filename/index.html) {{ rewrite [^/]$ $uri/ permanent; }}
            try_files $uri $uri.html $uri/index.html =404;
        }}
    """


def _scripted_targets(workspace: Path) -> dict[str, int]:
    """Return the status of each fetched URL that some page offers only through a script, handler or menu."""
    statuses: dict[str, int] = {}
    scripted: set[str] = set()
    for path in repository.site_files(workspace):
        for capture in (record.capture for record in webbase.read(path)):
            statuses[capture.url] = capture.status
            if capture.role == "page" and any(hint in capture.body for hint in scripts.HINTS):
                with patch.object(scripts, "HINTS", ()):  # Then no page seems to have a script worth reading.
                    plain = page.parse(capture).links
                scripted |= page.parse(capture).links.keys() - plain.keys()
    return {url: statuses[url] for url in scripted if url in statuses}


def _measure(web: str, seeds: list[str], *, verbose: bool) -> dict[str, str]:
    with scratch() as folder:
        (seed_list := folder / "seeds.txt").write_text("\n".join(seeds))
        run = run_crawl(web, yongyai(folder, "--delay", 0, seed_list))
        targets = _scripted_targets(folder)
    missing = sorted(url for url, status in targets.items() if status == 404)
    if verbose:
        print(*missing, sep="\n")
    share = len(missing) / len(run.log)
    return {
        "requests": f"{len(run.log):,}",
        "pages": f"{len(run.pages):,}",
        "from scripts": f"{len(targets):,}",
        "of those, 404": f"{len(missing):,}",
        "share of requests": f"{share:.2%}",
        f"under {TARGET:.0%}": "yes" if share < TARGET else "NO",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="list the URLs that do not exist")
    options = parser.parse_args()
    if "YONGYAI_TEST_DATA" not in os.environ:
        parser.error("set YONGYAI_TEST_DATA to the folder that holds thai-sites.tar.xz")

    with scratch() as folder:
        shutil.unpack_archive(Path(os.environ["YONGYAI_TEST_DATA"], "thai-sites.tar.xz"), folder)
        # Many have no home page, so every page is a seed. Then no script goes unread.
        pages = sorted(f"http://{quote(str(file.relative_to(folder)))}" for file in folder.rglob("*.htm*"))
        rows = {"Thai sites": _measure(_thai_web(folder), pages, verbose=options.verbose)}
    homes = [f"http://{host}/" for host in debian.SITES]
    rows["Debian manuals"] = _measure(manuals_web(), homes, verbose=options.verbose)
    print_table("Requests for the links that scripts, handlers and menus give.", rows)


if __name__ == "__main__":
    main()
