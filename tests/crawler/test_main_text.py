"""What is left of a page without its menus and footers."""

import time

import pytest

from crawler.parse import main_text
from crawler.parse.document import read_document
from crawler.storage.capture import Capture
from tests.support.menus import LAYOUTS, behind_a_menu

TITLE, TEXT = "กรดและเบส", "กรดทำปฏิกิริยากับเบสได้เกลือและน้ำ ซึ่งเรียกว่าการสะเทิน และใช้หาความเข้มข้นของสารละลาย"
ARTICLE = f"<h1>{TITLE}</h1><p>{TEXT}</p>"
ITEMS = ["หน้าแรก", "เกี่ยวกับเรา", "ติดต่อ"]
LINKS = [f'<a href="/{number}">{item}</a>' for number, item in enumerate(ITEMS)]
MENU = f"<ul><li>{'<li>'.join(LINKS)}</ul>"


def lines(html):
    return main_text.read(Capture("http://a.test/", 0, 200, b"", html.encode())).splitlines()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_long_menu_and_a_footer_go(layout):
    first_label = [] if layout == "nav" else ["เกี่ยวกับหน่วยงาน"]  # Unmarked, it could be the page's title.
    assert lines(behind_a_menu(ARTICLE, layout)) == [*first_label, TITLE, TEXT]


@pytest.mark.parametrize(
    "surrounding",
    [
        "<header>กรมตัวอย่าง</header>",
        "<aside>ข่าวล่าสุด</aside>",
        "<footer>โทร 1234</footer>",
        '<div role="navigation">เมนู</div>',
        '<div class="col leftMenu">เมนู</div>',
        '<div id="pdpa-bar">เว็บไซต์นี้ใช้คุกกี้</div>',
        "<select><option>ไทย<option>English</select>",
        " | ".join(LINKS),
        "<br>".join(LINKS),
        f"{MENU}<b>บริการ</b>{MENU}",
    ],
)
def test_surroundings_go_from_either_side(surrounding):
    assert lines(surrounding + ARTICLE) == lines(ARTICLE + surrounding) == [TITLE, TEXT]


@pytest.mark.parametrize(
    "notice", ["© กรมตัวอย่าง", "สงวนลิขสิทธิ์ 2549", "Site copyright 2006 A", "Copyright A", "A | Powered by B"]
)
def test_a_closing_notice_goes(notice):
    assert lines(f"{ARTICLE}<center>{notice}</center>") == [TITLE, TEXT]


@pytest.mark.parametrize("last", ["The train is powered by steam.", "The song is out of copyright."])
def test_a_last_paragraph_is_no_notice(last):
    assert lines(f"{ARTICLE}<p>{last}") == [TITLE, TEXT, last]


@pytest.mark.parametrize("name", ["has-sidebar", "sidebar-left", "menu-open", "above-footer", "canvas"])
def test_a_wrapper_with_a_misleading_name_keeps_its_text(name):
    assert lines(f'<p>กรม</p><div class="{name}">{MENU}{ARTICLE}</div>')[-2:] == [TITLE, TEXT]


@pytest.mark.parametrize("tag", ["nav", "header", "div class=menu", "div id=header", "a href=/", "font"])
def test_an_element_left_open_keeps_the_text_after_it(tag):
    assert lines(f"<p>กรม</p><{tag}>{MENU}{ARTICLE}")[-2:] == [TITLE, TEXT]


def test_a_long_footer_does_not_pass_for_the_text_of_a_short_page():
    assert lines(f"<p>{TITLE}</p><footer>{TEXT}</footer>") == [TITLE]


def test_a_title_between_two_menus_stays():
    assert lines(f"{MENU}<h1>{TITLE}</h1>{MENU}<p>{TEXT}") == [TITLE, TEXT]


def test_a_section_whose_id_is_its_heading_stays():
    section = '<div id="s-pagination"><h2>Pagination</h2><p>Ten to a page.</div>'
    assert lines(ARTICLE + section) == [TITLE, TEXT, "Pagination", "Ten to a page."]


def test_the_main_element_keeps_its_header_and_its_lists_of_links():
    assert lines(f"<p>กรม</p><main><header>{ARTICLE}</header>{MENU}</main>") == [TITLE, TEXT, *ITEMS]


def test_a_main_element_without_the_text_is_not_believed():
    assert lines(f"<main>ค้นหา</main>{ARTICLE}")[-2:] == [TITLE, TEXT]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (MENU, ITEMS),
        (f"<h1>{TITLE}</h1>{MENU}", [TITLE, *ITEMS]),
        (f"<nav>{MENU}</nav>", ITEMS),
        (f"<footer>{TEXT}</footer>", [TEXT]),
        ("<p>© กรม", ["© กรม"]),
        (f"<frameset><frame src=a><noframes>{TEXT}</noframes></frameset>", [TEXT]),
        ("<script>x</script><!-- y --><img src=z>", []),
        ("", []),
    ],
)
def test_only_a_page_that_shows_no_text_comes_out_empty(html, expected):
    assert lines(html) == expected


def test_reading_stops_at_enough_prose_however_wordy_the_surroundings():
    html = f"<nav>{TEXT * 5}</nav>{MENU * 20}{f'<p>{TEXT}' * 9}"
    document = read_document(Capture("http://a.test/", 0, 200, b"", html.encode()))
    assert main_text.of(document, enough_letters=2 * len(TEXT)).splitlines() == [TEXT, TEXT]


def test_inline_tags_add_no_spaces_and_others_part_the_text():
    html = '<p>สาร<b>ละ</b><font>ลาย</font><!-- -->ของ<a href="/">กรด</a>เข้ม<wbr>ข้น<br>H<sub>2</sub>O'
    assert lines(html) == ["สารละลายของกรดเข้มข้น", "H2O"]


@pytest.mark.parametrize("opening", ["<span>ก", '<table><td class="menu">ก'])
def test_deep_nesting_takes_linear_time(opening):
    def seconds(depth):
        start = time.process_time()
        assert lines(opening * depth)
        return time.process_time() - start

    # Sixteen times the depth takes 16 times as long if linear, and 256 if quadratic. Halfway is 64.
    assert seconds(8000) < 64 * seconds(500)


@pytest.mark.parametrize(
    "content",
    [
        '<table><tr class="header"><th>{}</table>',
        '<div class="food-menu"><p>{}</div>',
        '<ul><li><a href="/1">{0}</a><li><a href="/2">{0}</a><li><a href="/3">{0}</a></ul>',
    ],
)
def test_content_that_only_looks_like_a_menu_stays(content):
    assert f"{TEXT}!" in lines(MENU + ARTICLE * 3 + content.format(f"{TEXT}!"))


def test_a_page_whose_only_text_is_in_a_box_has_that():
    assert lines(f"<textarea>{TEXT}</textarea>") == [TEXT]
