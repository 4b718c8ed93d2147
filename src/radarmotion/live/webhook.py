"""Each event as an HTTP POST."""

import json
import os
from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from string import punctuation
from urllib.parse import quote, unquote_to_bytes

from radarmotion.live.sending import TIMEOUT_S, Json, RefusedError, Sender, parse_address

_WORTH_A_RETRY = {408, 425, 429, *range(500, 600)}


class Webhook(Sender):
    """It follows no redirect, which would turn the POST into a GET or give away the password."""

    def __init__(self, address: str) -> None:
        self._url = url = parse_address(address, "webhook", ("http", "https"))
        # The path is left out: for many services it is the secret.
        super().__init__(f"the webhook at {url.netloc.rpartition('@')[2]}")
        self._target = quote((url.path or "/") + (url.query and f"?{url.query}"), punctuation)
        self._headers = {"Content-Type": "application/json", "User-Agent": "radarmotion"}
        if url.username is not None:
            pair = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            self._headers["Authorization"] = f"Basic {b64encode(pair).decode()}"
        elif token := os.environ.get("RADARMOTION_WEBHOOK_TOKEN", "").strip():
            self._headers["Authorization"] = f"Bearer {quote(token, punctuation)}"

    def _deliver(self, event: Json) -> None:
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        place = str(self._url.hostname), self._url.port or kind.default_port
        try:
            with closing(kind(*place, timeout=TIMEOUT_S)) as connection:
                connection.request("POST", self._target, json.dumps(event), self._headers)
                status = connection.getresponse().status
        except HTTPException:
            raise OSError("it gives no HTTP answer") from None
        if not 200 <= status < 300:
            raise (OSError if status in _WORTH_A_RETRY else RefusedError)(f"it answers {status}")
