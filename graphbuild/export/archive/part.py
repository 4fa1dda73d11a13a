"""The part of the web that `--within` names."""

from collections.abc import Sequence

from crawler.common import urls
from crawler.common.errors import NotFoundError
from crawler.common.patterns import Pattern
from graphbuild.snapshot.graph import Graph

_SEEDS = "seeds"


class Part:
    """With no patterns, it is the whole web. It remembers which patterns have matched."""

    def __init__(self, graph: Graph, within: Sequence[str]) -> None:
        texts = [within] if isinstance(within, str) else within
        texts = [_SEEDS if text.strip().lower() == _SEEDS else text for text in texts]
        self._graph_name, self._is_whole = graph.name, not texts
        self._patterns = {text: Pattern.parse(text) for text in texts if text != _SEEDS}
        self._seed_hosts = _seed_hosts(graph) if _SEEDS in texts else set()
        self._unmatched = set(texts)

    def touches(self, host: str) -> bool:
        patterns = self._patterns.values()
        return self._is_whole or host in self._seed_hosts or any(each.touches(host) for each in patterns)

    def covers(self, url: str) -> bool:
        if self._is_whole:
            return True
        matching = [text for text, pattern in self._patterns.items() if pattern.covers(url)]
        if urls.host(url) in self._seed_hosts:
            matching.append(_SEEDS)
        self._unmatched.difference_update(matching)
        return bool(matching)

    def check_matched(self) -> None:
        if self._unmatched:
            raise NotFoundError(
                f"graph {self._graph_name} has no capture within {min(self._unmatched)!r}; "
                "`yongyai top --level host` lists its hosts"
            )


def _seed_hosts(graph: Graph) -> set[str]:
    """Those that were given, and those to which a seed redirects."""
    flagged = map(graph.url, graph.flagged(["seed"], 0, graph.num_nodes).tolist())
    return set(map(urls.host, [*graph.seeds, *flagged]))
