"""Who may read and steer the server."""

import base64

import pytest

from api.live.service import Service
from api.workspace.plan import Plan
from crawler.common.errors import UsageError
from crawler.settings import CrawlSettings
from crawler.storage import repository, webbase
from crawler.storage.capture import Capture

GUARDED = ["POST seeds", "POST pause", "POST resume", "POST build", "GET service", "GET why", "GET page"]
PAGE = "https://page.test"


async def status(api, line, **options):
    async with api.session.request(*line.split(), **options) as response:
        return response.status


class Recording(Service):
    added = ()

    def add_seeds(self, addresses):
        self.added += tuple(addresses)


async def test_guarded_routes_need_the_token(api):
    right = api.token["Authorization"]
    for line in GUARDED:
        for wrong in ("", "Bearer ", "Bearer ก", right[:-1], right.replace("Bearer", "Basic")):
            assert await status(api, line, headers={"Authorization": wrong}) == 401
        assert await status(api, line, headers=api.token) != 401
    assert await status(api, "GET pause", headers=api.token) == 405


async def test_the_token_is_private_lasts_and_is_renewed_by_emptying_it(serve, workspace):
    first, second = await serve(), await serve()
    assert first.token == second.token
    assert (workspace / "token").stat().st_mode & 0o777 == 0o600
    (workspace / "token").write_text("")
    assert await status(first, "POST pause", headers={"Authorization": "Bearer "}) == 401
    assert await status(first, "POST pause", headers=first.token) == 401


async def test_commands_answer_with_the_state(api):
    for command, paused in (("pause", True), ("resume", False)):
        async with api.session.post(command, headers=api.token) as response:
            assert (await response.json())["paused"] is paused


async def test_private_seeds_are_refused_unless_allowed(serve, workspace):
    service = Recording(Plan(workspace))
    api = await serve(service)
    for seed in ("http://127.0.0.1/", "localhost:81", "http://[::1]/", "http://2130706433/", "file:///seeds"):
        assert await status(api, "POST seeds", json={"urls": ["a.test", seed]}, headers=api.token) == 400
    assert await status(api, "POST seeds", data={"urls": "a.test"}, headers=api.token) == 200
    assert service.added == ("http://a.test/",)

    service = Recording(Plan(workspace, CrawlSettings(allow_private=True)))
    await status(await serve(service), "POST seeds", json={"urls": ["http://127.0.0.1/"]}, headers=api.token)
    assert service.added == ("http://127.0.0.1/",)


async def test_a_stored_page_comes_only_as_data(serve, workspace):
    repository.create(workspace)
    path = repository.site_path(workspace, "a.test")
    path.parent.mkdir(exist_ok=True)
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html"
    path.write_bytes(webbase.pack(Capture("http://a.test/", 0, 200, head, b"<script>")).member(0, 0))
    api = await serve()
    async with api.session.get("page?url=a.test", headers=api.token | {"Accept": "text/html"}) as response:
        assert response.content_type == "application/json"
        assert base64.b64decode((await response.json())["rows"][0]["content"]) == b"<script>"


async def test_other_names_and_origins_are_refused(api):
    for line in ("GET stats", "GET /", "GET /metrics", "POST pause"):
        for header in ({"Host": "page.test"}, {"Host": "127.0.0.1.page.test"}, {"Origin": PAGE}):
            assert await status(api, line, headers=api.token | header) == 403
    assert await status(api, "GET stats", headers={"Origin": "http://127.0.0.1:1"}) == 403
    assert await status(api, "GET stats", headers={"Origin": str(api.base)}) == 200
    assert await status(api, "GET stats", headers={"Host": "localhost:80"}) == 200


@pytest.mark.parametrize(("allowed", "echoed"), [("HTTPS://Page.test:443/", PAGE), ("*", "*")])
async def test_an_allowed_origin_may_read_but_still_needs_the_token(serve, allowed, echoed):
    api = await serve(allow_origin=(allowed,))
    for line, expected in {"GET stats": 200, "OPTIONS pause": 204, "POST pause": 401}.items():
        async with api.session.request(*line.split(), headers={"Origin": PAGE}) as response:
            assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (expected, echoed)


@pytest.mark.parametrize("root", ["/web/graph", "/api"])
async def test_a_public_url_works_whether_or_not_the_proxy_strips_its_path(serve, root):
    api = await serve(public_url=f"{PAGE}{root}/")
    headers = {"Host": "page.test", "Origin": PAGE}
    for path in ("/", "/healthz", "/api/v1/node?url=www.a.test/ข่าว", "/api/v1/graphs/august/urls.db"):
        for prefix in ("", root):
            assert await status(api, f"GET {prefix}{path}", headers=headers) == 200
    assert (await api("openapi.json"))["servers"] == [{"url": root}]


@pytest.mark.parametrize("settings", [{"public_url": "page.test"}, {"allow_origin": ("http://[",)}])
async def test_a_setting_that_is_no_url_is_refused(serve, settings):
    with pytest.raises(UsageError, match="write it like"):
        await serve(**settings)


async def test_no_error_names_a_local_path(api, workspace, caplog):
    (workspace / "graphs/august/urls.db").unlink()
    for path in ("stats", "status", "graphs/august/manifest.json", "/", "/metrics"):
        async with api.session.get(path) as response:
            assert workspace.parent.name not in await response.text()
    assert (await api("stats", 500))["error"]["code"] == "internal"
    assert "urls.db is missing" in caplog.text
