import pytest

from tests.upkeep.studies import SECRETS, Study, article


@pytest.fixture
def study(web, tmp_path):
    """a.test and b.test link to each other and to x.test, which is the one to forget."""
    x = "http://x.test"
    web.route(
        "http://a.test/", article("A", "/1", "http://b.test/", f"{x}/", f"{x}/old", "http://www.b.test/")
    )
    web.route("http://a.test/1", article("A1", "/", "/gone"))
    web.route("http://b.test/", article("B", "http://a.test/1"))
    web.redirect("http://www.b.test/", "http://b.test/")
    inner = "/hidden-path/1", "/hidden-path/gone", "/hidden-paths", "http://a.test/"
    web.route(f"{x}/", article(SECRETS[0], *inner, f"http://share.test/?u={x}/hidden-path/1"))
    web.redirect(f"{x}/old", "/hidden-path/2")
    for path in "/hidden-path/1", "/hidden-path/2", "/hidden-paths", "/hidden-path/seed":
        web.route(x + path, article(f"{SECRETS[2]} {path}", "/", "http://b.test/"))
    web.robots("x.test", "User-agent: *\nDisallow: /hidden-path/admin")
    study = Study(tmp_path / "data", web)
    study.crawl(["http://a.test/", "http://b.test/", f"{x}/", f"{x}/hidden-path/seed"], scope="seeds")
    return study
