"""Events on an MQTT broker, announced so that Home Assistant finds them."""

import json
import os
import sys
from collections.abc import Sequence
from threading import Lock
from typing import Any, Self
from urllib.parse import quote, unquote

from radarmotion.core.errors import RadarMotionError, require_extra
from radarmotion.live.sending import MAX_RETRY_S, TIMEOUT_S, Json, Sender, parse_address

KEEPALIVE_S = 20
FIRST_RECONNECT_S = 1
MAX_LEVEL_CHARACTERS = 200


def topic_level(label: str) -> str:
    """One level of a topic. Wildcards, slashes and control characters are percent-encoded."""
    return "".join(
        c if c.isprintable() and c not in "/+#%" else quote(c, safe="", errors="replace")
        for c in label[:MAX_LEVEL_CHARACTERS]
    )


class Mqtt(Sender):
    def __init__(self, address: str, name: str) -> None:
        schemes = "mqtt", "mqtts"
        url = parse_address(address if "://" in address else f"mqtt://{address}", "mqtt", schemes)
        if url.path.strip("/") or url.query or url.fragment:
            raise RadarMotionError("`mqtt=` ends with the host or port. `name=` sets the topics.")
        require_extra("mqtt", "Sending to MQTT", "paho")
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        super().__init__(f"the MQTT broker at {url.netloc.rpartition('@')[2]}")
        self._name, self._root = name, f"radarmotion/{name}"
        self._labels: Sequence[str] | None = None
        self._is_online, self._state_lock = False, Lock()
        self._retained: dict[str, str] = {}
        self._in_flight: tuple[Json, Any] | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"radarmotion{os.urandom(6).hex()}"
        )
        if url.scheme == "mqtts":
            client.tls_set()
        if url.username:
            password = unquote(url.password or "") or os.environ.get("RADARMOTION_MQTT_PASSWORD")
            client.username_pw_set(unquote(url.username), password)
        client.will_set(f"{self._root}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(FIRST_RECONNECT_S, round(MAX_RETRY_S))
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        port = url.port or (8883 if url.scheme == "mqtts" else 1883)
        client.connect_async(str(url.hostname), port, KEEPALIVE_S)

    def __enter__(self) -> Self:
        self._client.loop_start()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._publish_state(is_online=False)  # After a clean goodbye, the broker drops the will.
        self._client.disconnect()
        self._client.loop_stop()

    def announce(self, labels: Sequence[str]) -> None:
        """Name the events that may come."""
        self._labels = labels
        self._wake()

    def set_online(self, is_online: bool) -> None:
        if is_online != self._is_online:
            self._is_online = is_online
            self._wake()

    def _on_connect(self, client: Any, data: Any, flags: Any, reason: Any, properties: Any) -> None:
        self._note(f"it answers {str(reason)!r}" if reason.is_failure else "")
        self._retained = {}  # A broker that was restarted may have lost them.
        self._wake()

    def _on_connect_fail(self, *_: Any) -> None:
        self._note(getattr(sys.exception(), "strerror", None) or "it does not answer")

    def _deliver(self, event: Json) -> None:
        if not self._client.is_connected():
            raise OSError(self._trouble or "it is not connected")
        self._publish_state(is_online=True)
        # The client itself sends again what was not acknowledged.
        if not (self._in_flight and self._in_flight[0] is event):
            topic = f"{self._root}/event/{topic_level(event['label'])}"
            payload = json.dumps({"event_type": event["label"], **event})
            self._in_flight = event, self._client.publish(topic, payload, qos=1)
        receipt = self._in_flight[1]
        if receipt.rc:
            self._in_flight = None
            raise OSError("the connection broke")
        receipt.wait_for_publish(TIMEOUT_S)
        if not receipt.is_published():
            raise OSError("it does not acknowledge")

    def _rest(self) -> None:
        self._publish_state(self._is_online)

    def _publish_state(self, is_online: bool) -> None:
        with self._state_lock:
            status = "online" if is_online and not self._is_closed else "offline"
            state, retained = self._discovery() | {f"{self._root}/status": status}, self._retained
            for topic, payload in state.items() if self._client.is_connected() else ():
                if retained.get(topic) != payload:
                    retained[topic] = payload
                    self._client.publish(topic, payload, retain=True)

    def _discovery(self) -> dict[str, str]:
        """One event entity. Class names are only ever values, never part of an id or template."""
        if self._labels is None:
            return {}
        device_id = f"radarmotion_{self._name}"
        config = {
            "name": "Motion",
            "unique_id": device_id,
            "state_topic": f"{self._root}/event/+",
            "event_types": list(self._labels),
            "qos": 1,
            "availability_topic": f"{self._root}/status",
            "device": {"identifiers": [device_id], "name": self._name, "model": "radarmotion"},
            "origin": {"name": "radarmotion"},
        }
        return {f"homeassistant/event/{device_id}/config": json.dumps(config)}
