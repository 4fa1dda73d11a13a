"""The URL rules."""

from contextlib import suppress

from crawler.common import urls
from crawler.common.domains import domain


def check_address(address):
    assert address.isascii()
    assert address.startswith(("http://", "https://"))
    assert urls.address(address) == address


def url_spellings(data):
    """Whatever is pasted has no address, or one to which each of its spellings leads back."""
    if address := urls.pasted(data.decode(errors="surrogateescape")):
        check_address(address)
        assert urls.address(urls.readable(address)) == address
        assert urls.from_sort_key(urls.sort_key(address)) == address
        assert urls.host(address).endswith(domain(urls.host(address)))


def url_short_cut(data):
    """A link resolves to the same address with and without the parser, which a leading space calls in."""
    base, _, href = data.decode(errors="ignore").partition("\n")

    def resolved(href):
        with suppress(ValueError):
            return urls.resolve(href, urls.address(base) or "", "cp874")

    assert resolved(href) == resolved(f" {href}")
    if address := resolved(href):
        check_address(address)


_URLS = [
    "HTTP://me:pw@www.A.ac.th:81/a/../%7eb;jsessionid=1?utm_source=x&id=1#top",
    "น้ำ.ไทย/ข่าว%20%e0%b8%81?q=%A1",
    "https://xn--q3c4c8cq.xn--o3cw4h./%2e%2E/%%34%31",
    "http://[::1]:8080/",
    "0x7f.1/",
]
_LINKS = ["x/y.html?a=1&b=%E0", "/a/b", "../ก?q=ก", "https://b-c.test/a,b/?sess=1", "//c.test", "?a"]
TARGETS = {
    url_spellings: [url.encode() for url in _URLS],
    url_short_cut: [f"http://a.test/d/p?q=/1\n{href}".encode() for href in _LINKS],
}
