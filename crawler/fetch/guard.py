"""The private-address guard: a link must not steer the crawler into the network it runs in."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

_EMBEDS_IPV4 = ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"), ip_network("::/96")


class PrivateAddressError(OSError):
    pass


def is_private(host: str) -> bool:
    """Judge an IP address, or a name as far as can be done without resolving it.

    >>> [is_private(host) for host in ("10.0.0.1", "[::ffff:7f00:1]", "a.localhost", "1.1.1.1", "a.test")]
    [True, True, True, False, False]
    """
    if not (":" in host or host[-1:].isdigit()):
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    try:
        ip = ip_address(host.strip("[]"))
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return True
        embeds = any(ip in network for network in _EMBEDS_IPV4)
        ip = IPv4Address(int(ip) & 0xFFFFFFFF) if embeds else ip.sixtofour or ip
    return not ip.is_global or ip.is_multicast


def public_socket(target: tuple[Any, ...]) -> socket.socket:
    """Make the socket for a connection. This sees the final address, whatever DNS said before."""
    family, kind, protocol, _, (ip, *_) = target
    if is_private(ip):
        raise PrivateAddressError
    return socket.socket(family, kind, protocol)
