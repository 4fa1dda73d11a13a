"""Why a URL gave no page, or a site was set aside.

A *reason* is a code, which may be followed by a colon and a detail: `too_deep`, `status:404`, or
`robots_txt:no_answer_in_time`. Logic and the database go by reasons. `words` is only for showing one.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Self

Reason = str


class Code(StrEnum):
    """Each has the value that is stored, and its wording. A detail goes in place of `{}`, or else last."""

    wording: str

    def __new__(cls, value: str, wording: str) -> Self:
        code = str.__new__(cls, value)
        code._value_, code.wording = value, wording
        return code

    def because(self, detail: object) -> Reason:
        return f"{self}:{detail}"

    def begins(self, reason: Reason) -> bool:
        return reason.partition(":")[0] == self

    # A rule kept us from asking.
    OUT_OF_SCOPE = "out_of_scope", "out of scope"
    NOT_THAI = "not_thai", "not Thai"
    OTHER_OWNER = "other_owner", "another owner's path on a shared platform"
    DOMAIN_PAGES = "domain_pages", "the domain's page budget is spent"
    DOMAIN_HOSTS = "domain_hosts", "the domain's host budget is spent"
    TOO_MANY_HOSTS = "too_many_hosts", "links to a domain of too many hosts"
    TOO_MANY_SITEMAPS = "too_many_sitemaps", "too many sitemaps"
    TOO_MANY_REDIRECTS = "too_many_redirects", "too many redirects"
    TOO_DEEP = "too_deep", "too deep"
    EXCLUDED = "excluded_by_a_pattern", "excluded by a pattern"
    NOT_INCLUDED = "not_included_by_a_pattern", "not included by a pattern"
    NUMBERED_PAGES = "numbered_pages", "trap: endless numbered pages"
    REPEATING_PATH = "repeating_path", "trap: repeating path"
    REPEATING_QUERY = "repeating_query", "trap: repeating query"
    GROWING_QUERY = "growing_query", "trap: a query that grows at each step"
    OTHER_SPELLING = "other_spelling", "the seed has another spelling"
    SAME_PAGE = "same_page", "another spelling of a URL that has answered"
    IDLE_PARAMETER = "idle_parameter", "a URL that has answered differs only in an idle parameter"
    FORGOTTEN = "forgotten", "removed with `forget`"
    DISALLOWED = "disallowed", "disallowed by robots.txt"
    CRAWL_DELAY = "crawl_delay", "Crawl-delay over {} s"
    PAUSE = "asked_for_a_pause", "asked for a pause"
    BAD_HOST_NAME = "bad_host_name", "bad host name"
    PRIVATE_ADDRESS = "private_address", "private address"

    # There was no answer to store.
    HOST_NOT_FOUND = "host_name_not_found", "host name not found"
    NO_DNS_ANSWER = "no_dns_answer", "its name server did not answer"
    CONNECTION_REFUSED = "connection_refused", "connection refused"
    CANNOT_CONNECT = "cannot_connect", "cannot connect"
    CONNECTION_DROPPED = "connection_dropped", "connection dropped"
    TLS_ERROR = "tls_error", "TLS error"
    NO_ANSWER = "no_answer_in_time", "no answer in time"
    PROTOCOL_ERROR = "protocol_error", "protocol error"
    UNDECODABLE = "undecodable_content_encoding", "undecodable content encoding"
    UNUSABLE_URL = "unusable_url", "unusable URL"
    NO_PROXY = "cannot_reach_the_proxy", "cannot reach the proxy"
    PROXY_REFUSED = "the_proxy_refused", "the proxy refused"
    PROXY_PASSWORD = "the_proxy_wants_a_password", "the proxy wants a password"
    OUTAGE = "outage", "our own network was down"
    NOT_STORED = "not_stored", "not among the stored pages"

    # The answer is an error, or was not read in full.
    STATUS = "status", "HTTP {}"
    RETRY_AFTER = "retry_after", "HTTP {} with Retry-After"
    BLOCKED = "blocked", "blocked (HTTP 401 or 403)"
    BODY_CUT = "body_cut", "body cut"
    STAND_IN = "stand_in", "a maintenance page, a bot challenge or the like stood in for it"
    NOT_HTML = "not_html", "not HTML"
    TLS_UNVERIFIED = "tls_unverified", "TLS unverified"
    DEFEATED_PARSER = "defeated_the_parser", "defeated the parser"
    UNREADABLE = "unreadable", "could not be read ({})"
    NO_SITEMAP = "no_sitemap", "no sitemap is there"
    BAD_SITEMAP = "bad_sitemap", "sitemap with malformed addresses"
    LONG_SITEMAP = "long_sitemap", "sitemap cut: too long"
    NOFOLLOW = "asks_not_to_be_followed", "asks not to be followed"
    SELF_REDIRECT = "redirects_to_itself", "redirects to itself"
    REDIRECT_LOOP = "redirect_loop", "redirects in a loop"
    BAD_REDIRECT = "bad_redirect", "redirects to no usable address"

    # What a page turned out to be. A seed of any of the first six kinds is a dead end.
    CHALLENGE = "challenge", "a bot challenge"
    SCRIPT_SHELL = "script_shell", "a page that only a script draws"
    PARKED_DOMAIN = "parked_domain", "a parked or expired domain"
    SERVER_DEFAULT = "server_default", "a server's placeholder page"
    NO_LINKS = "no_links", "a page with no way onward"
    NO_WAY_IN = "no_way_in", "a page whose few links into the site fail ({})"
    LEADS_BACK = "leads_back", "they lead back to it"
    INTRO = "intro", "has a few links, as an intro page does"
    SENDS_ON = "sends_on", "sends the browser on"
    LEADS_ON = "leads_on", "has links to follow"

    # Where a failure arose, or what follows from it.
    ROBOTS_TXT = "robots_txt", "robots.txt"
    HTTP = "http", "http"
    HTTPS = "https", "https"
    RETRYING = "retrying", "to be tried again after {}"
    BACKING_OFF = "backing_off", "its site is backing off after {}"
    IN_FLIGHT = "in_flight", "being fetched now"
    REREAD = "reread", "to be read again"  # From the repository: for a new depth, or to compare it.


WORDINGS = {code.value: code.wording for code in Code}


def words(reason: Reason, wordings: Mapping[str, str] = WORDINGS) -> str:
    """Word a reason. A detail that is no code stands as it is.

    >>> words("robots_txt:status:503"), words("")
    ('robots.txt: HTTP 503', '')
    """
    head, _, detail = reason.partition(":")
    if (wording := wordings.get(head)) is None:
        return reason
    if "{}" in wording:
        return wording.format(words(detail, wordings))
    return f"{wording}: {words(detail, wordings)}" if detail else wording
