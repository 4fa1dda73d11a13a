"""Who may steer the crawl from a browser.

The workspace's token never reaches the browser. The key in the link that `serve` prints, the cookie that it
is exchanged for, and the proof in each form are all derived from it, so deleting the token revokes all.
"""

import hmac
import time
from collections.abc import Callable

from aiohttp import hdrs, web

KEY_LIFE_S = 3600  # The link may end up in a log of the terminal.
FORM_FIELD = "proof"

_COOKIE_LIFE_S = 30 * 24 * 3600


def sign_in_key(secret: bytes, expires: int | None = None) -> str:
    expires = int(time.time()) + KEY_LIFE_S if expires is None else expires
    return f"{expires}.{_derived(secret, f'sign in until {expires}')}"


class Owner:
    def __init__(self, secret: Callable[[], bytes], root: str, public_origin: str | None) -> None:
        """`secret` gives the token, or nothing if the workspace can have none."""
        self._secret, self._path, self._public_origin = secret, root or "/", public_origin

    def exists(self) -> bool:
        return bool(self._secret())

    def proof_for(self, request: web.BaseRequest) -> str:
        """What the forms of a signed-in owner carry. It is empty for anyone else."""
        if not (request.cookies and (secret := self._secret())):
            return ""
        is_owner = _same(request.cookies.get(_cookie_name(secret), ""), _derived(secret, "cookie"))
        return _derived(secret, "form") if is_owner else ""

    def has_proof(self, request: web.BaseRequest, given: object) -> bool:
        return isinstance(given, str) and bool(proof := self.proof_for(request)) and _same(given, proof)

    def is_from_own_page(self, request: web.BaseRequest) -> bool:
        """An origin that may read the API may still not send forms."""
        own = f"http://{request.headers.get(hdrs.HOST)}", self._public_origin, None
        return request.headers.get(hdrs.ORIGIN) in own

    def sign_in(self, request: web.BaseRequest, given: str, response: web.Response) -> bool:
        """`given` is the token, the link's key, or the whole link."""
        key, secret = given.rpartition("#")[2].strip(), self._secret()
        expires = key.partition(".")[0][:12]
        is_fresh = expires.isascii() and expires.isdigit() and int(expires) > time.time()
        if not (secret and _same(key, sign_in_key(secret, int(expires)) if is_fresh else secret.decode())):
            return False
        response.set_cookie(
            _cookie_name(secret),
            _derived(secret, "cookie"),
            max_age=_COOKIE_LIFE_S,
            path=self._path,
            secure=request.headers.get(hdrs.ORIGIN, "").startswith("https:") or None,
            httponly=True,
            samesite="Lax",
        )
        return True

    def sign_out(self, response: web.Response) -> None:
        response.del_cookie(_cookie_name(self._secret()), path=self._path)


def _cookie_name(secret: bytes) -> str:
    """Browsers give one host's cookies to all its ports, so each workspace needs a name of its own."""
    return f"yongyai-{_derived(secret, 'name')[:8]}"


def _derived(secret: bytes, purpose: str) -> str:
    return hmac.new(secret, purpose.encode(), "sha256").hexdigest()[:40]


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
