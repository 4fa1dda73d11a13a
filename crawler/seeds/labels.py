"""Which column of a seed table names its rows."""

import re
from collections.abc import Sequence

NAME_HEADING = re.compile(r"(?:\w+[ _])?name|ชื่อ\S*", re.IGNORECASE)  # No site is called so.

_NAMES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"^(?:name|ชื่อ)$",
        r"name|ชื่อ",
        r"^(?:title|label)$|entity|institut|organi[sz]|universit|college|school|agency|company"
        r"|หน่วยงาน|สถาบัน|มหาวิทยาลัย|โรงเรียน|สถานศึกษา|องค์กร",
    )
)
_OF_SOMETHING_ELSE = re.compile(
    r"type|kind|code|\bid\b|_id|category|size|rank|user|contact|person|country|province|region|city|district"
    r"|ประเภท|รหัส|ขนาด|สังกัด|ที่ตั้ง|ที่อยู่|ผู้|จังหวัด|อำเภอ|ตำบล|ภาค|ย่อ",
    re.IGNORECASE,
)


def name_column(headings: Sequence[str]) -> str | None:
    """
    >>> name_column(["ลำดับ", "ประเภทสถาบัน", "ชื่อจังหวัด", "สถาบัน"]), name_column(["type"])
    ('สถาบัน', None)
    """
    own = [heading for heading in headings if not _OF_SOMETHING_ELSE.search(heading)]
    return next((heading for pattern in _NAMES for heading in own if pattern.search(heading)), None)
