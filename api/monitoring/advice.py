"""What a person can do about a URL that was not fetched."""

from crawler.report import Outcome

# The first phrase that occurs in the reason decides.
_BY_REASON = {
    "out of scope": "give its site as a seed, or crawl with a wider --scope",
    "not Thai": "give its site as a seed, or crawl with --scope all",
    "disallowed": "only the site's owner can allow it, in robots.txt",
    "Crawl-delay": "only the site's owner can shorten it, in robots.txt",
    "too deep": "crawl with a larger --max-depth",
    "page budget": "crawl with a larger --domain-pages",
    "host budget": "give its site as a seed, or crawl with a larger --domain-hosts",
    "shared platform": "give it as a seed, or crawl with --scope all",
    "numbered pages": "if the pages are real, crawl with a larger --max-repeats",
    "trap": "if the page is real, give it as a seed",
    "too many sitemaps": "give the pages that it lists as seeds",
    "exclude": "change --exclude and crawl again",
    "include": "change --include and crawl again",
    "private address": "if the server is yours, crawl with --allow-private",
    "blocked": "the site refuses the crawler; set --contact and ask its owner",
    "Retry-After": "the site asked for a pause; a crawl that runs after it goes on",
    "proxy": "check --proxy and crawl again",
    "host name": "check the name's spelling and your DNS, then crawl again",
    "TLS": "check the site's certificate; without --strict-tls, a broken chain is accepted",
    "no answer in time": "crawl again with a longer --timeout",
    "too many redirects": "give the page's final address as a seed",
    "HTTP 404": "the page is missing; the path ends with the link to it",
    "HTTP 410": "the page is gone; the path ends with the link to it",
    "HTTP 401": "the page needs a login, which the crawler never gives",
    "HTTP 403": "the site refuses this page; `yongyai page` shows its answer",
}


def advice_for(outcome: Outcome, reason: str, *, running: bool) -> str:
    if outcome == "fetched":
        return "`yongyai page` gives what was stored"
    if outcome == "queued":
        return "wait: the crawl is running" if running else "resume the crawl, within --max-pages"
    known = (advice for phrase, advice in _BY_REASON.items() if phrase in reason)
    return next(known, "check it in a browser; a later `yongyai crawl` judges it afresh")
