import random

import numpy as np
from scipy.sparse import csr_array

from graphbuild.analysis.layout import layout


def test_a_layout_keeps_groups_together_and_nodes_apart():
    chance, groups = random.Random(0), np.arange(120) % 4
    edges = [(node, chance.randrange(30) * 4 + group) for node, group in enumerate(groups) for _ in range(4)]
    edges += [(chance.randrange(120), chance.randrange(120)) for _ in range(15)]
    links = csr_array((np.ones(len(edges)), tuple(zip(*edges, strict=True))), shape=(120, 120))

    places = layout(links, np.zeros(120, int))  # It is not told the groups.

    distances = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(120)
    assert (groups[distances.argmin(axis=1)] == groups).mean() > 0.9
    assert distances.min() > 0.02
    assert np.allclose([places.min(), places.max()], [0, 1])
    assert (layout(links, np.zeros(120, int)) == places).all()
    assert layout(csr_array((1, 1)), np.zeros(1, int)).tolist() == [[0.5, 0.5]]


def test_the_command_draws_every_site_however_few_rows_it_prints(ask, tmp_path):
    answer = ask.json("map", "--limit", 1, "--svg", tmp_path / "map.svg")
    drawn = (tmp_path / "map.svg").read_text()
    assert drawn.count("</circle>") == answer["total"] > len(answer["rows"])
    assert drawn.count("</line>") == ask.json("between")["total"] > 0
    assert "only entities have tags" in ask("map", "--svg", "x.svg", "--colour", "type", status=2).stderr
