"""The server's and the service's numbers, in Prometheus's text format."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from api.http.clients import Clients
from api.http.slow import SlowWork
from api.live.service import ServiceState
from crawler.common.errors import YongyaiError
from graphbuild.snapshot.catalogue import locate
from graphbuild.snapshot.manifest import read_manifest

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BOUNDS_S = (0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._buckets: defaultdict[tuple[str, int], list[int]] = defaultdict(
            lambda: [0] * (len(_BOUNDS_S) + 1)
        )
        self._seconds: defaultdict[tuple[str, int], float] = defaultdict(float)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._buckets[route, status][bisect_left(_BOUNDS_S, seconds)] += 1
        self._seconds[route, status] += seconds

    def lines(self, levels: dict[str, float]) -> Iterator[str]:
        yield "# TYPE yongyai_request_seconds histogram\n"
        for (route, status), counts in self._buckets.items():
            labels = f'route="{route}",status="{status}"'
            for bound, count in zip((*_BOUNDS_S, "+Inf"), accumulate(counts), strict=True):
                yield f'yongyai_request_seconds_bucket{{{labels},le="{bound}"}} {count}\n'
            yield f"yongyai_request_seconds_sum{{{labels}}} {self._seconds[route, status]}\n"
            yield f"yongyai_request_seconds_count{{{labels}}} {sum(counts)}\n"
        for name, value in levels.items():
            yield f"# TYPE yongyai_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
            yield f"yongyai_{name} {float(value)}\n"


def of_server(slow: SlowWork, clients: Clients) -> dict[str, float]:
    return {
        "slow_running": len(slow.running),
        "slow_waiting": slow.waiting.total(),
        "connections": len(clients),
        "connections_dropped_total": clients.dropped,
    }


def of_service(state: ServiceState) -> dict[str, float]:
    levels: dict[str, float | None] = {
        "crawling": state.crawling,
        "paused": state.paused,
        "building": state.building,
        "failing": bool(state.error),
        "builds_total": state.builds,
        "last_build_seconds": state.last_build_s,
        "parked_sites": state.parked_sites,
        "retry_timestamp_seconds": state.retry_at,
        "last_round_timestamp_seconds": state.last_round_at,
    }
    if crawl := state.crawl:
        levels |= {"crawl_pages": crawl.pages, "crawl_queued": crawl.queued, "crawl_bytes": crawl.bytes}
        levels |= {"round_missed_pages": crawl.missed, "round_unreached_pages": crawl.unreached}
    return {name: value for name, value in levels.items() if value is not None}


def of_graph(workspace: Path) -> dict[str, float]:
    """From the manifest, so that a scrape never waits for a snapshot to be hashed."""
    with suppress(YongyaiError, OSError):
        counts = read_manifest(locate(workspace)).counts
        return {"graph_nodes": counts.nodes, "graph_edges": counts.edges}
    return {}
