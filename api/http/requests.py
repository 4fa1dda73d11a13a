"""The values in an HTTP request: its query string, and a POST's JSON or form."""

import asyncio
from collections.abc import Iterable

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from msgspec.inspect import ListType
from yarl import URL

from api.http.errors import HttpError
from api.values import fields
from crawler.common.errors import UsageError

# Room for a full batch of long Thai URLs, which take nine bytes a letter when escaped.
MAX_BODY_BYTES = 4 << 20
MAX_BODY_S = 30


async def request_values(request: web.BaseRequest, parameters: type[msgspec.Struct]) -> dict[str, object]:
    values = _from_pairs(request.query.items(), parameters)
    if request.method == "POST":
        try:
            if request.headers.get("Expect", "").lower() == "100-continue":
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            async with asyncio.timeout(MAX_BODY_S):
                values |= await _from_body(request.clone(client_max_size=MAX_BODY_BYTES), parameters)
        except TimeoutError:
            raise HttpError("too_slow", f"the body took over {MAX_BODY_S} s; send smaller batches") from None
        except web.HTTPRequestEntityTooLarge:
            raise HttpError(
                "too_large", f"the body is over {MAX_BODY_BYTES >> 20} MiB; send smaller batches"
            ) from None
        except (
            ValueError,
            LookupError,
            RecursionError,
            HttpProcessingError,
            web.RequestPayloadError,
        ) as error:
            reason = str(error)[:200]
            raise UsageError(
                f"cannot read the body ({reason}); send a JSON object or a form, in UTF-8"
            ) from None
        except ConnectionError:
            raise UsageError("the body was cut short; send it again") from None
    return values


async def _from_body(request: web.BaseRequest, parameters: type[msgspec.Struct]) -> dict[str, object]:
    if request.content_type == "multipart/form-data":
        return _from_pairs((await request.post()).items(), parameters)
    text = (await request.read()).decode("utf-8-sig").strip()
    # `curl -d '{...}'` labels its JSON as a form, so look at the text too.
    if text.startswith(("{", "[")) or (text and request.content_type == "application/json"):
        document = msgspec.json.decode(text, type=dict[str, object])
        return {name: value for name, value in document.items() if value is not None}
    return _from_pairs(URL.build(query_string=text, encoded=True).query.items(), parameters)


def _from_pairs(pairs: Iterable[tuple[str, object]], parameters: type[msgspec.Struct]) -> dict[str, object]:
    """A list is given by repeating its name. A blank, as forms send for an unfilled box, is no value."""
    known = fields(parameters)
    values: dict[str, object] = {}
    lists: dict[str, list[object]] = {}
    for name, value in pairs:
        if name in known and isinstance(known[name].type, ListType):
            lists.setdefault(name, []).append(value)
        elif name in values:
            raise UsageError(f"`{name}` is given twice; give it once")
        elif value != "" or name not in known:
            values[name] = value
    values.update(lists)
    return values
