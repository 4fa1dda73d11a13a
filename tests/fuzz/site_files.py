"""What a site tells crawlers: robots.txt and sitemaps."""

import gzip
from html import escape

from crawler.common import urls
from crawler.parse import robots, sitemap
from crawler.storage.capture import Capture
from tests.fuzz.addresses import check_address


def robots_rules(data):
    """Any file gives a usable delay, and can neither lift our own group's ban nor depend on line ends."""
    text = robots.decode(data)
    assert text.isascii()
    rules = robots.parse(text)
    assert 0 <= rules.delay_s < float("inf")
    with_crlf = robots.parse(text.replace("\n", "\r\n"))
    for url in ("http://a.test/", "http://a.test/a/b.php?c=%A1", "http://a.test/%E0%B8%81"):
        assert rules.allow(url) == with_crlf.allow(url)
    banned = "/" + "x" * (3 * len(text) + 9)  # The longest rule wins.
    ours = robots.parse(f"User-agent: {robots.AGENT}\nDisallow: {banned}\n{text}")
    assert not ours.allow(f"http://a.test{banned}")


def _listed(body):
    return sitemap.read(Capture("http://a.test/sitemap.xml", 0, 200, b"", body))[0]


def sitemap_text(data):
    """Any body gives only addresses, and the same ones when it is gzipped."""
    listed = _listed(data)
    for address in listed:
        check_address(address)
    if not data.startswith(b"\x1f"):
        assert _listed(gzip.compress(data, 1)) == listed


def sitemap_round_trip(data):
    addresses = list(filter(None, map(urls.pasted, data.decode(errors="ignore").split())))
    xml = "".join(f"<url><loc>{escape(address)}</loc></url>" for address in addresses)
    assert _listed(f"<urlset>{xml}</urlset>".encode()) == addresses


TARGETS = {
    robots_rules: [
        b"\xef\xbb\xbfUser-agent: *\nDisallow: /a/*.php$\nAllow: /\xe0\xb8\x81\nCrawl-delay: 1.5",
        b"user agent yongyai/1\rdisallow: /*?c=\xa1 # x\nRequest-rate: 1/5s 0100-0200\nSitemap: /s",
    ],
    sitemap_text: [
        b'<?xml version="1.0" encoding="tis-620"?><sitemapindex><s:loc> /\xa1?a&amp;b=&#3585;</s:loc>',
        b"<loc><![CDATA[http://a.test/?a&b]]></loc><image:loc>/i.png</image:loc>",
        b"<link>http://a.test/1</link><link rel='x' href='/2'/>",
        "http://a.test/ก\r\nhttps://b.test".encode("utf-16"),
    ],
    sitemap_round_trip: ["a.test/ก?a=1&copy=2&amp;b='<' https://b.test".encode()],
}
