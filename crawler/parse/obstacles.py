"""Answers that stand in the place of a site: bot challenges, parked domains and pages drawn by a script.

Each is told by a mark that its maker leaves, and only on a page with next to nothing else. A real page may
well mention a domain for sale, or carry a firewall's script.
"""

import re

from selectolax.lexbor import LexborNode

from crawler.common import urls
from crawler.common.domains import domain
from crawler.parse.document import Document
from crawler.parse.text import lay_out
from crawler.reasons import Code, Reason
from crawler.storage.capture import Capture

MAX_LINKS = 5  # Of a challenge.
MAX_PLACEHOLDER_LINKS = 40
MAX_SHELL_TEXT = 300  # In characters, as the two below are.

_MAX_CHALLENGE_TEXT, _MAX_PLACEHOLDER_TEXT = 1200, 4000
_REFUSALS = 401, 403, 405, 429, 503
_READ_BYTES = 64 << 10
_CHALLENGE_HEADERS = "cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha"
_CHALLENGE = (
    # Cloudflare, AWS, Imperva, Sucuri, DDoS-Guard, DataDome, HUMAN, F5, SiteGround and Anubis.
    b"_cf_chl_opt", b"cf-browser-verification", b"attention required! | cloudflare",
    b"awswafcookiedomainlist", b"incapsula incident id", b"udnsai=", b"sucuri_cloudproxy_js",
    b"/.well-known/ddos-guard/", b"captcha-delivery.com", b"px-captcha", b"your support id is",
    b"/.well-known/sgcaptcha", b"anubis_challenge",
    # Scripts of shared hosting, and what many others say.
    b"slowaes.decrypt", b'document.cookie = "humans_', b"<title>just a moment", b"<title>one moment, please",
    b"checking your browser", b"verify you are human", b"verify that you are human", b"are you a robot",
    b"enable javascript and cookies to continue",
)  # fmt: skip
_ALSO_ON_REAL_PAGES = b"/_incapsula_resource"  # So it marks a challenge only where there is no link.
_PARKING_DOMAINS = {"sedo.com", "sedoparking.com", "hugedomains.com", "dan.com", "afternic.com", "bodis.com"}
_PARKING_MARKUP = (b"sedoparking.com", b"parkingcrew.net", b"data-adblockkey=", b'location.href="/lander"')
_PARKED = re.compile(
    r"domain (?:name )?(?:\S+ )?(?:is |may be |has )(?:for sale|parked|expired)|buy this domain"
    r"|\.[a-z]{2,} is for sale|is parked free|โดเมน(?:เนม)?\S{0,12} ?(?:หมดอายุ|ถูกระงับ)|ขายโดเมนนี้",
    re.IGNORECASE,
)
_SERVER_DEFAULT = re.compile(
    r"apache2? \w+ default page|welcome to nginx|iis\d* windows|(?:http server )?test page for the"
    r"|http server test page|default web site page|web server's default page|domain default page"
    r"|account (?:has been )?suspended|it works!$|apache is functioning normally"
    r"|placeholder page|apache tomcat(?:/[\d.]+)?$",
    re.IGNORECASE,
)
_MAINTENANCE = re.compile(
    r"(?:under|for|scheduled|undergoing) maintenance|^(?:site )?maintenance\b|maintenance mode"
    r"|under construction|(?:temporarily|briefly|service) unavailable|database connection|limit exceeded"
    r"|(?:warning|fatal error) ?: .* on line \d|sqlstate|(?:unable to|could not|can'?t|cannot) connect"
    r"|(?:ปิด|กำลัง|อยู่(?:ใน)?ระหว่าง(?:การ)?)(?:ปรับปรุง|ซ่อมบำรุง|บำรุงรักษา)|(?:ปิด|งด)(?:ให้)?บริการชั่วคราว",
    re.IGNORECASE,
)
_SERVER_DEFAULT_PATHS = ("/cgi-sys/defaultwebpage.cgi", "/cgi-sys/suspendedpage.cgi")
_SCRIPT = re.compile(
    rb"<script(?![^<>]*(?:ld\+json|googletagmanager|google-analytics))[^<>]*(?:\bsrc\b|>[^<]{1000})", re.I
)


def is_challenge(capture: Capture, document: Document | None) -> bool:
    """An answer that is not 2xx has no document."""
    if any(map(capture.header, _CHALLENGE_HEADERS)):
        return True
    if len(document.links) > MAX_LINKS if document else capture.status not in _REFUSALS:
        return False
    markup = capture.body[:_READ_BYTES].lower()
    marks = _CHALLENGE if document and document.links else (*_CHALLENGE, _ALSO_ON_REAL_PAGES)
    if not any(mark in markup for mark in marks):
        return False
    return not document or _count_letters(document.tree.body) <= _MAX_CHALLENGE_TEXT


def placeholder(url: str, redirect: str | None, document: Document | None) -> Reason:
    """Tell whether a home page says, or leads to where it is said, that there is no site."""
    if redirect and domain(urls.host(redirect)) in _PARKING_DOMAINS - {domain(urls.host(url))}:
        return Code.PARKED_DOMAIN
    if redirect and redirect.endswith(_SERVER_DEFAULT_PATHS):
        return Code.SERVER_DEFAULT
    if document is None or len(document.links) > MAX_PLACEHOLDER_LINKS:
        return ""
    if _count_letters(document.tree.body) > _MAX_PLACEHOLDER_TEXT:
        return ""
    text = lay_out(document.tree.body)[0]
    if any(mark in document.html for mark in _PARKING_MARKUP) or _PARKED.search(
        f"{document.title} {text[:300]}"
    ):
        return Code.PARKED_DOMAIN
    return Code.SERVER_DEFAULT if any(map(_SERVER_DEFAULT.match, (document.title, text))) else ""


def is_notice(document: Document) -> bool:
    """Tell whether a page says only that the site cannot be had just now."""
    if len(document.links) > MAX_LINKS or not is_sparse(document):
        return False
    return any(map(_MAINTENANCE.search, (document.title, lay_out(document.tree.body)[0])))


def is_shell(document: Document) -> bool:
    """Tell whether a page without links into its site leaves all to a script."""
    return _SCRIPT.search(document.html) is not None and is_sparse(document)


def is_sparse(document: Document) -> bool:
    unseen = document.tree.css("noscript")  # One inside another counts twice, which does no harm.
    return _count_letters(document.tree.body) - sum(map(_count_letters, unseen)) <= MAX_SHELL_TEXT


def _count_letters(element: LexborNode | None) -> int:
    """Count all but the spaces. That is many times quicker than laying the text out."""
    return len("".join(element.text().split())) if element else 0
