"""Registrable domains, by the Public Suffix List."""

from functools import cache

from ada_url import idna_to_unicode
from publicsuffixlist import PublicSuffixList


def domain(host: str) -> str:
    """Return the registrable domain. An IP address or a bare suffix is its own domain.

    >>> domain("lib.x.ac.th"), domain("a.github.io"), domain("127.0.0.1")
    ('x.ac.th', 'a.github.io', '127.0.0.1')
    """
    if host.startswith("[") or host.rpartition(".")[2].isdigit():
        return host
    suffix = _suffixes().privatesuffix(idna_to_unicode(host) if "xn--" in host else host)
    return ".".join(host.split(".")[-1 - suffix.count(".") :]) if suffix else host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)  # Encoding its rules would triple the time to load.
