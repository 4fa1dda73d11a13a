"""What 10,000 entities add to the build of the national graph, and how soon `referrers` answers there."""

import csv
import shutil
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import urlopen

from benchmarks.build_large import national_web
from benchmarks.folders import scratch
from benchmarks.measure import YONGYAI
from benchmarks.repositories import national_host
from benchmarks.serving import serving
from benchmarks.table import print_table
from graphbuild.build import build
from graphbuild.settings import BuildSettings

ENTITIES = 10_000
ASKED = [*range(10), *range(10, ENTITIES, 100)]  # The largest come first.


def write_entities(path: Path) -> None:
    """Each has a host, and every third one a folder of the next one's host too."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["name", "url", "type"])
        for number in range(ENTITIES):
            table.writerow([f"unit {number}", national_host(number), number % 5])
            if number % 3 == 0:
                table.writerow([f"unit {number}", f"{national_host(number + 1)}/files/", number % 5])


def time_stages(workspace: Path, entities: Path) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    last = time.perf_counter()

    def progress(stage: str, _done: int, _total: int) -> None:
        nonlocal last
        seconds[stage] += (now := time.perf_counter()) - last
        last = now

    shutil.rmtree(workspace / "graphs", ignore_errors=True)
    build(workspace, settings=BuildSettings(from_scratch=True, entities=str(entities)), progress=progress)
    progress("Sealing", 1, 1)
    return seconds


def first_pages(base: str, level: str) -> list[float]:
    milliseconds = []
    for number in ASKED:
        site = f"unit {number}" if level == "entity" else national_host(number)
        started = time.perf_counter()
        with urlopen(f"{base}/api/v1/referrers?{urlencode({'url': site, 'level': level})}") as answer:
            answer.read()
        milliseconds.append((time.perf_counter() - started) * 1000)
    return milliseconds


def main() -> None:
    workspace = national_web()
    with scratch() as folder:
        write_entities(folder / "entities.csv")
        seconds = time_stages(workspace, folder / "entities.csv")
    # Entities are numbered beside the hosts, so that stage counts in full.
    own = sum(spent for stage, spent in seconds.items() if "entit" in stage or stage == "Numbering sites")
    whole = sum(seconds.values())
    row = {"whole s": f"{whole:.1f}", "entities s": f"{own:.1f}", "growth": f"{own / (whole - own):.1%}"}
    print_table("A first build.", {f"{ENTITIES:,} entities": row})
    times = {}
    for age_s in 0, 20:
        with serving(YONGYAI, "serve", "-d", workspace) as base:
            time.sleep(age_s)
            for level in "entity", "host", "domain":
                times[f"{level}, {age_s} s after the start"] = first_pages(base, level)
    rows = {
        level: {"first ms": f"{ms[0]:.1f}", "median ms": f"{median(ms):.1f}", "slowest ms": f"{max(ms):.1f}"}
        for level, ms in times.items()
    }
    print_table(f"The first page of `referrers` over HTTP, for {len(ASKED)} sites, each asked once.", rows)


if __name__ == "__main__":
    main()
