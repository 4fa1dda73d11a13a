import re
import tomllib
from pathlib import Path

import msgspec
import pytest

from api.settings import SECTIONS, ServeSettings, Settings, flag
from crawler.common.errors import UsageError
from crawler.settings import CrawlSettings

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()


def settings(text=None, encoding="utf-8", **flags):
    if text is not None:
        Path("yongyai.toml").write_bytes(text.encode(encoding))
    return Settings(flags, Path("data"))


def test_a_flag_beats_the_file_which_beats_the_default():
    text = "[crawl]\ndelay = 3\nmax_pages = 7\nallow_private = true"
    chosen = settings(text, delay="0.5", allow_private=False).get(CrawlSettings)
    assert chosen == CrawlSettings(delay=0.5, max_pages=7)


def test_the_named_file_beats_the_workspaces_which_beats_this_folders():
    assert settings("[serve]\nport = 1").get(ServeSettings).port == 1
    Path("data/yongyai.toml").write_text("[serve]\nport = 2")
    assert settings().get(ServeSettings).port == 2
    Path("mine.toml").write_text("[serve]\nport = 3")
    assert settings(config=Path("mine.toml")).get(ServeSettings).port == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp874"])
def test_a_file_is_read_as_people_save_it(encoding):
    text = '# ตั้งค่า\r\n\r\n[Crawl]\r\nMax-Pages = "7"\r\n'
    assert settings(text, encoding).get(CrawlSettings) == CrawlSettings(max_pages=7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[crawl]\ndealy = 2", "did you mean `delay`"),
        ("[crawler]\ndelay = 2", "did you mean `crawl`"),
        ("delay = 2", "belongs under [crawl]"),
        ("[crawl]\nport = 2", "belongs under [serve]"),
        ("[crawl]\ndelay = -1", "[crawl] delay cannot be -1: expected a number, at least 0"),
        ("[crawl]\ndelay = nan", "expected a number"),
        ('[crawl]\nscope = "world"', "choose from"),
        ("[crawl]\nscope = all", "line 2"),
        ('[serve]\nseeds = "a.txt"', "expected a list"),
        ("[serve]\nhost = 3", "expected text"),
        ('[serve]\nhost = ""', "may not be empty"),
        pytest.param("[crawl]\ndelay = " + "[" * 2000, "write settings as", id="deep nesting"),
        pytest.param("[crawl]\ndelay = " + "1" * 5000, "write settings as", id="huge number"),
        ("[crawl]\nmax_pages = 1\nmax-pages = 2", "twice"),
        ("[crawl]\ndelay = 2\n[Crawl]\ntimeout = 2", "twice"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(text, message):
    with pytest.raises(UsageError, match=r"^yongyai\.toml: .*" + re.escape(message)):
        settings(text)


def test_a_faulty_flag_is_named_as_a_flag():
    with pytest.raises(UsageError, match="--max-pages cannot be 'many'"):
        settings(max_pages="many").get(CrawlSettings)


def test_a_named_file_must_exist():
    with pytest.raises(UsageError, match="no such settings file"):
        settings(config=Path("missing.toml"))


@pytest.mark.parametrize(("title", "section"), SECTIONS.items())
def test_the_sample_file_and_the_manual_have_every_setting(title, section):
    sample = (ROOT / "config/yongyai.toml").read_text()
    assert settings(sample).get(section) == section()

    uncommented = re.sub(r"^#(?=\w)", "", sample, flags=re.MULTILINE)
    assert set(tomllib.loads(uncommented)[title]) == set(section.__struct_fields__)
    shown = settings(uncommented).get(section)
    manual = (ROOT / "docs/settings.md").read_text()
    for name, default in msgspec.structs.asdict(section()).items():
        assert default in (None, getattr(shown, name)), name
        assert f"`{flag(name)}" in manual
