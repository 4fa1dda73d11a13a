"""From seeds to answers, through the command and over HTTP."""

import json
import lzma
import re
import urllib.request
from urllib.parse import unquote, urlencode

import ada_url
import networkx as nx

from graphbuild import Graph
from tests.support.sites import static_sites
from tests.support.web import Response, links_response

QUICKLY = ("--delay", 0, "--per-host", 8)


def serve(yongyai):
    """Start the server, and return a function that gets a query's rows from it."""
    base = re.search(r"http://[\d.:]+", yongyai.start("serve", "--port", 0).stdout.readline())[0]
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(query, **parameters):
        with client.open(f"{base}/api/v1/{query}?{urlencode(parameters)}", timeout=30) as response:
            return json.load(response)["rows"]

    return get


def test_a_spreadsheet_of_seeds_becomes_a_graph_that_answers(web, yongyai):
    web.page("http://a.test/", '<a href="http://b.test/ข่าว">“ข่าววันนี้”</a>', charset="windows-874")
    web.page("http://b.test/", '<a href="/old">ข่าวเก่า</a>')
    web.redirect("http://b.test/old", "/%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7")
    web.page("http://b.test/ข่าว", "<title>ข่าวทั้งหมด</title>")
    (yongyai.folder / "seeds.csv").write_text("ชื่อ;เว็บไซต์\nก;a.test\nข;http://b.test\n", "cp874")

    yongyai("crawl", "seeds.csv", "--proxy", web.proxy, *QUICKLY)

    get = serve(yongyai)
    backlinks = get("backlinks", url="b.test/ข่าว")
    assert {row["url"]: row["anchor"] for row in backlinks} == {
        "http://a.test/": "“ข่าววันนี้”",
        "http://b.test/": "ข่าวเก่า",
    }
    assert yongyai.json("backlinks", "b.test/ข่าว")["rows"] == backlinks
    [best] = get("pagerank", limit=1)
    assert get("node", id=best["id"])[0]["title"] == "ข่าวทั้งหมด"


def test_real_thai_sites_keep_their_anchors(web, yongyai, thai_sites, short_back_off_in_subprocesses):
    temples = "http://mebruce.github.io/9-temples_master/"
    seeds = [
        temples.rstrip("/"),
        "http://th.periodic-table.io/",
        "http://kamon2548.github.io/webproject/แอ่วกั๋นเต๊อะ.html",
        "http://corazonx01.github.io/FishCategories.github.io/",
        "http://wevisdemo.github.io/reconstitution/",
        "http://thanabutj.github.io/lets-vim/",
        "http://tigersway.github.io/fruits-express/",
        "http://maxlearn-ku.test/senior_project/leftbar.html",
        "http://maxlearn-ku.test/createlogin/aboutcs.html",
        "http://moodle-th-help.test/help/text.html",
    ]
    web.route("*", static_sites(thai_sites))
    web.robots("th.periodic-table.io", "")  # its own asks for 20 s between pages

    yongyai("crawl", *seeds, "--scope", "seeds", "--proxy", web.proxy, *QUICKLY)

    get = serve(yongyai)

    def anchors(url):
        return {row["text"] for row in get("anchors", url=url)}

    assert get("stats")[0]["fetched"] >= 236  # the HTML pages that these seeds reach by http
    # UTF-8
    assert "ภาคเหนือ" in anchors(f"{temples}ภาคเหนือ.html")
    assert "แผนภูมิการละลาย" in anchors("th.periodic-table.io/solubility-chart")
    # windows-874
    assert anchors("maxlearn-ku.test/senior_project/studentdata.html") == {"1.ข้อมูลนิสิต"}
    assert anchors("www.eng.ku.ac.th") == {"คณะวิศวกรรมศาสตร์"}


def test_a_real_graph_served_as_a_web_comes_back_exactly(web, yongyai, test_data):
    def lines(name):
        return lzma.decompress((test_data / "graphs" / name).read_bytes()).decode().splitlines()

    def canonical(url):
        """The rules that this data needs, written apart from the crawler's."""

        def tidy(escape):
            character = unquote(escape[0], "latin-1")
            return character if re.fullmatch(r"[A-Za-z0-9._~-]", character) else escape[0].upper()

        return re.sub("%[0-9a-fA-F]{2}", tidy, ada_url.URL(url).href.partition("#")[0])

    urls = lines("wb-cs-stanford.urls.xz")
    served = nx.DiGraph()
    for source, target in map(str.split, lines("wb-cs-stanford.tsv.xz")):
        source, target = urls[int(source)], urls[int(target)]
        served.add_edge(canonical(source), canonical(target), href=target)

    def page(request):
        if request.url not in served:
            return Response(status=404)
        return links_response(*(edge["href"] for edge in served[request.url].values()))

    web.route("*", page)
    seed = "http://graphics.stanford.edu/"
    yongyai("crawl", seed, "--scope", "all", "--proxy", web.proxy, *QUICKLY)

    reachable = served.subgraph({seed} | nx.descendants(served, seed))
    expected = {(source, target) for source, target in reachable.edges if source != target}
    graph = Graph.open(yongyai.workspace)
    url = [graph.url(id) for id in range(graph.num_nodes)]
    assert len(expected) > 20_000
    assert sorted(url) == sorted(reachable) == sorted(web.requested())
    assert {(url[id], url[to]) for id in range(len(url)) for to in graph.outlinks(id)} == expected
    assert {(url[by], url[id]) for id in range(len(url)) for by in graph.backlinks(id)} == expected
