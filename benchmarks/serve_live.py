"""Ask the live service 200 questions a second while it crawls at full speed and rebuilds."""

import argparse
import asyncio
import random
import subprocess
import time
from itertools import count
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks import debian, nginx
from benchmarks.crawling import wide_web, yongyai
from benchmarks.folders import scratch
from benchmarks.table import print_table
from graphbuild.snapshot.catalogue import names

RATE = 200


def holdings(server: psutil.Process, workspace: Path) -> dict[str, str]:
    memory, maps = server.memory_info(), Path(f"/proc/{server.pid}/maps").read_text()
    return {
        "server MB": f"{(memory.rss - memory.shared) / 1e6:.0f}",
        "descriptors": f"{server.num_fds()}",
        "snapshots": f"{len(names(workspace))}",
        "deleted but mapped": f"{maps.count('.bin (deleted)')}",
    }


async def ask_until(swaps: int, base: str, server: psutil.Process, workspace: Path) -> None:
    """Requests leave on schedule whether or not earlier ones are answered, and are timed from then."""
    times_ms: list[float] = []
    errors, rows, pending = [], {}, set()
    async with aiohttp.ClientSession(f"{base}/api/v1/") as session:

        async def get(query: str, **values: str | int) -> dict:
            async with session.get(query, params=values) as response:
                return await response.json()

        async def backlinks(url: str, due: float) -> None:
            try:
                answer = await get("backlinks", url=url)
            except aiohttp.ClientError as error:
                answer = {"error": error}
            times_ms.append((time.perf_counter() - due) * 1000)
            if "error" in answer:
                errors.append(answer["error"])
            elif answer["graph"] not in rows:
                rows[answer["graph"]] = holdings(server, workspace)

        while "error" in (first := await get("top", limit=1000)):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        urls, started = [row["url"] for row in first["rows"]], time.perf_counter()
        for number in count():
            await asyncio.sleep((due := started + number / RATE) - time.perf_counter())
            if len(rows) > swaps or due > started + 900:
                break
            pending.add(task := asyncio.create_task(backlinks(random.choice(urls), due)))
            task.add_done_callback(pending.discard)
        await asyncio.gather(*pending)
    print_table("The server when each snapshot first answered.", rows)
    p50, p99, worst = np.percentile(times_ms, [50, 99, 100])
    print(f"{len(times_ms):,} requests, {len(errors)} errors {errors[:1]}")
    print(f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swaps", type=int, default=10)
    swaps = parser.parse_args().swaps
    with scratch() as workspace, nginx.serve(wide_web()) as web:
        copies = (f"http://site{n}.test/copy/{manual}/" for n in range(100) for manual in debian.SITES)
        (seeds := workspace / "seeds.txt").write_text("\n".join(copies))
        program, _, *options = yongyai(workspace, "--delay", 0, "--max-pages", 0)(web.url)
        options.remove("--no-build")
        command = [str(word) for word in (program, "serve", *options, "--port", 0, "--seeds", seeds)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                base, started = server.stdout.readline().split()[-1], time.perf_counter()
                asking = ask_until(swaps, base, psutil.Process(server.pid), workspace)
                asyncio.run(asking)
            finally:
                server.terminate()
    print(
        f"The crawl made {len(web.log) / (time.perf_counter() - started):,.0f} requests a second meanwhile."
    )


if __name__ == "__main__":
    main()
