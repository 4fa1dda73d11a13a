"""What a person can do about a URL that was not fetched."""

from crawler.progress import Outcome
from crawler.reasons import Code, Reason

_BY_REASON: dict[Reason, str] = {
    Code.OUT_OF_SCOPE: "give its site as a seed, or crawl with a wider --scope",
    Code.NOT_THAI: "give its site as a seed, or crawl with --scope all",
    Code.FORGOTTEN: "`yongyai forget --lift` lets it be crawled again",
    Code.STAND_IN: "the last good page stands for this round; the next `yongyai crawl --refresh` asks again",
    Code.DISALLOWED: "only the site's owner can allow it, in robots.txt",
    Code.CRAWL_DELAY: "only the site's owner can shorten it, in robots.txt",
    Code.TOO_DEEP: "crawl with a larger --max-depth",
    Code.DOMAIN_PAGES: "crawl with a larger --domain-pages",
    Code.DOMAIN_HOSTS: "give its site as a seed, or crawl with a larger --domain-hosts",
    Code.OTHER_OWNER: "give it as a seed, or crawl with --scope all",
    Code.NUMBERED_PAGES: "if the pages are real, crawl with a larger --max-repeats",
    **dict.fromkeys(
        (Code.REPEATING_PATH, Code.REPEATING_QUERY, Code.GROWING_QUERY),
        "if the page is real, give it as a seed",
    ),
    Code.TOO_MANY_SITEMAPS: "give the pages that it lists as seeds",
    Code.EXCLUDED: "change --exclude and crawl again",
    Code.NOT_INCLUDED: "change --include and crawl again",
    Code.PRIVATE_ADDRESS: "if the server is yours, crawl with --allow-private",
    Code.BLOCKED: "the site refuses the crawler; set --contact and ask its owner",
    Code.RETRY_AFTER: "the site asked for a pause; a crawl that runs after it goes on",
    **dict.fromkeys(
        (Code.NO_PROXY, Code.PROXY_REFUSED, Code.PROXY_PASSWORD), "check --proxy and crawl again"
    ),
    Code.BAD_HOST_NAME: "check the name's spelling",
    Code.HOST_NOT_FOUND: "check the name's spelling and your DNS, then crawl again",
    Code.NO_DNS_ANSWER: "crawl again later; if it lasts, the domain may have lapsed",
    Code.CHALLENGE: "ask its owner to let the crawler in, and set --contact; yongyai never tries to pass one",
    Code.SCRIPT_SHELL: "yongyai runs no scripts; give the site's sitemap or its inner pages as seeds",
    Code.PARKED_DOMAIN: "find the site's present address, and give that as the seed",
    Code.SERVER_DEFAULT: "the site may be under another name or path; give that as the seed",
    **dict.fromkeys(
        (Code.NO_LINKS, Code.NO_WAY_IN),
        "open it in a browser, and give the page that you reach from it as a seed",
    ),
    Code.NOFOLLOW: "only the site's owner can allow it, in the page's robots tag",
    Code.OTHER_SPELLING: "ask about the seed as you gave it",
    **dict.fromkeys(
        (Code.SAME_PAGE, Code.IDLE_PARAMETER),
        "the graph has the two as one page; to have it fetched and compared, give this one as a seed",
    ),
    Code.TLS_ERROR: "check the site's certificate; without --strict-tls, a broken chain is accepted",
    Code.NO_ANSWER: "crawl again with a longer --timeout",
    Code.TOO_MANY_REDIRECTS: "give the page's final address as a seed",
    Code.STATUS.because(404): "the page is missing; the path ends with the link to it",
    Code.STATUS.because(410): "the page is gone; the path ends with the link to it",
    Code.STATUS.because(401): "the page needs a login, which the crawler never gives",
    Code.STATUS.because(403): "the site refuses this page; `yongyai page` shows its answer",
}


def advice_for(outcome: Outcome, reason: Reason, *, running: bool) -> str:
    if outcome == "fetched" and reason not in _BY_REASON:
        return "`yongyai page` gives what was stored"
    if outcome == "queued":
        return "wait: the crawl is running" if running else "resume the crawl, within --max-pages"
    if outcome == "dead end" and reason == Code.NOT_HTML:
        return "give a page of its site as the seed"
    known = (_BY_REASON[part] for part in (reason, *reason.split(":")) if part in _BY_REASON)
    return next(known, "check it in a browser; a later `yongyai crawl` judges it afresh")
