"""What a build is compared with: bare parsing on every core, and the script that people usually write."""

import gzip
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from urllib.parse import urljoin, urlsplit, urlunsplit

from isal import isal_zlib
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

SEPARATOR = b"==P=>>>>=i===<<<<=T===>=A===<=!Junghoo!==>\n"


def floor(files: list[Path]) -> None:
    """Only inflate the pages, parse them, and read each link's href and text."""
    with ProcessPoolExecutor() as pool:
        print(sum(pool.map(_read_links, sorted(files, key=lambda file: -file.stat().st_size))), "links")


def _read_links(path: Path) -> int:
    links, rest = 0, b""
    with path.open("rb") as file:
        while rest or file.peek():
            inflater, record = isal_zlib.decompressobj(31), b""
            while not inflater.eof:
                record += inflater.decompress(rest or file.read(1 << 16))
                rest = inflater.unused_data
            tree = LexborHTMLParser(record.partition(b"\r\n\r\n")[2], options=LexborDocumentOptions.WO_EVENTS)
            links += len([(link.attributes["href"], link.text()) for link in tree.css("a[href]")])
    return links


def usual(files: list[Path]) -> None:
    """gzip, selectolax, urljoin, a dict and igraph. It keeps no anchors and writes nothing."""
    import igraph

    ids: dict[str, int] = {}
    edges = set()
    for path in files:
        with gzip.open(path) as file:
            records = file.read().split(SEPARATOR)[1:]
        for record in records:
            url = record[5 : record.index(b"\n")].decode()
            source = ids.setdefault(url, len(ids))
            for link in LexborHTMLParser(record.partition(b"\r\n\r\n")[2]).css("a[href]"):
                try:
                    parts = urlsplit(urljoin(url, link.attributes["href"] or ""))
                except ValueError:
                    continue
                target = urlunsplit((parts.scheme, parts.netloc.lower(), parts.path or "/", "", ""))
                if parts.scheme in ("http", "https") and target != url:
                    edges.add((source, ids.setdefault(target, len(ids))))
    print(len(igraph.Graph(len(ids), list(edges), directed=True).pagerank()), "nodes")


if __name__ == "__main__":
    {"floor": floor, "usual": usual}[sys.argv[1]](sorted(Path(sys.argv[2]).glob("repository/*/*.gz")))
