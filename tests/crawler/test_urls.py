import json
import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.common import urls
from crawler.common.domains import domain

PIECES = [
    *"/./?#%&=;:@\\ aZ~ก2eE4",
    "..",
    "%2e",
    "%41",
    "%25",
    "%e0%b8%81",
    "%a2",
    "utm_a=1",
    ";jsessionid=1",
]
ADDRESSES = st.builds(
    lambda scheme, host, port, rest: urls.address(f"{scheme}://{host}{port}/{''.join(rest)}"),
    st.sampled_from(["http", "https"]),
    st.sampled_from(
        ["a.test", "www.a.test", "a-b.test", "a!.test", "b.a.test", "น้ำ.ไทย", "[::1]", "10.0.0.1"]
    ),
    st.sampled_from(["", ":81", ":8080"]),
    st.lists(st.sampled_from(PIECES), max_size=10),
)


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("HTTP://A.Test", "http://a.test/"),
        ("https://a.test:443/b/../c/./d#e", "https://a.test/c/d"),
        ("http://me:secret@a.test/@b", "http://a.test/@b"),
        ("http://a.test/%e0%b8%81/ก/%7e%41", "http://a.test/%E0%B8%81/%E0%B8%81/~A"),
        ("http://a.test/x%23y%2Fz%25/%A2%E8", "http://a.test/x%23y%2Fz%25/%A2%E8"),
        ("http://น้ำ.ไทย", "http://xn--q3c4c8cq.xn--o3cw4h/"),
        ("http://my_school.a.test", "http://my_school.a.test/"),
        ("http://a.test/a?PHPSESSID=1f", "http://a.test/a"),
        ("http://a.test/a;jsessionid=AB.n1?p=2", "http://a.test/a?p=2"),
        ("http://a.test/?ASPSESSIONIDQA=1&b=2&utm_source=x&fbclid=y&a=1", "http://a.test/?b=2&a=1"),
        ("http://a.test/?session=1&my_utm_x=2", "http://a.test/?session=1&my_utm_x=2"),
        ("ftp://a.test/", None),
        ("http://[url]/", None),
        ("/relative", None),
        ("http://a.test/" + "x" * 9000, None),
    ],
)
def test_address(url, address):
    assert urls.address(url) == address


@settings(derandomize=True, max_examples=300)
@given(ADDRESSES)
def test_every_spelling_of_an_address_leads_back_to_it(address):
    assert address.isascii()
    assert urls.address(address) == address
    assert urls.address(urls.readable(address)) == address
    assert urls.from_sort_key(urls.sort_key(address)) == address


@settings(derandomize=True)
@given(st.lists(ADDRESSES, max_size=12))
def test_sort_keys_follow_the_order_of_ids(addresses):
    def order(address):
        parts = urlsplit(address)
        labels = urls.hostname(address).split(".")[::-1]
        return labels, parts.port or 0, parts.scheme, address[len(urls.origin(address)) :]

    assert sorted(addresses, key=urls.sort_key) == sorted(addresses, key=order)


@settings(derandomize=True, max_examples=500)
@given(
    st.sampled_from(["", "/", "//", "http://a.test", "https://xn--a.test/", "http://b.test/", "http://1.2/"]),
    st.lists(st.sampled_from([*"aZ/./?=&-", "..", "%E0", "%e0", "%41", "utm_a"]), max_size=6).map("".join),
    ADDRESSES,
)
def test_the_short_cut_for_plain_links_agrees_with_the_parser(start, rest, base):
    def resolved(href):
        with suppress(ValueError):
            return urls.resolve(href, base)

    assert resolved(start + rest) == resolved(f" {start}{rest}")


def test_a_readable_url_cannot_turn_the_text_around():
    assert urls.readable("http://a.test/%E2%80%AE%C2%9B%E0%B8%81") == "http://a.test/%E2%80%AE%C2%9Bก"


def test_punycode_that_stands_for_no_valid_name_stays_as_it_is():
    address = urls.address("https://xn--q3c4c8cq.xn--o6cw4h/")
    assert urls.readable(address) == address


def test_hosts_and_domains():
    hosts = [urls.host(f"http://{name}:81/") for name in ("x.ac.th", "www.x.ac.th", "lib.y.ac.th")]
    assert hosts == ["x.ac.th", "x.ac.th", "lib.y.ac.th"]
    assert [domain(host) for host in hosts] == ["x.ac.th", "x.ac.th", "y.ac.th"]
    assert domain(urls.host(urls.address("http://a.b.ศึกษา.ไทย"))) == "b.xn--12c1fe0br.xn--o3cw4h"


def test_the_public_url_suite(test_data):
    def with_our_rules(case):
        url = f"{case['protocol']}//{case['host']}{case['pathname']}"
        url += "".join(case["href"].partition("#")[0].partition("?")[1:])
        url = re.sub("%[0-9a-fA-F]{2}", lambda escape: escape[0].upper(), url)
        return re.sub("%(2[DE]|3[0-9]|[46][1-9A-F]|[57][0-9A]|5F|7E)", lambda escape: unquote(escape[0]), url)

    checked = 0
    for case in json.loads((test_data / "suites/wpt-url/urltestdata.json").read_text()):
        if isinstance(case, str):
            continue
        try:
            found = urls.resolve(case["input"], urls.address(case["base"] or "") or "")
        except ValueError:
            found = None
        is_web = case.get("protocol") in ("http:", "https:")
        assert found == (with_our_rules(case) if is_web else None), case
        checked += is_web
    assert checked > 200
