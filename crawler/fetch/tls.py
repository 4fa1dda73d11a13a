"""The ways in which we offer TLS, from a browser's own down to what an old or broken server can take."""

import platform
import ssl
from functools import cache
from typing import NamedTuple

import truststore


class Offer(NamedTuple):
    verified: bool = True  # Without this, old protocols and ciphers are offered too.
    small: bool = False  # OpenSSL 3.5 adds a post-quantum key, and some firewalls drop so large a hello.

    def after_failure(self, *, answered: bool, may_skip_verification: bool) -> "Offer | None":
        if not (answered or self.small):
            return self._replace(small=True)
        # A public page without verification is no worse than one over http.
        return self._replace(verified=False) if self.verified and may_skip_verification else None


@cache
def context(offer: Offer) -> ssl.SSLContext:
    made: ssl.SSLContext
    if not offer.verified:
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        made.check_hostname = False
        made.verify_mode = ssl.CERT_NONE
        made.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        made.options |= getattr(ssl, "OP_LEGACY_SERVER_CONNECT", 0x4)  # Named only from Python 3.12.
        made.set_ciphers("ALL:@SECLEVEL=0")
    elif platform.system() == "Darwin":  # Python from python.org trusts no certificate there.
        made = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        made = ssl.create_default_context()
    if offer.small:
        made.set_ecdh_curve("prime256v1")
    made.set_alpn_protocols(["http/1.1"])
    return made
