from graphbuild import Graph
from graphbuild.build import build
from tests.support.web import Response, html_response

A = "http://a.test"


def versioned(html, header="ETag", condition="If-None-Match"):
    def handler(request):
        unchanged = request.headers.get(condition) == "v1"
        return Response(status=304) if unchanged else html_response(html, headers={header: "v1"})

    return handler


def edges(workspace):
    build(workspace)
    graph = Graph.open(workspace)
    pairs = zip(*graph.to_scipy().nonzero(), strict=True)
    return {
        (graph.url(source).removeprefix(A), graph.url(target).removeprefix(A)) for source, target in pairs
    }


def test_a_changed_child_of_an_unchanged_page_is_fetched(web, crawl):
    web.route(A, versioned("<a href=/child></a><a href=/same></a><a href=/shut></a><a href=/gone></a>"))
    web.route(f"{A}/same", versioned("<a href=/></a>", "Last-Modified", "If-Modified-Since"))
    for path in ("child", "shut", "gone"):
        web.links(f"{A}/{path}", "/")
    crawl(f"{A}/")
    before = edges(crawl.workspace)

    web.links(f"{A}/child", "/new")
    web.page(f"{A}/shut", "", status=403)
    web.page(f"{A}/gone", "", status=410)
    lost = {("/child", "/"), ("/gone", "/")}
    for _ in range(2):
        web.log.clear()
        assert crawl(refresh=True).new_pages == 6
        sent = {request.path: request.headers for request in web.log}
        assert sent["/"]["If-None-Match"] == sent["/same"]["If-Modified-Since"] == "v1"
        assert edges(crawl.workspace) == before - lost | {("/child", "/new")}
        lost.add(("/shut", "/"))  # In the second round that it refuses.


def test_a_round_has_its_own_budget_and_leaves_the_rest_alone(web, crawl):
    web.links(A, *(f"/{n}" for n in range(9)))
    crawl(f"{A}/", max_pages=10)
    progress = crawl(refresh=True, max_pages=4)
    assert (progress.new_pages, progress.queued, progress.counts) == (4, 0, {"HTTP 404": 9})
    assert crawl().new_pages == 0


def test_an_interrupted_round_goes_on(web, crawl):
    web.links(A, *(f"/{n}" for n in range(9)))
    crawl(f"{A}/")

    async def stop(request):
        crawl.running.stop()
        await request.stall()

    web.route(f"{A}/4", stop)
    first = crawl(refresh=True, concurrency=1)
    web.links(f"{A}/4")
    assert (first.ended, first.new_pages, crawl(refresh=True).new_pages) == ("stopped", 5, 5)
