"""Registrable domains, by the Public Suffix List."""

from functools import cache

from publicsuffixlist import PublicSuffixList


def domain(host: str) -> str:
    """Return the registrable domain. An IP address or a bare suffix is its own domain.

    >>> domain("lib.x.ac.th"), domain("a.github.io"), domain("127.0.0.1")
    ('x.ac.th', 'a.github.io', '127.0.0.1')
    """
    if host.startswith("[") or host.rpartition(".")[2].isdigit():
        return host
    return _suffixes().privatesuffix(host) or host


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
