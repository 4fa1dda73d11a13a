"""Snapshots, to be listed and taken away."""

import asyncio
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from aiohttp import web
from msgspec.structs import replace

from api.asking.query import Rows
from api.http.errors import INERT, JSON, HttpError
from crawler.common.errors import NotFoundError, YongyaiError
from graphbuild import Graph
from graphbuild.analysis.memo import keep_last
from graphbuild.snapshot.catalogue import locate, names
from graphbuild.snapshot.manifest import MANIFEST, File, read_manifest

_INPUTS = "inputs.json"
_CHUNK_BYTES = 64 << 10  # About what a download that is not being read holds in memory.


class Snapshot(msgspec.Struct):
    name: str
    created: str
    current: bool
    interim: bool
    nodes: int
    edges: int
    bytes: int
    files: list[str]


def graphs(workspace: Path) -> Rows[Snapshot]:
    """The snapshots, newest first, and the files of each."""
    rows, current = [], None
    with suppress(NotFoundError):
        current = locate(workspace)
    for name in names(workspace) or ([current.name] if current else []):  # A snapshot may be served alone.
        with suppress(YongyaiError, FileNotFoundError):  # It is damaged, or has just been removed.
            folder = locate(workspace, name)
            manifest = read_manifest(folder)
            counts, size = manifest.counts, sum(file.size for file in manifest.files.values())
            about = manifest.created, folder == current, manifest.interim, counts.nodes, counts.edges
            rows.append(Snapshot(name, *about, size, [MANIFEST, *manifest.files]))
    return Rows.of(sorted(rows, key=lambda row: (row.created, row.current), reverse=True))


async def download(request: web.BaseRequest, graph: Graph, name: str) -> web.StreamResponse:
    if name in (MANIFEST, _INPUTS):
        descriptions = await asyncio.to_thread(_descriptions, graph)
        return web.Response(body=descriptions[name], headers=JSON)
    if name not in graph.manifest.files:
        raise NotFoundError(f"graph {graph.name} has no such file; its {MANIFEST} lists them")
    _check_range(request, graph.manifest.files[name].size)
    headers = INERT | {"Content-Type": "application/octet-stream"}
    return web.FileResponse(graph.folder / name, _CHUNK_BYTES, headers=headers)


@keep_last(4)
def _descriptions(graph: Graph) -> dict[str, bytes]:
    """The two files that can name local paths, with those cut down to their last part."""
    inputs = msgspec.json.encode([replace(file, path=_without_folder(file.path)) for file in graph.inputs])
    manifest = replace(
        graph.manifest,
        damage=[replace(place, path=_without_folder(place.path)) for place in graph.manifest.damage],
        files=graph.manifest.files | {_INPUTS: File(len(inputs), sha256(inputs).hexdigest())},
    )
    return {_INPUTS: inputs, MANIFEST: msgspec.json.encode(manifest)}


def _without_folder(path: str) -> str:
    return Path(path).name if Path(path).is_absolute() else path


def _check_range(request: web.BaseRequest, size: int) -> None:
    """aiohttp would refuse a bad range too, but without saying why."""
    with suppress(ValueError):
        if (start := request.http_range.start) is None or max(start, 0) < size:
            return
    message = f"ask for one range within the file's {size:,} bytes"
    raise HttpError("bad_range", message, {"Content-Range": f"bytes */{size}"})
