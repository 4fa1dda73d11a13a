"""What the frontier keeps of a stored answer, besides its status."""

from crawler.parse.parsed import Look, ParsedCapture
from crawler.reasons import Code, Reason
from crawler.storage.capture import NOT_HTML, REDIRECTS


def validator(parsed: ParsedCapture, name: str) -> str | None:
    """Return a header by which to ask later whether a page has changed.

    A broken copy has none. Nor has a maintenance page, since the real one that comes back may be older.
    """
    capture = parsed.capture
    may_be_intro = capture.note("Depth") == "0" and capture.header(
        "Set-Cookie"
    )  # Its links are needed again.
    is_notice = parsed.look is Look.NOTICE or (
        capture.role == "sitemap" and not (parsed.links or parsed.sitemaps)
    )
    if not capture.ok or capture.is_broken_off or may_be_intro or is_notice:
        return None
    value = capture.header(name)
    return value if value and len(value) < 256 and value.isascii() and value.isprintable() else None


def remark_on(parsed: ParsedCapture) -> Reason:
    """Say what a user should know of a stored answer, if anything."""
    capture = parsed.capture
    if capture.status >= 400 and parsed.remark != Code.CHALLENGE:
        return Code.STATUS.because(capture.status)
    if parsed.redirect == capture.url:
        return Code.SELF_REDIRECT
    if capture.status in REDIRECTS and not (parsed.redirect or parsed.remark):
        return Code.BAD_REDIRECT
    if cut := capture.note("Cut"):
        return parsed.remark or (Code.NOT_HTML if cut == NOT_HTML else Code.BODY_CUT.because(cut))
    return parsed.remark or (Code.TLS_UNVERIFIED if capture.note("TLS") else "")
