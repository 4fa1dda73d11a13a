"""One shape for every error, and what of an error the public may read."""

import logging
from pathlib import Path

from aiohttp import web

from api.asking.formats import error_json
from crawler.common.errors import YongyaiError

STATUSES = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_slow": 408,
    "expired": 410,
    "too_large": 413,
    "bad_range": 416,
    "internal": 500,
    "no_graph": 503,
    "busy": 503,
    "timeout": 504,
}
INERT = {"X-Content-Type-Options": "nosniff", "Cross-Origin-Resource-Policy": "same-origin"}
JSON = {"Content-Type": "application/json; charset=utf-8", **INERT}

log = logging.getLogger(__name__)


class HttpError(YongyaiError):
    """An error whose message anyone may read."""

    def __init__(self, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.code, self.headers = code, headers or {}

    def response(self) -> web.Response:
        body = error_json(self.code, str(self))
        return web.Response(status=STATUSES[self.code], body=body, headers=JSON | self.headers)


def internal(cause: BaseException | None) -> HttpError:
    if isinstance(cause, YongyaiError | OSError):
        log.error("Failed to answer: %s", cause)
    else:
        log.error("Failed to answer", exc_info=cause)
    return HttpError("internal", "the server failed; its log has the cause")


def public(error: YongyaiError, workspace: Path) -> HttpError:
    """`error` without local paths. A failure on the server's side is only logged."""
    if isinstance(error, HttpError):
        return error
    if error.code not in STATUSES:
        return internal(error)
    return HttpError(error.code, str(error).replace(str(workspace), "the workspace"))
