"""Small workspaces with an index."""

import random

from api.queries.search import search
from graphbuild.search.update import update_index
from graphbuild.settings import BuildSettings
from tests.graphbuild.records import answer, graph_of

MENU = (
    '<table><tr><td><a href="/">หน้าแรก</a><td><a href="/a">โครงสร้างองค์กร</a><td><a href="/b">ติดต่อ</a></table>'
)


def article(url, title, text, head="", **more):
    return answer(url, body=f"<title>{title}</title>{head}{MENU}<p>{text}</p><footer>ลิขสิทธิ์</footer>", **more)


def prose(seed, words=200):
    chance = random.Random(seed)
    return " ".join(f"w{chance.randrange(5000)}" for _ in range(words))


def index(workspace, **settings):
    return update_index(workspace, BuildSettings(workers=1, **settings), lambda stage, done, total: None)


def indexed(workspace, captures, **settings):
    graph = graph_of(workspace, captures, workers=1, **settings)
    index(workspace, **settings)
    return graph


def rows_of(graph, q, **options):
    rows = search(graph, q, **options)
    return rows.read(0, rows.total)


def found(graph, q, **options):
    """The pages that have all the words, without their scheme."""
    return [row.url.partition("//")[2] for row in rows_of(graph, q, **options) if not row.partial]
