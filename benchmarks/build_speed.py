"""A first build of real HTML, against bare parsing on the same cores and against the usual script."""

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks import debian, repositories
from benchmarks.building import build, columns, sizes
from benchmarks.folders import scratch
from benchmarks.measure import measure
from benchmarks.table import print_table


def _write(html_bytes: float, workspace: Path) -> None:
    more = {f"{package}.test": debian.unpack(package) for package in ("openjdk-17-doc", "linux-doc-6.1")}
    for site, pages in repositories.copies(repositories.manual_pages(repositories.five_manuals() | more)):
        repositories.append(workspace, site, pages)
        if (html_bytes := html_bytes - sum(page.size for page in pages)) <= 0:
            return


def real_html(gigabytes: float) -> Path:
    return repositories.kept(f"html-{gigabytes}", partial(_write, gigabytes * 1e9))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.0, help="of HTML, at least")
    gigabytes = parser.parse_args().gigabytes
    workspace = real_html(gigabytes)
    peer = sys.executable, "-m", "benchmarks.build_peers"
    floor = measure([*peer, "floor", workspace])
    ours, graph = build(workspace, "--from-scratch")
    usages = {
        "bare parsing": floor,
        "yongyai": ours,
        "bare parsing, again": measure([*peer, "floor", workspace]),
    }
    usages["the usual script"] = measure([*peer, "usual", workspace])
    rows = {
        name: columns(usage) | {"of yongyai's time": f"{usage.wall_s / ours.wall_s:.2f}"}
        for name, usage in usages.items()
    }
    print_table(f"{gigabytes} GB of seven Debian manuals.", rows)
    print_table("What was built.", {"": sizes(workspace, graph)})
    with scratch() as workspace:
        repositories.write_link_list(links := workspace / "links.tsv", 300_000)
        usage, graph = build(workspace, links)
        print_table("A link list.", {"": columns(usage) | sizes(workspace, graph)})


if __name__ == "__main__":
    main()
