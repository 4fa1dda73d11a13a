"""Canonical links. Many are false, so one counts only where the two pages bear it out."""

import numpy as np

from crawler.aliases.comparison import Fingerprint, shows_same_passage
from graphbuild.stages.aliases.classes import PAIR, Classes, pairs_of
from graphbuild.stages.aliases.pointers import is_one_of_many
from graphbuild.stages.aliases.table import Chooser
from graphbuild.storage.columns import AliasReason, Array
from graphbuild.tasks import arrays


def confirmed(claims: Array, pairs: Array, choose: Chooser) -> Array:
    """Return the pairs that the claims add to those that are known."""
    if not len(claims):
        return np.empty(0, PAIR)
    classes = Classes.of(pairs)
    chosen = choose.among(classes)
    sources, targets = (arrays.replaced(claims[end], classes.members, chosen) for end in ("from", "to"))
    is_news = sources != targets
    claims, targets = claims[is_news], targets[is_news]
    claims["place"] = sources[is_news].astype(np.int64) << 31  # Each page counts once, under any address.
    own, named = (choose.facts(addresses, Fingerprint._fields) for addresses in (claims["from"], targets))

    is_true = (own["text"] != 0) & (own["text"] == named["text"])
    # A page under the path that it names may be the second page of that listing.
    may_be_true = ~is_true & ~claims["is_within"] & (own["passage"] == named["passage"])
    # A site may have one title and one footer for all its pages, its home page among them.
    may_be_true &= ~np.isin(own["passage"], choose.passages_of_seeds())
    for row in np.flatnonzero(may_be_true):
        is_true[row] = shows_same_passage(Fingerprint(*own[row].item()), Fingerprint(*named[row].item()))

    # Pages with one text that name the same page are one, even if that was not fetched.
    others = targets.copy()
    unfetched = np.flatnonzero((own["text"] != 0) & (named["content"] == 0))
    _, first, groups = np.unique(
        own["text"][unfetched] ^ targets[unfetched], return_index=True, return_inverse=True
    )
    others[unfetched] = claims["from"][unfetched[first]][groups]
    is_true[unfetched] = True

    claims, others = claims[is_true], others[is_true]
    kept = ~is_one_of_many(claims, others, claims["to_home"]) & (claims["from"] != others)
    return pairs_of(claims["from"][kept], others[kept], AliasReason.CANONICAL)
