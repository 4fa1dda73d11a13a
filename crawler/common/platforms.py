"""Hosts that many owners share, where a seed stands for its own path and not for the host."""

import re

_PLATFORM = re.compile(
    r"""(?:(?:m|web|mobile|th-th)\.)?(
        (?:(?:sites|docs|drive|accounts|maps|play)\.)?google\.com
        | (?:facebook|fb|instagram|twitter|x|youtube|tiktok|linkedin|pinterest|threads|reddit|flickr)\.com
        | (?:github|gitlab|medium|blockdit|canva|padlet|anyflip|fliphtml5)\.com
        | (?:page\.)?line\.me | lin\.ee | linktr\.ee | t\.me | youtu\.be | forms\.gle
    )""",
    re.VERBOSE,
)
# Segments that say what kind of thing follows, as in /site/NAME. A dotted one is a Workspace domain.
_OWN_PATH = re.compile(
    r"""/[^/?]+\.php(?:\?[^&]*)? | /watch\?[^&]*
    | (?:/(?:site|view|pages|groups|people|p|channel|c|user|company|school|in|r|photos|\w+/d(?:/e)?
        |(?:a/)?[\w.-]+\.(?:th|com|org|net|edu)))? /[^/?]*""",
    re.VERBOSE,
)


def platform(host: str) -> str | None:
    found = _PLATFORM.fullmatch(host)
    return found[1] if found else None


def own_path(url: str) -> str:
    """Return the part of a platform's URL that names one owner.

    >>> own_path("https://sites.google.com/view/school/news"), own_path("https://facebook.com/School/?a=1")
    ('/view/school', '/school')
    """
    found = _OWN_PATH.match(url, url.index("/", 8))
    return found[0].lower() if found else "/"
