"""Odd HTTP answers, by name. Most are faults of a whole server, so they spoil robots.txt too.

From those in ONWARD a visitor gets further than the home page; from those in GUARDS nobody does.
"""

import gzip
import zlib

from tests.support.web import Response

PAGE = b'<html><body><a href="/next">next</a></body></html>'
HTML = b"Content-Type: text/html\r\n"
OK = b"HTTP/1.1 200 OK\r\n"
# A browser stays where it is on a 204, which saves it half its work. Closing discards the body of a POST.
THE_END = Response(status=204, headers={"Connection": "close"})


def raw(answer, page=PAGE):
    """Send `answer(body)` for every URL but the link's target, and close the connection."""

    async def handler(request):
        if request.path in ("/next", "/s"):
            return THE_END
        await request.write(answer(page if request.path == "/" else b"<html>The end</html>"))
        return None

    return handler


def sized(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def chunked(body, size=b"%x", end=b"0\r\n\r\n"):
    return b"Transfer-Encoding: chunked\r\n\r\n" + size % len(body) + b"\r\n" + body + b"\r\n" + end


def header(line):
    return raw(lambda body: OK + line + b"\r\n" + HTML + sized(body))


def status(line):
    return raw(lambda body: line + b"\r\n" + HTML + sized(body))


def typed(*types, page=PAGE, more=b""):
    lines = b"".join(b"Content-Type: %s\r\n" % value for value in types)
    return raw(lambda body: OK + lines + more + sized(body), page)


def encoded(label, encode):
    return raw(lambda body: OK + HTML + b"Content-Encoding: %s\r\n" % label + sized(encode(body)))


def moved(lines, code=302):
    return {"/": raw(lambda _: b"HTTP/1.1 %d Moved\r\n%s" % (code, lines))}


def cookies(*lines):
    """The first page sets `a=1` and the second sends `lines`. The last address spells what came back."""

    def echo(request):
        sent = sorted(request.headers.get("Cookie", "").encode("latin-1").split(b"; "))
        return Response(status=302, headers={"Location": "/sent-" + b"; ".join(sent).hex()})

    return {
        "/": Response(status=302, headers={"Location": "/set", "Set-Cookie": "a=1"}),
        "/set": Response(b"", 302, [("Location", "/echo"), *(("Set-Cookie", line) for line in lines)]),
        "/echo": echo,
    }


THAI_LINK = '<a href="/s?q=ข่าว">next</a>'.encode("cp874")

ONWARD = {
    # Framing.
    "beyond-length": raw(lambda body: OK + HTML + sized(body) + b"\n<!-- cached -->"),
    "beyond-length-in-302": moved(b"Location: /next\r\nContent-Length: 0\r\n\r\n<html>Moved</html>"),
    "length-twice": raw(lambda body: OK + HTML + b"Content-Length: %d\r\n" % len(body) + sized(body)),
    "length-as-list": raw(
        lambda body: OK + HTML + b"Content-Length: %d, %d\r\n\r\n%s" % (len(body), len(body), body)
    ),
    "length-beside-chunked": raw(lambda body: OK + HTML + b"Content-Length: 5\r\n" + chunked(body)),
    "length-not-a-number": raw(lambda body: OK + HTML + b"Content-Length: unknown\r\n\r\n" + body),
    "length-negative": raw(lambda body: OK + HTML + b"Content-Length: -1\r\n\r\n" + body),
    "length-too-large": raw(lambda body: OK + HTML + b"Content-Length: 500\r\n\r\n" + body),
    "length-too-large-in-a-page": {"/": raw(lambda body: OK + HTML + b"Content-Length: 500\r\n\r\n" + body)},
    "no-length": raw(lambda body: OK + HTML + b"\r\n" + body),
    "chunk-size-padded": raw(lambda body: OK + HTML + chunked(body, size=b"00%X  ")),
    "chunk-extension-and-trailer": raw(
        lambda body: OK + HTML + chunked(body, b"%x;a=b", b"0\r\nA: b\r\n\r\n")
    ),
    "chunks-without-the-last": raw(lambda body: OK + HTML + chunked(body, end=b"")),
    "chunks-without-the-last-in-a-page": {"/": raw(lambda body: OK + HTML + chunked(body, end=b""))},
    "chunks-with-bare-line-feeds": raw(lambda body: (OK + HTML + chunked(body)).replace(b"\r\n", b"\n")),
    "chunked-twice": raw(lambda body: OK + HTML + b"Transfer-Encoding: chunked\r\n" + chunked(body)),
    "chunked-claimed-by-http-1-0": raw(
        lambda body: b"HTTP/1.0 200 OK\r\n" + HTML + b"Transfer-Encoding: chunked\r\n\r\n" + body
    ),
    "transfer-identity": header(b"Transfer-Encoding: identity"),
    # The status line and header lines.
    "space-before-colon": header(b"X-Frame-Options : DENY"),
    "space-in-name": header(b"Cache Control: no-cache"),
    "no-colon": header(b"Powered by PHP"),
    "no-name": header(b": value"),
    "folded-line": header(b"X-Policy: a;\r\n\tb"),
    "thai-name": header("ผู้ดูแล: ไอที".encode()),
    "control-character": header(b"X-Debug: a\x01\x7fb"),
    "long-line": header(b"X-Policy: " + b"a" * 100_000),
    "many-lines": header(b"\r\n".join(b"X-Debug-%d: a" % n for n in range(500))),
    "bare-line-feeds": raw(lambda body: (OK + HTML + sized(body)).replace(b"\r\n", b"\n")),
    "no-reason": status(b"HTTP/1.1 200"),
    "lower-case-version": status(b"http/1.1 200 ok"),
    "version-2": status(b"HTTP/2 200"),
    "empty-line-first": status(b"\r\nHTTP/1.1 200 OK"),
    "bom-first": status(b"\xef\xbb\xbfHTTP/1.1 200 OK"),
    "early-hints": status(
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nA: b\r\n\r\nHTTP/1.1 200 OK"
    ),
    # Redirects: Fetch, "location URL".
    "location-twice": moved(b"Location: /next\r\nLocation: /next\r\n" + sized(b"")),
    "location-space-before-colon": moved(b"Location : /next\r\n" + sized(b"")),
    "location-utf-8": moved("Location: /ข่าว ใหม่\r\n".encode() + sized(b"")),
    "location-tis-620": moved("Location: /ข่าว\r\n".encode("cp874") + sized(b"")),
    "location-missing": moved(HTML + sized(PAGE)),
    "location-beside-200": header(b"Location: /unused"),
    "redirect-with-bad-gzip": moved(b"Location: /next\r\nContent-Encoding: gzip\r\n" + sized(b"Moved")),
    "multiple-choices": moved(HTML + sized(PAGE), code=300),
    # Types: Fetch, "extract a MIME type", and MIME Sniffing.
    "type-last-wins": typed(b"text/plain", b"text/html"),
    "type-list": typed(b"text/plain, text/html"),
    "type-then-wildcard": typed(b"text/html", b"*/*"),
    "type-keeps-charset": typed(b"text/html; charset=windows-874", b"text/html", page=THAI_LINK),
    "type-quoted-charset": typed(b'TEXT/HTML ; Charset="TIS-620"', page=THAI_LINK),
    "type-without-slash": typed(b"html"),
    "type-only-charset": typed(b"charset=utf-8"),
    "type-without-semicolon": typed(b"text/html charset=utf-8"),
    "type-empty": typed(b""),
    "type-unknown": typed(b"unknown/unknown"),
    "type-missing": typed(page=b"\n  <!-- hello -->" + PAGE),
    "disposition-inline": header(b'Content-Disposition: inline; filename="index.html"'),
    # Content codings.
    "gzip-twice": encoded(b"gzip, gzip", lambda body: gzip.compress(gzip.compress(body))),
    "gzip-wrong-crc": encoded(b"gzip", lambda body: gzip.compress(body)[:-8] + bytes(8)),
    "gzip-without-trailer": encoded(b"gzip", lambda body: gzip.compress(body)[:-8]),
    "gzip-then-text": encoded(b"gzip", lambda body: gzip.compress(body) + b"<!-- 0.2 s -->"),
    "gzip-old-name": encoded(b"X-GZIP", gzip.compress),
    "deflate-wrapped": encoded(b"deflate", zlib.compress),
    "deflate-bare": encoded(b"deflate", lambda body: zlib.compress(body, wbits=-15)),
    "coding-is-a-charset": encoded(b"UTF-8", bytes),
    "coding-none": encoded(b"none", bytes),
    # Cookies: RFC 6265, 5.
    "cookie-expired-1970": cookies("a=deleted; expires=Thu, 01-Jan-1970 00:00:00 GMT"),
    "cookie-expired-aspnet": cookies("a=; expires=Mon, 11-Oct-1999 17:00:00 GMT; path=/; HttpOnly"),
    "cookie-expired-1601": cookies("a=x; Expires=Mon, 01 Jan 1601 00:00:01 GMT"),
    "cookie-expired-short-year": cookies("a=x; expires=Sunday, 06-Nov-94 08:49:37 GMT"),
    "cookie-expired-asctime": cookies("a=x; expires=Sun Nov  6 08:49:37 1994"),
    "cookie-expired-odd-order": cookies("a=x; expires=08:49:37 1994 November 6"),
    "cookie-bad-date": cookies("a=2; expires=0"),
    "cookie-max-age-negative": cookies("a=x; Max-Age=-1"),
    "cookie-max-age-wins": cookies("a=2; Max-Age=600; expires=Thu, 01 Jan 1970 00:00:01 GMT"),
    "cookie-odd-values": cookies('b={"x": [1, 2]}', "d[e]=\xe0\xb8\x81", "f = g h"),
    "cookie-quoted": cookies('c="q"'),
    "cookie-without-name": cookies("token"),
    "cookie-other-path": cookies("b=2; Path=/admin"),
    "cookie-other-domain": cookies("b=2; Domain=abroad.test"),
    "cookie-secure": cookies("b=2; Secure"),
}

GUARDS = {
    "type-plain": typed(b"text/plain"),
    "type-plain-last": typed(b"text/html", b"text/plain"),
    "type-octet-stream": typed(b"application/octet-stream"),
    "type-json": typed(b"application/json"),
    "type-missing-nosniff": typed(more=b"X-Content-Type-Options: nosniff\r\n"),
    "type-missing-text-first": typed(page=b"Notice: " + PAGE),
    "disposition-attachment": header(b"Content-Disposition: attachment"),
    "no-content": status(b"HTTP/1.1 204 No Content"),
    "link-beyond-length": raw(lambda body: OK + HTML + sized(b"<html>Hello</html>") + body),
    "two-lengths": {"/": raw(lambda body: OK + HTML + b"Content-Length: 5\r\n" + sized(body))},
    "gzip-label-on-plain": encoded(b"gzip", bytes),
    "location-empty-then-full": moved(b"Location:\r\nLocation: /next\r\n" + sized(b"")),
    "chunk-size-not-a-number": {"/": raw(lambda body: OK + HTML + chunked(body, end=b"Warning\r\n"))},
    "two-locations": moved(b"Location: /a\r\nLocation: /b\r\n" + sized(b"")),
}
