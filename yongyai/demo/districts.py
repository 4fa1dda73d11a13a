"""Small sites around the sample web, so that there is a study to make: a map, a change, and some spam."""

from collections.abc import Iterator
from random import Random

from crawler.seeds.lists import Listed
from yongyai.demo.sites import Content, SamplePage, link_list, page_of

KIND = "ประเภท"  # The tags of the table of entities.
DISTRICT = "อำเภอ"
UNCRAWLED = "www.village-market.test", "www.farmers-forum.test"  # Left for the owner to add.

_DISTRICTS = {
    "doi-mok": "ดอยหมอก",
    "tha-bua": "ท่าบัว",
    "na-rung": "นารุ้ง",
    "khao-dao": "เขาดาว",
    "hat-fah": "หาดฟ้า",
}
_BODIES = {
    "town": ("เทศบาล{}", "ราชการ"),
    "school": ("โรงเรียน{}วิทยา", "การศึกษา"),
    "college": ("วิทยาลัยเทคนิค{}", "การศึกษา"),
    "hospital": ("โรงพยาบาล{}", "สาธารณสุข"),
    "radio": ("วิทยุชุมชน{}", "สื่อ"),
    "club": ("ชมรมคนรัก{}", "ชุมชน"),
}
_MOVED_AWAY = "hospital", "hat-fah"  # A seed that fails.
_BROKEN_INTO = "school", "tha-bua"  # By the second visit, it links to a casino.
_CASINO, _BOOSTERS = "http://lucky-casino.test/", [f"http://best-slots-{n}.test/" for n in range(1, 7)]


def listed(content: Content) -> list[Listed]:
    """The study's table of sites."""
    rows = [Listed(site.home, site.name, {KIND: site.kind, DISTRICT: ""}) for site in content.sites]
    for district, place in _DISTRICTS.items():
        for body, (name, kind) in _BODIES.items():
            rows.append(Listed(_home(body, district), name.format(place), {KIND: kind, DISTRICT: place}))
    return rows


def pages(content: Content, *, is_later: bool) -> Iterator[SamplePage]:
    rows = listed(content)
    for row in rows[len(content.sites) :]:
        if row.url != _home(*_MOVED_AWAY):
            yield from _site(row, rows, is_later)
    for host in UNCRAWLED:
        yield page_of(f"http://{host}/", host, link_list("เพื่อนบ้าน", [(rows[-1].url, rows[-1].name)]))
    yield page_of(_CASINO, "คาสิโนโชคดี", link_list("พันธมิตร", [(url, "สล็อต") for url in _BOOSTERS]))
    for url in _BOOSTERS:
        yield page_of(url, "สล็อตยอดนิยม", f'<p>{url} แนะนำ <a href="{_CASINO}">สล็อตแตกง่าย</a> ทุกวัน</p>')


def _home(body: str, district: str) -> str:
    return f"http://www.{district}-{body}.test/"


def _site(row: Listed, rows: list[Listed], is_later: bool) -> Iterator[SamplePage]:
    """It links to its neighbours, and to large sites of its kind. Its news may change between the visits."""
    random, place = Random(row.url), row.tags[DISTRICT]
    town, *neighbours = [each for each in rows if each.tags[DISTRICT] == place]
    large = [
        each for each in rows if not each.tags[DISTRICT] and each.tags[KIND] in (row.tags[KIND], "ราชการ")
    ]
    friends = [town, *random.sample(neighbours, 2), random.choice(large)]
    mentions = (
        f'<p>{row.name}ทำงานร่วมกับ<a href="{each.url}">{each.name}</a> มาหลายปี</p>'
        for each in friends
        if each != row
    )
    news = "news/2" if is_later and random.random() < 0.3 else "news/1"
    body = "".join(mentions) + f'<p>อ่าน<a href="/{news}">ข่าวล่าสุด</a>ของเรา</p>'
    if row is town:
        body += f'<p>ซื้อขายผลผลิตได้ที่<a href="http://{random.choice(UNCRAWLED)}/">เว็บของชาวบ้าน</a></p>'
    if is_later and row.url == _home(*_BROKEN_INTO):
        body += f'<p>สมัครวันนี้ <a href="{_CASINO}">สล็อตแตกง่าย</a></p>'
    yield page_of(row.url, row.name, body)
    guest = random.choice([each for each in neighbours + large if each != row])
    story = f'<p>{row.name}จัดงานประจำปีของอำเภอ{place} โดยมี<a href="{guest.url}">{guest.name}</a>มาร่วมงาน</p>'
    yield page_of(row.url + news, f"งานประจำปี ครั้งที่ {news[-1]} | {row.name}", story)
