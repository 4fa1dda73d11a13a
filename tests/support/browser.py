"""Headless Chromium as a visitor who tries every link, button and menu, driven by the DevTools protocol."""

import asyncio
import os
import shutil
import signal
from contextlib import asynccontextmanager, suppress
from itertools import count
from subprocess import DEVNULL, PIPE

import aiohttp
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")

_QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-extensions --disable-default-apps"
)
# One renderer for all pages is many times faster, and keeps them all on one virtual clock.
_ONE_RENDERER = "--disable-site-isolation-trials --disable-auto-reload --remote-debugging-port=0"
_FEATURES_OFF = (
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,BackForwardCache,RenderDocument,"
    "ProactivelySwapBrowsingInstance,OriginAgentClusterDefaultEnable,PaintHolding,Translate"
)
_PATIENCE_MS = 20_000  # On the virtual clock: how long the visitor waits for timers and refreshes.
_TIMEOUT_S = 60
_TIME_IS_UP = "Emulation.virtualTimeBudgetExpired"

_CONTROLS = """[...document.querySelectorAll(
    "a, area, button, option, [onclick], [data-href], input[type=button], input[type=submit], input[type=image]"
)].filter(control => !control.selected)"""
_LOOK = f"""location.protocol == "http:"
    ? [location.href, location.pathname.split(";")[0] + document.documentElement?.textContent, {_CONTROLS}.length]
    : [location.href, "", 0]"""
_USE = """control => {
    if (control.localName != "option")
        return control.click ? control.click() : control.dispatchEvent(new MouseEvent("click"));
    if (control.disabled) return;
    control.selected = true;
    control.closest("select")?.dispatchEvent(new Event("change", {bubbles: true}));
}"""


@asynccontextmanager
async def chromium(profile, *arguments, **streams):
    """Run Chromium so that it can resolve no name, and end all its processes afterwards."""
    flags = [*_QUIET.split(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags.append(f"--user-data-dir={profile}")
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    process = await asyncio.create_subprocess_exec(
        CHROMIUM, *flags, *arguments, start_new_session=True, **streams
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()


@asynccontextmanager
async def visitor(profile, proxy):
    """A Visitor whose every request goes to `proxy`."""
    flags = *_ONE_RENDERER.split(), f"--disable-features={_FEATURES_OFF}"
    flags += f"--proxy-server={proxy}", "--proxy-bypass-list=<-loopback>"
    async with chromium(profile, *flags, "about:blank", stdout=DEVNULL, stderr=PIPE) as process:
        async with asyncio.timeout(_TIMEOUT_S):
            await process.stderr.readuntil(b"DevTools listening on ")
            address = (await process.stderr.readline()).decode().strip()
        async with aiohttp.ClientSession() as session, session.ws_connect(address) as socket:
            draining = asyncio.create_task(process.stderr.read())  # A full pipe would stop the browser.
            try:
                yield await Visitor(socket).start()
            finally:
                draining.cancel()
                await asyncio.wait([draining])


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
        await self._call("Browser.setDownloadBehavior", behavior="deny")
        tab = await self._call("Target.createTarget", url="about:blank")
        self._session = await self._call("Target.attachToTarget", targetId=tab["targetId"], flatten=True)
        await self._call("Page.enable")
        return self

    async def explore(self, url):
        """Go to `url`, and use every control of every page that this leads to."""
        if await self._open(url):
            await self._use_controls(seen=set())

    async def _use_controls(self, seen):
        url, text, controls = await self._evaluate(_LOOK)
        if text in seen:
            return
        seen.add(text)
        for index in range(controls):
            if index and (await self._evaluate(_LOOK))[:2] != [url, text]:
                await self._open(url)
            await self._evaluate(f"void ({_USE})({_CONTROLS}[{index}])")
            await self._settle()
            await self._use_controls(seen)

    async def _open(self, url):
        """Returns whether a page is shown, as it is not after an error or a download."""
        answer = await self._call("Page.navigate", url=url)
        await self._settle()
        return "errorText" not in answer

    async def _settle(self):
        """Run the page's clock forward until nothing is loading and a whole wait passes with no event."""
        async with asyncio.timeout(_TIMEOUT_S):
            while True:
                self._events.clear()
                await self._call(
                    "Emulation.setVirtualTimePolicy", policy="pauseIfNetworkFetchesPending", budget=_PATIENCE_MS
                )
                while _TIME_IS_UP not in self._events:
                    await self._receive()
                if self._events == [_TIME_IS_UP] and not self._loading:
                    return

    async def _evaluate(self, script):
        answer = await self._call("Runtime.evaluate", expression=script, returnByValue=True, userGesture=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    async def _call(self, method, **params):
        id = next(self._ids)
        await self._socket.send_json({"id": id, "method": method, "params": params} | self._session)
        while (message := await self._receive()).get("id") != id:
            pass
        assert "error" not in message, (method, message)
        return message["result"]

    async def _receive(self):
        message = await self._socket.receive_json(timeout=_TIMEOUT_S)
        if event := message.get("method"):
            self._events.append(event)
        if event == "Page.frameStartedLoading":
            self._loading.add(message["params"]["frameId"])
        elif event in ("Page.frameStoppedLoading", "Page.frameDetached"):
            self._loading.discard(message["params"]["frameId"])
        elif event == "Page.windowOpen":
            self.windows.append(message["params"]["url"])
        return message
