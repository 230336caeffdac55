"""Keeps the web pages in a user's browser from calling the server or the demo."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from typing import Any

from .runtime.errors import InputError

_ORIGIN = re.compile(r"[a-z][a-z\d+.-]*://(\[[\da-f:.]+\]|[a-z\d_.-]+)(:\d+)?")
_DEFAULT_PORT = re.compile(r"^(http://.*):80$|^(https://.*):443$")


def parse_origins(origins: Iterable[str]) -> list[str]:
    """Each origin as a browser writes it in a request: `https://Example.org:443/` is `https://example.org`."""
    parsed = []
    for origin in [origins] if isinstance(origins, str) else origins:
        plain = _DEFAULT_PORT.sub(r"\1\2", origin.lower().removesuffix("/"))
        if plain != "*" and not _ORIGIN.fullmatch(plain):
            raise InputError(
                f"--allow_origin takes an address with no path, as in https://example.org; got {origin!r}."
            )
        parsed.append(plain)
    return parsed


def _host_name(address: str) -> str:
    """`example.org` for `https://example.org:8080` or `example.org:8080`."""
    return re.sub(r"^.*://|:\d*$|[\[\]]", "", address).removesuffix(".")


def _ip_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name.removeprefix("::ffff:"))
    except ValueError:
        return None


class OriginGuard:
    """ASGI middleware that refuses a request from a web page, before any work is done for it.

    CORS headers alone would not do. A page may post a form without asking first, so the `Origin` header is checked.
    And a site may point its own name at 127.0.0.1 (DNS rebinding), so on a loopback address `Host` is checked too.

    Args:
        allowed: From `parse_origins`. Their host names are accepted as `Host`.
        has_page: Whether the application serves a page, which may then call it.
    """

    def __init__(self, app: Any, allowed: Iterable[str] = (), has_page: bool = False) -> None:
        self._app, self._allowed, self._has_page = app, set(allowed), has_page
        self._names = {"localhost", socket.gethostname().lower(), *map(_host_name, self._allowed)}

    def _refusal(self, scope: dict[str, Any]) -> str | None:
        headers = {name: value.decode("latin-1").lower() for name, value in scope["headers"]}
        origin, host = headers.get(b"origin"), headers.get(b"host", "localhost")
        if origin is not None and origin not in self._allowed:
            if not self._has_page:
                return f"Pages of {origin:.100} may not call this server. To let them, start it with --allow_origin"
            if origin.partition("://")[2] != host:
                return f"Pages of {origin:.100} may not call this server"
        local_address, name = _ip_address((scope.get("server") or [""])[0]), _host_name(host)
        is_known = name in self._names or name.endswith(".localhost") or _ip_address(name)
        if local_address and local_address.is_loopback and not is_known:
            return f"This server does not answer to the name {name:.100}. Call it as localhost, or have the proxy do so"
        return None

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        refusal = None if scope["type"] == "lifespan" or "*" in self._allowed else self._refusal(scope)
        if refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            from starlette.responses import JSONResponse  # comes with either extra

            await JSONResponse({"error": refusal}, 403)(scope, receive, send)
