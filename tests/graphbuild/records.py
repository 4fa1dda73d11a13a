"""Writing small repositories."""

from itertools import count

from crawler.storage import webbase
from crawler.storage.capture import Capture
from graphbuild import Graph
from graphbuild.build import TaskSizes, build
from graphbuild.settings import BuildSettings


def answer(url, status=200, body="", date=1_000, headers=(), kind="text/html; charset=utf-8"):
    head = "\r\n".join([f"HTTP/1.1 {status} X", f"Content-Type: {kind}", *headers])
    return Capture(url, date, status, head.encode(), body.encode())


def page(url, *links, title="", **more):
    """Each link is a URL, or (URL, text), or (URL, text, nofollow)."""

    def element(target, text="", nofollow=False):
        return f'<a href="{target}"{" rel=nofollow" * nofollow}>{text}</a>'

    anchors = (element(link) if isinstance(link, str) else element(*link) for link in links)
    return answer(url, body=f"<title>{title}</title>{''.join(anchors)}", **more)


def redirect(url, target, status=301, **more):
    return answer(url, status, headers=[f"Location: {target}"], **more)


def write(path, captures):
    """Write a WebBase file, and return the records' offsets."""
    path.parent.mkdir(parents=True, exist_ok=True)
    offsets = []
    with path.open("wb") as file:
        for doc_id, capture in zip(count(), captures):
            offsets.append(file.tell())
            file.write(webbase.pack(capture).member(file.tell(), doc_id))
    return offsets


def graph_of(workspace, captures, sizes=TaskSizes(), **settings):  # noqa: B008
    write(workspace / "repository/site.gz", captures)
    build(workspace, settings=BuildSettings(**settings), sizes=sizes)
    return Graph.open(workspace)
