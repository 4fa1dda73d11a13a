"""A build of real HTML on one and on two Dask workers of one thread each, against the local build."""

import argparse
import shutil
import time
from pathlib import Path

from benchmarks.build_speed import real_html
from benchmarks.table import print_table
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from graphbuild.stages.read import PARSING
from tests.support.dask import dask_cluster


def timed(workspace: Path, address: str | None) -> dict[str, str]:
    shutil.rmtree(workspace / "graphs", ignore_errors=True)
    parsing: list[float] = []

    def note(stage: str, _done: int, _total: int) -> None:
        if stage == PARSING:
            parsing.append(time.perf_counter())

    started = time.perf_counter()
    manifest = build(workspace, settings=BuildSettings(from_scratch=True, cluster=address), progress=note)
    return {
        "whole s": f"{time.perf_counter() - started:.1f}",
        "parsing s": f"{parsing[-1] - parsing[0]:.1f}",
        "scheduling": "" if manifest.scheduling is None else f"{manifest.scheduling:.1%}",
        "forward.bin": manifest.files["forward.bin"].sha256[:8],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.0, help="of HTML, at least")
    workspace = real_html(parser.parse_args().gigabytes)
    rows = {"local": timed(workspace, None)}
    for workers in (2, 1):
        with dask_cluster(workers) as (address, _):
            rows[f"Dask workers: {workers}"] = timed(workspace, address)
    print_table("Seven Debian manuals.", rows)


if __name__ == "__main__":
    main()
