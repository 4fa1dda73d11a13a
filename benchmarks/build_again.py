"""A rebuild after 1% more pages, spread over every site's file, against the first build."""

import argparse
from itertools import islice

from benchmarks import repositories
from benchmarks.building import build, columns, sizes
from benchmarks.folders import scratch
from benchmarks.table import print_table
from crawler.storage import repository


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200_000, help="at least, at first")
    wanted = parser.parse_args().pages
    manuals = repositories.manual_pages(repositories.five_manuals())
    with scratch() as workspace:
        repository.create(workspace)
        sites = 0
        for site, pages in repositories.copies(manuals):
            repositories.append(workspace, site, pages)
            sites += 1
            if (wanted := wanted - len(pages)) <= 0:
                break
        first, graph = build(workspace)
        rows = {"first build": columns(first) | sizes(workspace, graph)}
        for site, pages in islice(repositories.copies(manuals, "new/"), sites):
            repositories.append(workspace, site, pages[::100])
        again, graph = build(workspace)
        rows["rebuild"] = columns(again) | sizes(workspace, graph)
    print_table("Five Debian manuals under many names.", rows)
    print(f"The rebuild is {first.wall_s / again.wall_s:.1f} times as fast.")


if __name__ == "__main__":
    main()
