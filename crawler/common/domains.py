"""Registrable domains, by the Public Suffix List."""

import re
from functools import cache

from ada_url import idna_to_unicode
from publicsuffixlist import PublicSuffixList

_NAME = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})+")
_RESERVED = ".test", ".example", ".invalid"  # RFC 2606. They stand for real ones in tests and manuals.


def domain(host: str) -> str:
    """Return the registrable domain. An IP address or a bare suffix is its own domain.

    >>> domain("lib.x.ac.th"), domain("a.github.io"), domain("127.0.0.1")
    ('x.ac.th', 'a.github.io', '127.0.0.1')
    """
    if _is_ip_address(host):
        return host
    suffix = _suffixes().privatesuffix(_in_unicode(host))
    return ".".join(host.split(".")[-1 - suffix.count(".") :]) if suffix else host


def could_exist(host: str) -> bool:
    """Tell a host's name from a slip of the hand.

    >>> [could_exist(host) for host in ("office.go.th", "http", "www.office", "office.go.th,", "office.go")]
    [True, False, False, False, False]
    """
    if _is_ip_address(host):
        return True
    if not _NAME.fullmatch(host.removeprefix("www.")):
        return False
    return host.endswith(_RESERVED) or bool(_suffixes().publicsuffix(_in_unicode(host), accept_unknown=False))


def _is_ip_address(host: str) -> bool:
    return host.startswith("[") or host.rpartition(".")[2].isdigit()


def _in_unicode(host: str) -> str:
    return idna_to_unicode(host) if "xn--" in host else host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)  # Encoding its rules would triple the time to load.
