"""Workspaces to add to, remove from and compact."""

import gzip
import random
from functools import partial

from tests.support.web import html_response
from yongyai import Workspace

SECRETS = "ความลับ", "hidden-path", "private words"


class Study(Workspace):
    """A workspace that crawls the scripted web."""

    def __init__(self, path, web):
        super().__init__(path)
        self.crawl = partial(self.crawl, proxy=web.proxy, delay=0)

    def edges(self, name=None):
        graph = self.graph(name)
        rows = ((graph.url(id), link) for id in range(graph.num_nodes) for link in graph.outlink_rows(id))
        return {(url, link.url, link.anchor, link.nofollow, link.confirmed) for url, link in rows}

    def files_with(self, *texts):
        def content(path):
            data = path.read_bytes()
            return gzip.decompress(data) if path.suffix == ".gz" else data

        files = (path for path in self.folder.rglob("*") if path.is_file())
        return [path for path in files if any(text.encode() in content(path) for text in texts)]


def article(title, *links):
    text = random.Random(title).randbytes(1000).hex()
    anchors = "".join(
        f'<a href="{link}" rel="{"nofollow" * (n == 1)}">to {n}</a>' for n, link in enumerate(links)
    )
    return html_response(f"<title>{title}</title><p>{text}</p>{anchors}")
