from typing import Annotated

import pytest
from msgspec import Meta, Struct

from api.values import convert
from crawler.common.errors import UsageError


class Question(Struct):
    q: Annotated[str, Meta(max_length=300)] = ""
    urls: Annotated[list[str], Meta(max_length=2)] | None = None
    delay: float = 1


@pytest.mark.parametrize(
    ("values", "message"),
    [({"q": "x" * 301}, "`q` .* at most 300 characters$"), ({"urls": [*"abc"]}, "at most 2 values$")],
)
def test_a_limit_on_length_is_told_in_words(values, message):
    with pytest.raises(UsageError, match=message):
        convert(values, Question)


def test_a_fraction_may_lack_its_zero():
    assert convert({"delay": ".2", "q": ".2"}, Question) == Question(q=".2", delay=0.2)
