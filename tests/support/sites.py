"""Handlers that put whole sites on the scripted web."""

import mimetypes
from urllib.parse import unquote

from tests.support.web import Response

# The parser reopens every <b> in every <p>, so this small page makes millions of elements.
MEMORY_BOMB = "<p>" + "".join(f"<b a={n}>" for n in range(1500)) + "<p>x" * 3000


def static_sites(folder):
    """Serve `folder/HOST/path` as GitHub Pages would, in the files' own bytes and with no charset.

    Use it as `web.route("*", static_sites(folder))`.
    """

    def handler(request):
        name = request.host + unquote(request.path)
        for candidate in (name, f"{name}.html", f"{name}/index.html"):
            file = folder / candidate
            if not _is_file_within(file, folder):
                continue
            if candidate == f"{name}/index.html" and not name.endswith("/"):
                return Response(status=301, headers={"Location": f"{request.path}/"})
            content_type = mimetypes.guess_type(file)[0] or "application/octet-stream"
            return Response(file.read_bytes(), headers={"Content-Type": content_type})
        return Response(status=404)

    return handler


def _is_file_within(file, folder):
    try:
        return file.is_file() and file.resolve().is_relative_to(folder.resolve())
    except OSError:  # real pages link to names too long for a file
        return False
