"""Which proxy the environment names for a URL."""

import re
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

from yarl import URL

from toqb_ray.errors import UsageError

_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|::1")


def proxy_for(url: URL) -> URL | None:
    """aiohttp's `trust_env` would work this out in a thread for each request, skip ALL_PROXY and send ~/.netrc."""
    proxies = getproxies()
    given = proxies.get(url.scheme) or proxies.get("all")
    # What is meant for this machine must not leave it by way of a proxy.
    if not given or _LOOPBACK.fullmatch(url.host or ""):
        return None
    if any(_exempts(entry.strip().lower(), url) for entry in proxies.get("no", "").split(",")):
        return None
    with suppress(ValueError):
        proxy = URL(given if "://" in given else f"http://{given}")
        if proxy.scheme in ("http", "https") and proxy.host and ":" not in (proxy.user or ""):
            return proxy
    raise UsageError(
        f"{url.scheme.upper()}_PROXY or ALL_PROXY cannot be used. Give a URL such as http://proxy:3128: "
        "SOCKS proxies do not work."
    )


def _exempts(entry: str, url: URL) -> bool:
    """Whether an entry of NO_PROXY covers the URL. urllib's own test knows no networks, schemes or `*.`."""
    with suppress(ValueError):
        return ip_address(url.host or "") in ip_network(entry, strict=False)
    scheme, _, name = entry.rpartition("://")
    if not name or scheme not in ("", "all", url.scheme):
        return False
    ending = "." + name.lstrip("*.")
    hosts = (url.host_subcomponent or "", f"{url.host_subcomponent}:{url.port}")
    return name == "*" or any(host == name or host.endswith(ending) for host in hosts)
