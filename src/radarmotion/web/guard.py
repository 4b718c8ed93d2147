"""Who may talk to the server: checks of Host, Origin, token and size, before any route."""

import hmac
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from radarmotion.core.errors import RadarMotionError

MAX_BODY_BYTES = 4 << 20
MIN_TOKEN = 16

_SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address("127.0.0.1" if host.lower() == "localhost" else host)
    return None


def is_loopback(host: str) -> bool:
    return bool((address := _address(host)) and address.is_loopback)


def require_token(host: str, token: str | None) -> None:
    if (token is not None or not is_loopback(host)) and len(token or "") < MIN_TOKEN:
        raise RadarMotionError(
            f"Serving on {host} needs a token of at least {MIN_TOKEN} characters. Set "
            "RADARMOTION_TOKEN to one, or leave it unset to have one made."
        )


class Guard:
    """ASGI middleware for requests and WebSockets alike. `host` is the address served on."""

    def __init__(self, app: ASGIApp, host: str, token: str | None) -> None:
        self._app, self._host, self._token = app, host.lower(), token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFE_HEADERS)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._stop(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (answer or self._app)(scope, receive, send_safely)

    def _stop(self, request: HTTPConnection) -> Response | None:
        """The answer that takes the place of the route's, if any."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_ours(host):
            return _refusal(403, "Open the page by the address that `radarmotion serve` printed.")
        is_foreign_load = request.headers.get("sec-fetch-site") in {"cross-site", "same-site"}
        is_link = request.scope["path"] == "/" and request.scope.get("method") == "GET"
        if origin not in {None, f"http://{host}", f"https://{host}"} or (
            is_foreign_load and not is_link
        ):
            return _refusal(403, "Requests from other sites are refused.")
        if self._token and (answer := self._check_token(request, self._token)):
            return answer
        length = request.headers.get("content-length", "0")
        if "transfer-encoding" in request.headers or not (length.isascii() and length.isdigit()):
            return _refusal(411, "A request must state its length.")
        if len(length) > 18 or int(length) > MAX_BODY_BYTES:
            return _refusal(413, f"A request may hold at most {MAX_BODY_BYTES:,} bytes.")
        return None

    def _is_ours(self, host: str) -> bool:
        # Another site can point its own name at us, but cannot pose as a bare address.
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if is_loopback(self._host) or is_loopback(name):
            return is_loopback(name)
        machine = socket.gethostname().lower()
        return bool(_address(name)) or name in {self._host, machine, f"{machine}.local"}

    def _check_token(self, request: HTTPConnection, token: str) -> Response | None:
        def is_right(offered: str) -> bool:
            return hmac.compare_digest(offered.encode(errors="replace"), token.encode())

        # Browsers share cookies between ports, and two servers must not displace each other's.
        cookie = f"radarmotion-{(request.scope.get('server') or ('', 0))[1]}"
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if is_right(request.query_params.get("token", "")):
            # The token leaves the address bar, where everyone who passes the screen could read it.
            answer = RedirectResponse("/", 303)
            answer.set_cookie(cookie, token, httponly=True, samesite="lax")
            return answer
        if is_right(request.cookies.get(cookie, "")) or is_right(bearer):
            return None
        return _refusal(401, "Open the link with the token that `radarmotion serve` printed.")


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)
