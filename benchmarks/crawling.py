"""What the crawl benchmarks share: two webs of real pages, and a crawl as the server saw it."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path
from urllib.parse import quote

from benchmarks import debian, nginx
from benchmarks.measure import YONGYAI, Usage, measure

Command = Callable[[str], Sequence[object]]  # From the proxy's URL to the words of a command.


@dataclass
class Run:
    usage: Usage
    log: list[nginx.Request]

    @cached_property
    def pages(self) -> dict[tuple[str, str], nginx.Request]:
        """The HTML pages served, by host and path. A page that was fetched twice counts once."""
        return {(request.host, request.path): request for request in self.log if request.is_page}

    @property
    def rate(self) -> float:
        """Pages a second, from the command's start to its exit."""
        return len(self.pages) / self.usage.wall_s

    @property
    def steady_rate(self) -> float:
        """Pages a second, without the first fifth of the pages and the last twentieth."""
        ends_ms = sorted(request.end_ms for request in self.pages.values())
        first, last = len(ends_ms) // 5, len(ends_ms) * 19 // 20
        return 1000 * (last - first) / (ends_ms[last] - ends_ms[first])

    def columns(self) -> dict[str, str]:
        return {
            "requests": f"{len(self.log):,}",
            "pages": f"{len(self.pages):,}",
            "HTML MB": f"{sum(request.body_bytes for request in self.pages.values()) / 1e6:,.0f}",
            "wall s": f"{self.usage.wall_s:.1f}",
            "CPU s": f"{self.usage.cpu_s:.1f}",
            "peak MB": f"{self.usage.peak_bytes / 1e6:,.0f}",
            "pages/s": f"{self.rate:,.0f}",
            "steady pages/s": f"{self.steady_rate:,.0f}",
        }


def run_crawl(web: str, command: Command) -> Run:
    with nginx.serve(web) as server:
        usage = measure(command(server.url))
    run = Run(usage, server.log)
    if not run.pages:
        sys.exit(f"No page was fetched by {command(server.url)}")
    return run


def yongyai(workspace: Path, *arguments: object) -> Command:
    # An empty settings file, so that a yongyai.toml in the current folder changes nothing.
    (settings := workspace / "yongyai.toml").touch()
    options = "-d", workspace, "--config", settings, "--no-build", "--scope", "seeds"
    return lambda proxy: (YONGYAI, "crawl", *options, "--proxy", proxy, *arguments)


def manuals_web() -> str:
    """Return nginx directives for the Debian manuals, each on its own host, with no robots.txt."""
    return f'root "{debian.sites_folder()}/$host"; location = /robots.txt {{ return 404; }}'


def wide_web(latency_s: float = 0) -> str:
    """Return nginx directives by which every host has all the manuals under every top folder."""
    answer = f"echo_sleep {latency_s}; echo_exec @page;" if latency_s else "echo_exec @page;"
    return f"""
        root "{debian.sites_folder()}";
        location / {{ {answer} }}
        location @page {{ rewrite ^/[^/]+(/.*)$ $1 break; try_files $uri $uri/index.html =404; }}
    """


def wide_urls(hosts: int) -> Iterator[str]:
    """Yield random pages of the wide web, host after host, the same ones every time.

    Each has a top folder of its own, so its relative links are all new to the crawler.
    """
    paths, chance = [quote(path) for path in debian.page_paths()], random.Random(0)
    for host in cycle(range(hosts)):
        yield f"http://site{host}.test/{chance.getrandbits(48):012x}/{chance.choice(paths)}"
