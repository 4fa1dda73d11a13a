"""Every query. A function listed here is a command and a route, and has a method in `yongyai.Workspace`."""

from api.asking.query import MAX_LIMIT, Comparison, Query
from api.queries.communities import communities, similar
from api.queries.context import context
from api.queries.diff import diff
from api.queries.gaps import broken, discover
from api.queries.links import anchors, backlinks, outlinks
from api.queries.maps import between, map
from api.queries.nodes import node, pagerank, stats
from api.queries.path import path
from api.queries.referrers import referrers
from api.queries.search import search
from api.queries.spam import spam
from api.queries.structure import degrees, structure
from api.queries.top import top

QUERIES = {
    query.name: query
    for query in (
        Query(stats),
        # The limit is that of a batch, so that one answer holds all of it.
        Query(node, default_limit=MAX_LIMIT, slow=lambda given: len(given.urls or ()) > 50),
        Query(outlinks),
        Query(backlinks, slow=lambda given: given.external),
        Query(referrers, slow=True),
        Query(anchors, slow=lambda given: given.level != "page"),
        Query(pagerank, slow=lambda given: given.seeds is not None or given.within is not None),
        Query(search, slow=True),
        Query(top, slow=True),
        Query(degrees, slow=True),
        Query(structure, slow=True),
        Query(context, slow=True),
        Query(path, default_limit=MAX_LIMIT, slow=True),
        Query(communities, slow=True),
        Query(map, slow=True),
        Query(between, slow=True),
        Query(similar, slow=True),
        Query(spam, slow=True),
        Query(broken, slow=True),
        Query(discover, slow=True),
        Comparison(diff),
    )
}
