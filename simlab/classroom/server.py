"""Serving the classroom. The page is a marimo app in run mode, where a visitor can only move its controls.

It runs in this process, so that it finds the experiments loaded and their inner loops compiled.
"""

import gc
import ipaddress
import os
import socket
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from simlab.errors import InputError
from simlab.experiment.declaration import Experiment

DEFAULT_PORT = 2718
ON_SHOW: dict[str, Experiment] = {}  # by name; the page reads it
# The browser itself then refuses to fetch anything from elsewhere.
POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def listen(host: str, port: int | None) -> socket.socket:
    """A listening socket. With no port given, the usual one or else any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return listen(host, 0)
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Check --host and --port."
        ) from error


def address_of(listener: socket.socket) -> str:
    """Where a browser finds the page."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        return f"http://{socket.gethostname()}:{port}/"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def is_private(listener: socket.socket) -> bool:
    """Whether only this computer can connect."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def serve(experiments: Mapping[str, Experiment], listener: socket.socket) -> None:
    """Serve the page until Ctrl-C."""
    os.environ["MARIMO_SERVER_SKIP_UPDATE_CHECK"] = "1"
    import marimo
    import uvicorn

    ON_SHOW.update(experiments)
    page = Path(__file__).with_name("page.py")
    app = marimo.create_asgi_app(quiet=True).with_app(path="", root=str(page)).build()
    gc.freeze()  # a full collection over all that is loaded would hold up a slider for a tenth of a second
    guarded = OwnPageOnly(app, is_private(listener))
    uvicorn.Server(uvicorn.Config(guarded, log_level="error", timeout_graceful_shutdown=1)).run([listener])


@dataclass(frozen=True)
class OwnPageOnly:
    """Keeps other sites, open in the lecturer's browser, away from the app, and the app away from them."""

    app: Any
    private: bool

    def admits(self, headers: Mapping[bytes, bytes]) -> bool:
        """Whether a request comes from the classroom's own page, or from no page."""
        host = headers.get(b"host", b"").decode("latin-1")
        origin = headers.get(b"origin", b"").decode("latin-1")
        try:
            if origin and urlsplit(origin).netloc != host:
                return False
            name = urlsplit(f"//{host}").hostname or ""
            return not self.private or name == "localhost" or ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False

    async def __call__(self, scope: MutableMapping[str, Any], receive: Any, send: Any) -> None:
        from starlette.responses import PlainTextResponse

        async def send_with_policy(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", POLICY)]
            await send(message)

        if scope["type"] == "lifespan" or self.admits(dict(scope["headers"])):
            await self.app(scope, receive, send_with_policy)
        else:
            refusal = PlainTextResponse("Open the address that `simlab classroom` printed.", 403)
            await refusal(scope, receive, send)
