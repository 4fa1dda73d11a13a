"""Headless Chromium as a visitor who tries every link, button and menu, driven by the DevTools protocol."""

import asyncio
import json
import os
import shutil
import signal
from contextlib import asynccontextmanager, suppress
from itertools import count, islice
from subprocess import DEVNULL, PIPE

import aiohttp
import pytest

from tests.support import namespace

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")

_FLAGS = (
    "--headless --remote-debugging-port=0 --incognito --no-first-run --disable-gpu --disable-quic "
    "--disable-background-networking --disable-component-update --disable-sync --disable-extensions "
    "--disable-default-apps --disable-field-trial-config --disable-auto-reload "
    # All pages share one renderer and its virtual clock, and the top page may reach into its frames.
    "--disable-site-isolation-trials --disable-web-security"
)
_FEATURES_OFF = (
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,HttpsFirstModeIncognito,BackForwardCache,RenderDocument,"
    "ProactivelySwapBrowsingInstance,OriginAgentClusterDefaultEnable,PaintHolding,Translate,OptimizationHints,"
    "AutofillServerCommunication,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"
)
_FRAMES_AT_ONCE = 24
_PATIENCE_MS = 6000  # On the virtual clock: how long the visitor waits for timers and refreshes.
_TIMEOUT_S = 90
_TIME_IS_UP = "Emulation.virtualTimeBudgetExpired"

# Functions of a window.
_CONTROLS = """view => [...view.document.querySelectorAll(
    "a, area, button, option, [onclick], input[type=button], input[type=submit], input[type=image]"
)].filter(control => !control.defaultSelected && control.index !== 0)"""
_LOOK = f"""view => {{
    try {{
        const {{protocol, href, pathname}} = view.location, text = view.document.documentElement?.textContent;
        if (protocol == "http:")
            return [href.split("#")[0], pathname.split(";")[0] + text, ({_CONTROLS})(view).length];
    }} catch (error) {{
        if (error.name != "SecurityError") throw error;  // The browser's own error page is closed to us.
    }}
    return ["", "", 0];
}}"""
_GO = "(view, url) => { view.location = url }"
_USE = f"""(view, index) => {{
    const control = ({_CONTROLS})(view)[index];
    if (control.localName != "option") {{
        control.click ? control.click() : control.dispatchEvent(new view.MouseEvent("click"));
    }} else if (!control.disabled) {{
        control.selected = true;
        control.closest("select")?.dispatchEvent(new view.Event("change", {{bubbles: true}}));
    }}
}}"""
_NEW_FRAME = """(id, url) => {
    document.body.append(Object.assign(document.createElement("iframe"), {id, src: url, hidden: true}))
}"""


@asynccontextmanager
async def visitor(profile, proxy):
    """A Visitor whose every request goes to `proxy`. All its processes are ended afterwards."""
    assert namespace.is_inside(), "a browser calls home, so it runs only where there is nothing but loopback"
    flags = [*_FLAGS.split(), f"--disable-features={_FEATURES_OFF}", f"--user-data-dir={profile}"]
    flags += [f"--proxy-server={proxy}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    process = await asyncio.create_subprocess_exec(
        CHROMIUM, *flags, "about:blank", start_new_session=True, stdout=DEVNULL, stderr=PIPE
    )
    try:
        async with asyncio.timeout(_TIMEOUT_S), aiohttp.ClientSession() as session:
            await process.stderr.readuntil(b"DevTools listening on ")
            address = (await process.stderr.readline()).decode().strip()
            draining = asyncio.create_task(process.stderr.read())  # A full pipe would stop the browser.
            try:
                async with session.ws_connect(address) as socket:
                    yield await Visitor(socket).start()
            finally:
                draining.cancel()
                await asyncio.wait([draining])
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()


def _script(function, view, *arguments):
    return f"({function})({', '.join([view, *map(json.dumps, arguments)])})"


def _use_controls(view, page, seen):
    url, text, controls = shown = page
    if text not in seen:
        seen.add(text)
        for index in range(controls):
            if shown[1] != text:
                shown = yield _script(_GO, view, url)
            if shown[1] == text:
                shown = yield _script(_USE, view, index)
                shown = yield from _use_controls(view, shown, seen)
    return shown


def _tour(view, opening):
    """Yield the scripts that open a page and use every control, there and in the pages that this leads to.

    For each script it is sent what the window `view` shows, once that has come to rest.
    """
    yield from _use_controls(view, (yield opening), seen=set())


class Visitor:
    """One tab. `windows` lists the addresses at which its pages opened other windows."""

    def __init__(self, socket):
        self.windows = []
        self._socket = socket
        self._ids = count(1)
        self._session = {}
        self._loading = set()  # Frames.
        self._events = []

    async def start(self):
        tab = await self._call("Target.createTarget", url="about:blank")
        self._session = await self._call("Target.attachToTarget", targetId=tab["targetId"], flatten=True)
        await self._call("Page.setDownloadBehavior", behavior="deny")
        await self._call("Page.enable")
        return self

    async def explore(self, url):
        """Go to `url` in the tab itself, and use every control of every page that this leads to."""
        await self._take_turns([("window", _script(_GO, "window", url))])

    async def explore_in_frames(self, parent, urls):
        """Explore each URL in a frame of the page `parent`, which takes a third of the time."""
        await self.explore(parent)
        await self._take_turns(
            (f"frame{number}.contentWindow", _script(_NEW_FRAME, f"'frame{number}'", url))
            for number, url in enumerate(urls)
        )

    async def _take_turns(self, openings):
        """Make a tour of each window. All the tours under way take one step, and then wait together."""
        openings, tours, steps = iter(openings), {}, {}
        while True:
            for view, opening in islice(openings, _FRAMES_AT_ONCE - len(tours)):
                tours[view] = _tour(view, opening)
                steps[view] = next(tours[view])
            if not tours:
                return
            await self._evaluate(steps.values())
            await self._settle()
            pages = await self._evaluate(_script(_LOOK, view) for view in tours)
            steps.clear()
            closings = []
            for view, page in zip(list(tours), pages, strict=True):
                try:
                    steps[view] = tours[view].send(page)
                except StopIteration:
                    del tours[view]
                    closings.append(f"document.getElementById('{view.partition('.')[0]}')?.remove()")
            await self._evaluate(closings)

    async def _settle(self):
        """Run the clock forward until nothing is loading and a whole wait passes with no event."""
        while True:
            self._events.clear()
            await self._call(
                "Emulation.setVirtualTimePolicy", policy="pauseIfNetworkFetchesPending", budget=_PATIENCE_MS
            )
            while _TIME_IS_UP not in self._events:
                await self._receive()
            if self._events == [_TIME_IS_UP] and not self._loading:
                return

    async def _evaluate(self, scripts):
        answer = await self._call("Runtime.evaluate", expression=f"[{','.join(scripts)}]", returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"]["value"]

    async def _call(self, method, **params):
        id = next(self._ids)
        await self._socket.send_json({"id": id, "method": method, "params": params} | self._session)
        while (message := await self._receive()).get("id") != id:
            pass
        assert "error" not in message, (method, message)
        return message["result"]

    async def _receive(self):
        message = await self._socket.receive_json()
        if event := message.get("method"):
            self._events.append(event)
        if event == "Page.frameStartedLoading":
            self._loading.add(message["params"]["frameId"])
        elif event in ("Page.frameStoppedLoading", "Page.frameDetached"):
            self._loading.discard(message["params"]["frameId"])
        elif event == "Page.windowOpen":
            self.windows.append(message["params"]["url"])
        return message
