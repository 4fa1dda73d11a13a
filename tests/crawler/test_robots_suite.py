"""Public robots.txt suites: Google's robotstxt-spec-test, and the files of crawler-commons."""

import ast
import re

import pytest

from crawler.common import urls
from crawler.parse import robots

FIELD = re.compile(rb'(\w+):\s*((?:"(?:[^"\\]|\\.)*"\s*)+|[A-Z_]+$)', re.M)
STRING = re.compile(rb'"(?:[^"\\]|\\.)*"')


def unquoted(value):
    """Protobuf's text format joins adjacent strings and escapes bytes as Python does."""
    literals = (ast.literal_eval(literal.decode("latin-1")) for literal in STRING.findall(value))
    return "".join(literals).encode("latin-1") if value.startswith(b'"') else value


def expectations(path):
    cases = []
    for name, value in FIELD.findall(path.read_bytes()):
        if name == b"robotstxt":
            body = unquoted(value)
        elif name == b"testurl":
            cases.append({"file": path.stem, "body": body, "url": unquoted(value).decode()})
        elif name != b"additional_explanation":
            cases[-1][name.decode()] = unquoted(value).decode()
    return cases


def test_the_standard_cases_of_googles_suite(test_data):
    files = sorted((test_data / "suites/robots-google").glob("*.textproto"))
    cases = [case for path in files for case in expectations(path)]
    standard = [case for case in cases if case.get("test_type") != "GOOGLE_SPECIFIC"]
    assert (len(cases), len(standard)) == (146, 124)

    def passes(case):
        rules = robots.parse(robots.decode(case["body"]), case["useragent"])
        return rules.allow(urls.address(case["url"])) == (case["expected_outcome"] == "ALLOWED")

    # These tell a URL from its escaped form, which for us is the same address.
    assert [(case["file"], case["url"]) for case in standard if not passes(case)] == [
        ("non-ascii-paths", f"http://foo.bar/foo/bar/{name}") for name in ("ツ", "ツ", "baz")
    ]


def test_the_files_of_crawler_commons_parse(test_data):
    files = (test_data / "suites/robots-crawler-commons").glob("*.txt")
    rules = {path.stem: robots.parse(robots.decode(path.read_bytes())) for path in files}
    assert len(rules) == 24
    assert [name for name, each in rules.items() if not each.allow("http://a.test/robots.txt")] == []
    simple = rules["rfc9309-example-simple-robots"]
    paths = ["/publications/a", "/example/a", "/a.gif"]
    assert [simple.allow(f"http://a.test{path}") for path in paths] == [True, False, False]


@pytest.mark.parametrize("encoding", ["utf8", "utf16le", "utf16be"])
def test_a_byte_order_mark_hides_no_rule(test_data, encoding):
    body = (test_data / f"suites/robots-crawler-commons/robots-with-{encoding}-bom.txt").read_bytes()
    rules = robots.parse(robots.decode(body))
    assert (rules.allow("http://a.test/"), rules.allow("http://a.test/profile")) == (True, False)
