import csv

import pytest

from tests.api.sample import HOME, NEWS


@pytest.mark.parametrize("level", ["host", "domain", "entity"])
def test_every_query_answers_at_a_level(ask, level):
    def rows(*words):
        return ask.json(*words, "--level", level)["rows"]

    (stats,), (node,) = rows("stats"), rows("node", NEWS)
    assert (stats["nodes"], stats["edges"], stats["fetched"], stats["dangling"]) == (5, 2, 4, 3)
    assert (node["url"], node["pages"], node["fetched_pages"], node["linking_domains"]) == ("a.test", 2, 2, 1)
    assert [(row["url"], row["links"]) for row in rows("backlinks", "a.test")] == [("fan.test", 45)]
    assert [(row["url"], row["links"]) for row in rows("outlinks", HOME)] == [("b.test", 1)]
    assert [row["url"] for row in rows("pagerank")][:2] == ["b.test", "a.test"]
    assert [row["lookup"] for row in rows("node", "--urls", "b.test", "no.test")] == ["ok", "not_found"]


def test_a_table_has_only_its_levels_columns(ask):
    hosts = ask("backlinks", HOME, "--level", "host", "--csv").stdout
    assert next(csv.reader(hosts.splitlines())) == ["\ufeffid", "url", "pagerank", "links", "readable_url"]
    assert "links" not in ask("backlinks", HOME).stdout
    assert " fan.test " in ask("pagerank", "--level", "host").stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("backlinks www.no.test/x --level host", 1, "the host of no.test is not in graph"),
        ("top --by harmonic", 2, "a measure of sites"),
        ("stats --level site", 2, "choose from"),
    ],
)
def test_a_mistake_about_levels_is_worded(ask, words, status, message):
    assert message in ask(*words.split(), status=status).stderr
