"""A small web for the queries to be asked about."""

HOME = "https://www.a.test/"
NEWS = "https://www.a.test/%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7"
LONELY = "http://lonely.test/"
LONG = "http://b.test/" + "x" * 300
FANS = [f"http://fan.test/{n}" for n in range(45)]
AWKWARD_ANCHORS = ["=1+1", "@SUM(A1)", "[bold]x[/bold]", "\x1b[2Jก\u202e"]

PAGES = {
    HOME: f'<title>หน้าแรก</title><a href="/ข่าว">ข่าววันนี้</a><a href="{LONG}" rel=nofollow>ยาว</a>',
    NEWS: "<title>ข่าว</title><a href=/>หน้าแรก</a>",
    LONELY: "<p>No links.",
    **dict.fromkeys(FANS, f'<a href="{HOME}">มหาวิทยาลัย</a>'),
    "http://odd.test/": "".join(f'<a href="/{n}">{text}</a>' for n, text in enumerate(AWKWARD_ANCHORS)),
}


def webbase(pages):
    return "".join(
        f"==P=>>>>=i===<<<<=T===>=A===<=!Junghoo!==>\nURL: {url}\nDate: Sat Jan  2 07:20:13 2027\n"
        f"Position: 0\nDocId: {n}\n\nHTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n"
        f"Content-Length: {len(html.encode())}\r\n\r\n{html}\n"
        for n, (url, html) in enumerate(pages.items())
    ).encode()
