import os
import signal

import pytest

from crawler.common import workers
from crawler.common.errors import YongyaiError
from crawler.common.workers import OverLimitError, Workers
from crawler.parse.page import MAX_TEXT_LENGTH, parse
from crawler.storage.capture import Capture
from tests.support.sites import MEMORY_BOMB

HOST = "http://a.test"


def capture(html, *headers, url=f"{HOST}/d/p.html", status=200, content_type="text/html"):
    head = "\r\n".join([f"HTTP/1.1 {status} OK", f"Content-Type: {content_type}", *headers])
    return Capture(url, 0, status, head.encode("latin-1"), html if isinstance(html, bytes) else html.encode())


@pytest.mark.parametrize(
    ("charset", "body"),
    [
        ("; charset=windows-874", b"<title>\x93\xe4\xb7\xc2\x94</title>"),
        ("; charset=tis-620", b"<title>\x93\xe4\xb7\xc2\x94</title>"),
        ("", b"<meta charset=windows-874><title>\x93\xe4\xb7\xc2\x94</title>"),
        ("; charset=tis-620", "\ufeff<title>“ไทย”</title>".encode()),
    ],
)
def test_thai_encodings(charset, body):
    assert parse(capture(body, content_type=f"text/html{charset}")).title == "“ไทย”"


def test_undeclared_thai_after_a_long_script():
    html = f"<script>{'var a;' * 4000}</script><a href=/>ข่าวประชาสัมพันธ์ของมหาวิทยาลัย</a>"
    assert parse(capture(html.encode("cp874"))).links == {f"{HOST}/": "ข่าวประชาสัมพันธ์ของมหาวิทยาลัย"}


def test_a_query_keeps_the_encoding_of_its_page():
    html = '<a href="/ข่าว?q=ข่าว">'.encode("cp874")
    links = parse(capture(html, content_type="text/html; charset=windows-874")).links
    assert list(links) == [f"{HOST}/%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7?q=%A2%E8%D2%C7"]


@pytest.mark.parametrize(
    ("html", "links"),
    [
        ('<base href="/f/"><base href="/g/"><a href=x>a</a>', {"/f/x": "a"}),
        ('<a href=" \n/n\tews ">a</a><a href="sub\\p.html">b</a>', {"/news": "a", "/d/sub/p.html": "b"}),
        ("<meta http-equiv=Refresh content=\"0; URL='/home'\">", {"/home": ""}),
        ("<meta http-equiv=refresh content=30>", {}),
        ("<frameset><frame src=top.html></frameset>", {"/d/top.html": ""}),
        ("<iframe src=/f></iframe><map><area href=/m alt=map></map>", {"/f": "", "/m": "map"}),
        ("<a href=/a></a><a href=/a#x> ข่า<b>ว</b>\n ใหม่ </a><a href=/a>later</a>", {"/a": "ข่าว ใหม่"}),
        ("<a href=/a><img alt=''><img alt=logo><script>x()</script></a>", {"/a": "logo"}),
        ("<a href='mailto:a@a.test'>a</a><a href='javascript:x()'>b</a><a name=c>c</a>", {}),
    ],
)
def test_links(html, links):
    page = parse(capture(html))
    assert page.links == {HOST + path: anchor for path, anchor in links.items()}
    assert page.bad_links == 0


def test_a_bad_link_is_counted_and_the_rest_kept():
    page = parse(capture('<a href="http://[url]/x"><a href=/ok>'))
    assert (list(page.links), page.bad_links) == ([f"{HOST}/ok"], 1)


def test_pages_of_one_directory_do_not_share_their_own_links():
    for name in "pq":
        url = f"{HOST}/d/{name}"
        assert list(parse(capture('<a href="?x=1"></a><a href=" #top"></a>', url=url)).links) == [
            f"{url}?x=1",
            url,
        ]


def test_a_link_is_nofollow_only_if_all_its_copies_are():
    page = parse(capture("<a href=/a rel='NoFollow ugc'></a><a href=/b rel=nofollow></a><a href=/b></a>"))
    assert (page.nofollow, page.follow) == ({f"{HOST}/a"}, True)


@pytest.mark.parametrize(
    ("meta", "header", "follow"),
    [
        ("<meta name=ROBOTS content='noindex, NOFOLLOW'>", "", False),
        ("<meta name=robots content=none>", "", False),
        ("<meta name=otherbot content=nofollow>", "", True),
        ("", "noindex, nofollow", False),
        ("", "yongyai: nofollow", False),
        ("", "otherbot: nofollow", True),
        ("", "max-image-preview: none", True),
    ],
)
def test_a_page_may_ask_not_to_be_followed(meta, header, follow):
    page = parse(capture(f"{meta}<a href=/a>", f"X-Robots-Tag: {header}"))
    assert (page.follow, not page.nofollow) == (follow, follow)


def test_a_long_anchor_is_cut_and_counted():
    page = parse(capture(f"<a href=/a>{'ก' * 5000}</a>"))
    assert (page.links[f"{HOST}/a"], page.cut_texts) == ("ก" * MAX_TEXT_LENGTH, 1)


@pytest.mark.parametrize(
    ("html", "share"),
    [
        ("<html lang=en><script>var many, english, words</script>ข่าว", 1),
        ("&#3585;&#xE02; ab", 0.5),
        ("<html lang=th><!-- ไทย -->Tiếng Việt", 0),
    ],
)
def test_thai_is_judged_by_the_text(html, share):
    assert parse(capture(html)).thai_share == share


def test_only_good_html_and_redirects_have_links():
    assert not parse(capture("<a href=/a>", status=404)).links
    assert not parse(capture("<a href=/a>", content_type="text/plain")).links
    assert list(parse(capture("<a href=/a>", "Location: /\xa2\xe8", status=302)).links) == [f"{HOST}/%A2%E8"]


def titles(pages):
    workers.STEP_CPU_S = 0.5
    found = []
    for html in pages:
        try:
            found.append(parse(capture(html)).title)
        except OverLimitError:
            found.append(None)
    return found


@pytest.mark.fresh_workers
def test_pages_that_defeat_the_parser_cost_only_themselves():
    with Workers(1) as pool:
        pages = ["<title>a</title>", "<div>" * 200_000, MEMORY_BOMB, "<title>b</title>"]
        assert pool.submit(titles, pages).result() == ["a", None, None, "b"]


@pytest.mark.fresh_workers
def test_a_killed_worker_is_replaced_but_not_for_ever():
    with Workers(1) as pool:
        first = pool.submit(os.getpid).result()
        os.kill(first, signal.SIGKILL)
        assert pool.submit(os.getpid).result() != first
        with pytest.raises(YongyaiError, match="status 3"):
            pool.submit(os._exit, 3).result()
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()
