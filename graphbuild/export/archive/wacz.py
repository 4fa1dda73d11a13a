"""WACZ 1.1.1: a ZIP file that holds a WARC, its index, a list of its pages, and their hashes."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import msgspec

from crawler.common.dates import moment
from crawler.journal import release
from graphbuild.export.archive.records import warc_date
from graphbuild.export.archive.written import Written
from graphbuild.snapshot.graph import Graph

WARC_NAME = "data.warc.gz"

_PACKAGE = "datapackage.json"
_COMMENT = b"yongyai export"


def write(path: Path, warc: Iterable[bytes], written: Written, graph: Graph) -> None:
    with ZipFile(path, "w") as archive:
        archive.comment = _COMMENT
        resources = [
            _add(archive, f"archive/{WARC_NAME}", warc, ZIP_STORED),  # So that a record can be read alone.
            _add(archive, "indexes/index.cdx", written.index_lines()),
            _add(archive, "pages/pages.jsonl", _pages(written, graph)),
        ]
        package = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": graph.name,
            "created": moment(time.time()),
            "software": f"yongyai {release()}",
            "resources": resources,
        }
        listed = _add(archive, _PACKAGE, [_json_line(package)])
        _add(archive, "datapackage-digest.json", [_json_line({"path": _PACKAGE, "hash": listed["hash"]})])


def is_export(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.comment == _COMMENT
    except BadZipFile:
        return False


def _add(
    archive: ZipFile, path: str, pieces: Iterable[bytes], method: int = ZIP_DEFLATED
) -> dict[str, object]:
    """Write a file, and return its entry for the package's resources."""
    member, hasher = ZipInfo(path, time.localtime()[:6]), hashlib.sha256()
    member.compress_type, member.external_attr = method, 0o644 << 16
    with archive.open(member, "w", force_zip64=True) as file:
        for piece in pieces:
            file.write(piece)
            hasher.update(piece)
    name = path.rpartition("/")[2]
    return {"name": name, "path": path, "hash": f"sha256:{hasher.hexdigest()}", "bytes": member.file_size}


def _pages(written: Written, graph: Graph) -> Iterator[bytes]:
    yield _json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
    for number, (url, date) in enumerate(written.pages()):
        if (id := graph.named(url)) is not None:  # Else it is an alias.
            page = {"id": str(number), "url": url, "ts": warc_date(date)}
            # In the paper's graph, a node's title is not that of each address with a query.
            if graph.url(id) == url and (title := graph.node(id).title):
                page["title"] = title
            yield _json_line(page)


def _json_line(value: object) -> bytes:
    return msgspec.json.encode(value) + b"\n"
