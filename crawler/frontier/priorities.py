"""The order of a site's queue. The lowest priority goes first, and ties go in order of discovery.

An ordinary link's priority is its depth. In a focused crawl it is minus its score, from -1 to 1.
"""

SEED = -1e6
OTHER_SPELLING = SEED - 1  # Of a seed that has failed, and so ahead of that seed's next try.
THAI_LOOKING = -1000  # Added to the depth, on a host that is being probed.
URGENT = -500  # Seeds and probes lie below this, and no topic may reorder them.
REVISIT = -400  # Of a stored URL in a refresh. A thousandth is added for each round before its last visit.
BEST_SCORE = -1
RETRY = 1  # Added after each failure, so that other URLs get their turn.
SITEMAP = 3  # Added to the depth.
FILE = 1000  # Added to the depth, for a document or an image.
