"""The alias table: which addresses are one page, and which of them names its node.

Four kinds of evidence each give pairs of addresses. A *class* is all that the pairs connect.

    pages       fetched addresses of one stem that show the same page, which also tells what is idle
    pointers    wrappers, and redirects that do not lead to a stand-in
    spellings   addresses without evidence of their own, which differ from another only in what is idle
    canonical   pages that name another as canonical, and show what it shows

Only the first and the last can join two fetched pages. So no guess about a spelling merges different ones.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from crawler.aliases.evidence import Idle
from graphbuild.stages.aliases import canonical, pages, pointers, spellings, table
from graphbuild.stages.aliases.classes import Classes
from graphbuild.stages.number import Numbering
from graphbuild.stages.origins import Origin
from graphbuild.tasks.job import Job, Runner


class Aliased(NamedTuple):
    idle: dict[str, Idle]  # By host, where it is not the default.
    buckets: int  # Of `spellings`.
    dropped: Counter[str]


def find_aliases(job: Job, runner: Runner, numbering: Numbering, origins: list[list[Origin]]) -> Aliased:
    """Write the table. Here each address is a provisional node, so the two have the same numbers."""
    same, idle = pages.compare_pages(job, runner, numbering)
    classes = Classes.of(same)
    leads, claims = pointers.collect(job, runner, numbering)
    followed = pointers.followed(leads, classes)
    attached, buckets = spellings.attach(job, runner, numbering, origins, idle, classes, followed["alias"])
    pairs = np.concatenate([same, followed, attached])
    choose = table.Chooser(job, numbering, followed, claims["to"])
    pairs = np.concatenate([pairs, canonical.confirmed(claims, pairs, choose)])
    table.write(job, pairs, choose)
    return Aliased(idle, buckets, Counter(redirects_to_stand_ins=len(leads) - len(followed)))
