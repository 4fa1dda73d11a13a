"""Which proxy a request goes through: the one that is set, or else that of the environment, as in curl."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

from yarl import URL

from crawler.common.errors import UsageError


class Proxies:
    def __init__(self, setting: str | None) -> None:
        """An empty `setting` means no proxy, whatever the environment says."""
        variables = getproxies_environment() if setting is None else {}
        self._by_scheme: dict[str, URL] = {}
        for scheme in "http", "https":
            if setting:
                self._by_scheme[scheme] = _parse(setting, "the proxy")
            elif name := next((name for name in (scheme, "all") if name in variables), None):
                self._by_scheme[scheme] = _parse(variables[name], f"{name.upper()}_PROXY")
        self._exceptions = variables.get("no", "").lower().replace(",", " ").split()
        self._is_from_environment = setting is None

    def for_url(self, url: URL) -> URL | None:
        proxy = self._by_scheme.get(url.scheme)
        return None if proxy is None or any(_covers(each, url) for each in self._exceptions) else proxy

    def notice(self) -> str:
        """Tell of proxies that the user did not name, without their passwords."""
        if not (self._is_from_environment and self._by_scheme) or "*" in self._exceptions:
            return ""
        routes = " and ".join(
            f"{scheme} URLs go through {url.origin()}" for scheme, url in self._by_scheme.items()
        )
        exceptions = f", except for {', '.join(self._exceptions)}" if self._exceptions else ""
        return f"As the environment says, {routes}{exceptions}; --proxy none goes direct."


def _parse(proxy: str, source: str) -> URL:
    with suppress(ValueError):
        url = URL(proxy if "/" in proxy.rstrip("/") else f"http://{proxy}")
        if url.scheme in ("http", "https") and url.host:
            return url
    raise UsageError(
        f"{source} must be an HTTP one, written like http://127.0.0.1:3128; or give --proxy none"
    )


def _covers(exception: str, url: URL) -> bool:
    """An item of NO_PROXY is `*`, a name (and port) with its subdomains, or a range of IP addresses."""
    host, name = url.raw_host or "", exception.lstrip("*.")
    with suppress(ValueError):
        return ip_address(host) in ip_network(name.strip("[]"), strict=False)
    return exception == "*" or any(f".{each}".endswith(f".{name}") for each in (host, f"{host}:{url.port}"))
