"""Who may ask: the names by which the server is reached, the pages that may call it, and the token."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from aiohttp import hdrs, web
from yarl import URL

from api.http.errors import HttpError
from api.settings import ServeSettings
from crawler.common.errors import UsageError
from graphbuild.snapshot.manifest import MANIFEST

TOKEN_FILE = "token"
PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, Range",
    "Access-Control-Max-Age": "3600",
}

# These hosts need no DNS look-up, so a DNS rebinding attack cannot use them.
_FIXED_HOST = re.compile(r"(\d+\.\d+\.\d+\.\d+|\[[\da-f:.]+\]|localhost)?(:\d*)?", re.IGNORECASE)


class Access:
    def __init__(self, settings: ServeSettings) -> None:
        self._names = {settings.host.lower()}
        self._origins = {
            text if text == "*" else str(_web_url(text, "--allow-origin").origin())
            for text in settings.allow_origin
        }
        self.root = ""  # The public path under which all routes lie.
        self.public_origin: str | None = None
        if settings.public_url is not None:
            url = _web_url(settings.public_url, "--public-url")
            self._names.add(str(url.raw_host))
            self.public_origin = str(url.origin())
            self._origins.add(self.public_origin)
            self.root = url.raw_path.rstrip("/")

    def admit(self, request: web.BaseRequest) -> str | None:
        """Refuse a strange host or origin. Return the origin of the calling page, if there is one."""
        host, origin = request.headers.get(hdrs.HOST, ""), request.headers.get(hdrs.ORIGIN)
        if not _FIXED_HOST.fullmatch(host) and host.partition(":")[0].lower() not in self._names:
            advice = "use its IP address, or ask its owner to name it with --public-url"
            raise HttpError("forbidden", f"this server is not {host[:100]!r}; {advice}")
        if origin is None or origin in self._origins or origin == f"http://{host}":
            return origin
        if "*" in self._origins:
            return "*"
        raise HttpError(
            "forbidden", f"pages from {origin[:100]!r} may not ask; the server's owner can --allow-origin"
        )


def _web_url(text: str, flag: str) -> URL:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host and not (url.query or url.fragment or url.user):
            return url
    raise UsageError(f"{flag} cannot be {text[:100]!r}; write it like https://graph.example.ac.th")


def token(workspace: Path) -> str:
    """The workspace's token, made if there is none. Only its owner can read the file."""
    if (workspace / MANIFEST).exists():  # A snapshot's own folder has no crawl, and may be shared.
        return ""
    workspace.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(workspace / TOKEN_FILE, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        os.fchmod(file.fileno(), 0o600)
        if not (secret := file.read().strip()):
            print(secret := secrets.token_urlsafe(32), file=file)
    return secret


def secret_of(workspace: Path) -> bytes:
    """Its token, or nothing if it has none and can get none."""
    secret = b""
    with suppress(OSError):
        secret = (workspace / TOKEN_FILE).read_bytes().strip()
    with suppress(OSError):
        secret = secret or token(workspace).encode()
    return secret


def authorize(request: web.BaseRequest, workspace: Path) -> None:
    scheme, _, given = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    secret = secret_of(workspace)
    matches = secret and hmac.compare_digest(given.strip().encode(errors="replace"), secret)
    if not (matches and scheme.lower() == "bearer"):
        raise HttpError(
            "unauthorized",
            f"send `Authorization: Bearer TOKEN`, with the text of the workspace's file `{TOKEN_FILE}`",
            {"WWW-Authenticate": "Bearer"},
        )
