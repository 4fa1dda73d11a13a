import gzip
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.common.errors import FormatError
from crawler.storage import repository, webbase
from crawler.storage.capture import NO_DATE, Capture
from crawler.storage.webbase import SEPARATOR, Damage, Record

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html"
FORGERY = (
    b"\n" + SEPARATOR + b"\nURL: http://forged.test/\nDate: \nPosition: 0\nDocId: 0\n\nHTTP/1.1 200 OK\n\nx\n"
)


def write(path, bodies):
    offsets = []
    with path.open("wb") as file:
        for number, body in enumerate(bodies):
            offsets.append(file.tell())
            capture = Capture(f"http://a.test/{number}", 1798874413, 200, HEAD, body)
            file.write(webbase.pack(capture).member(file.tell(), number))
    return offsets


def test_the_written_form(tmp_path):
    _, offset = write(tmp_path / "a.gz", [b"", b"<p>"])
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()[offset:]) == (
        b"==P=>>>>=i===<<<<=T===>=A===<=!Junghoo!==>\nURL: http://a.test/1\nDate: Sat Jan  2 07:20:13 2027\n"
        b"Position: %d\nDocId: 1\n\n%s\r\nContent-Length: 3\r\n\r\n<p>\n" % (offset, HEAD)
    )


BODIES = st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"\xff\0", b"x" * 70_000, FORGERY])).map(b"".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(BODIES, max_size=5), st.sampled_from(["ours", "plain", "whole", "blocks"]))
def test_any_body_comes_back_from_any_packing(tmp_path_factory, bodies, packing):
    path = tmp_path_factory.getbasetemp() / "packing"
    write(path, bodies)
    text = gzip.decompress(path.read_bytes())
    blocks = b"".join(gzip.compress(text[at : at + 999], 1) for at in range(1, len(text), 999))
    others = {"plain": text, "whole": gzip.compress(text, 1), "blocks": gzip.compress(text[:1]) + blocks}
    path.write_bytes(others.get(packing) or path.read_bytes())
    assert [record.capture.body for record in webbase.read(path)] == bodies


@pytest.mark.parametrize(
    ("record", "date"),
    [
        ("{paper}\nURL: {url}\nDate: Jan 20, 2010\nPosition: 0\nDocId: 0\n\n{head}\n\n{body}\n", 1263945600),
        ("{ours} \nURL: {url} \nDate:  \nPosition: 0 \nDocId: 0 \n{head}\n\n{body}\n", NO_DATE),
        ("{ours}\nURL: {url}\nDate: Wed Jan 20 00:00:01 2010\n\n{body}\n", 1263945601),
        ("{ours}\nURL: {url}\nDate:\nLength: 13\n{body}\n", NO_DATE),
        ("{ours}\nURL: {url}\nDate: 2010-01-20\n\n{head}\nContent-Length: 3\n\n{body}\n", 1263945600),
        ("{ours}\nURL: {url}\nDate: soon\n\n{head}\nContent-Length: 9999\n\n{body}\n", NO_DATE),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_spellings_from_elsewhere(tmp_path, record, date, line_end):
    ours, head = SEPARATOR.decode(), "HTTP/1.0 200 OK\nContent-Type: text/html"
    text = record.format(
        ours=ours, paper=ours.replace("o!", "o"), url="http://a.test/", head=head, body="<a href=x>ok."
    )
    (tmp_path / "pages").write_bytes(text.replace("\n", line_end).encode() * 2)
    captures = [record.capture for record in webbase.read(tmp_path / "pages")]
    found = [(c.url, c.date, c.status, c.is_html, c.body.strip()) for c in captures]
    assert found == [("http://a.test/", date, 200, True, b"<a href=x>ok.")] * 2


def test_a_real_record(test_data):
    capture = next(webbase.read(test_data / "webbase-record.txt")).capture
    assert (capture.url, len(capture.body)) == ("http://www.state.gov/robots.txt", 159)


@pytest.mark.parametrize("victim", range(4))
@pytest.mark.parametrize("harm", ["flip", "start", "tear"])
def test_damage_costs_one_record_and_is_named(tmp_path, victim, harm):
    path, generator = tmp_path / "a.gz", random.Random(victim)
    bodies = [generator.randbytes(2000).hex().encode() for _ in range(4)]
    offsets = [*write(path, bodies), path.stat().st_size]
    data = bytearray(path.read_bytes())
    if harm == "tear":
        del data[offsets[victim] + 900 : offsets[victim + 1]]
    else:
        data[offsets[victim] + (900 if harm == "flip" else 0)] ^= 0xFF
    path.write_bytes(data)
    found = list(webbase.read(path))
    assert [r.capture.body for r in found if isinstance(r, Record)] == bodies[:victim] + bodies[victim + 1 :]
    assert [(d.path, d.offset) for d in found if isinstance(d, Damage)] == [(path, offsets[victim])]


@pytest.mark.parametrize("noise", [b"\xff" * 256, bytes(range(1, 256)) + b"x"], ids=["erased", "no NUL"])
def test_noise_at_the_start_does_not_pass_for_a_plain_file(tmp_path, noise):
    write(path := tmp_path / "a.gz", [random.Random(0).randbytes(500), b"kept"])
    path.write_bytes(noise + path.read_bytes()[256:])
    damage, record = webbase.read(path)
    assert (damage.offset, record.capture.body) == (0, b"kept")


def test_a_plain_file_may_keep_the_name_gz(tmp_path):
    write(path := tmp_path / "a.gz", [b"<p>", b"kept"])
    path.write_bytes(gzip.decompress(path.read_bytes()))
    assert [record.capture.body for record in webbase.read(path)] == [b"<p>", b"kept"]


def test_ranges_between_boundaries_hold_each_record_once(tmp_path):
    path = tmp_path / "a.gz"
    nested = webbase.pack(Capture("http://forged.test/", 0, 200, HEAD, b"")).member(0, 0)
    offsets = write(path, [random.Random(n).randbytes(n * 9000) + nested for n in range(12)])
    cuts = sorted({webbase.boundary(path, at) for at in range(0, offsets[-1], 50_000)})
    ranges = zip(cuts, [*cuts[1:], None], strict=True)
    assert [record.offset for start, end in ranges for record in webbase.read(path, start, end)] == offsets


@pytest.mark.parametrize("site", ["a.test", "a.test:81", "[::1]", "..", "a+b.test", "x" * 250 + ".test"])
def test_any_site_has_a_file_inside_the_repository(tmp_path, site):
    path = repository.site_path(tmp_path, site)
    path.parent.mkdir(parents=True)
    path.touch()
    assert [repository.site_of(tmp_path, found) for found in repository.site_files(tmp_path)] == [site]


def test_a_newer_repository_is_refused(tmp_path):
    (tmp_path / "repository.format").write_text("99\n")
    with pytest.raises(FormatError, match="upgrade"):
        repository.site_files(tmp_path)
