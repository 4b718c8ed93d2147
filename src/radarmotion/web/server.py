"""Running the page on uvicorn."""

import logging
import secrets
import signal
import socket
from asyncio import CancelledError
from ipaddress import ip_address
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI

from radarmotion.core.errors import RadarMotionError
from radarmotion.web.guard import is_loopback


def choose_token(host: str, token: str | None) -> str | None:
    """The user's token, or a new one wherever other machines could connect."""
    return token or (None if is_loopback(host) else secrets.token_urlsafe(24))


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as failure:
        raise RadarMotionError(
            f"Cannot listen on {host}, port {port}: {failure.strerror}. Choose another --port, "
            "or a --host that is an address of this computer."
        ) from None


def page_url(listener: socket.socket, token: str | None) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = socket.gethostname()
    host = f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/" + (f"?token={quote(token, safe='')}" if token else "")


def _is_no_cancelled_request(record: logging.LogRecord) -> bool:
    """uvicorn logs a traceback for each request that is still under way when it stops."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


def create_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws_max_size=1024,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_no_cancelled_request)
    return uvicorn.Server(config)


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM, which are the usual end and no failure."""
    server = create_server(app)
    # uvicorn raises the signal again once it has shut down.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
