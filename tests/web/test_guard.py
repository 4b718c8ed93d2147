import pytest
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from radarmotion.core.errors import RadarMotionError
from radarmotion.devices.replay import Replay
from radarmotion.web import server
from radarmotion.web.app import create_app
from radarmotion.web.folder import Folder
from radarmotion.web.guard import MAX_BODY_BYTES
from tests.live import rig

# The test client calls the app directly: no address here is bound or sent to.
HOME, LAB = "127.0.0.1:8000", "192.0.2.7:8000"
TOKEN = "a-token-of-some-length"


def client_of(folder, address, token=None):
    source = Replay([rig.performance()])
    host = address.partition(":")[0]
    app = create_app(Folder(folder), rig.recognizer(), source, host=host, token=token)
    return TestClient(app, base_url=f"http://{address}")


def can_stream(client, address, **headers):
    try:
        with client.websocket_connect(f"ws://{address}/api/live", headers=headers) as socket:
            return socket.receive_json()[0]["type"] == "state"
    except WebSocketDisconnect:
        return False


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return client_of(tmp_path_factory.mktemp("served"), HOME)


@pytest.mark.parametrize(
    ("headers", "is_allowed"),
    [
        ({}, True),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, True),
        ({"host": "[::1]:8000"}, True),
        ({"host": "other.example:8000"}, False),
        ({"host": "127.0.0.1.other.example"}, False),
        ({"host": "[:8000"}, False),
        ({"origin": "http://other.example"}, False),
        ({"origin": "http://127.0.0.1:9000"}, False),
        ({"origin": "null"}, False),
        ({"sec-fetch-site": "cross-site"}, False),
    ],
)
def test_host_and_origin_are_checked_on_requests_and_the_websocket(client, headers, is_allowed):
    assert client.get("/api/state", headers=headers).status_code == (200 if is_allowed else 403)
    assert can_stream(client, HOME, **headers) == is_allowed


def test_the_page_may_load_nothing_from_elsewhere(client):
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
    assert {client.get(path).status_code for path in ("/docs", "/%2e%2e/app.py")} == {404}


def test_request_sizes_are_bounded(client):
    assert client.put("/api/labels", content=bytes(MAX_BODY_BYTES + 1)).status_code == 413
    assert client.put("/api/labels", content=iter([b"{}"])).status_code == 411


def test_any_other_address_needs_the_token(tmp_path):
    client = client_of(tmp_path, LAB, TOKEN)
    for path in ("/", "/api/state", "/?token=wrong", "/?token=é"):
        assert client.get(path).status_code == 401
    assert not can_stream(client, LAB)
    assert client.get("/api/state", headers={"authorization": f"Bearer {TOKEN}"}).is_success
    opened = client.get(f"/?token={TOKEN}")
    assert opened.is_success and TOKEN not in str(opened.url)
    assert client.get("/api/state").is_success and can_stream(client, LAB)
    assert client.get("/api/state", headers={"host": "other.example"}).status_code == 403


def test_a_token_is_made_unless_the_address_is_loopback(tmp_path):
    assert server.choose_token("127.0.0.1", None) is None
    assert len(server.choose_token("192.0.2.7", None)) >= 32
    for weak in (None, "short"):
        with pytest.raises(RadarMotionError, match="needs a token"):
            create_app(Folder(tmp_path), host="192.0.2.7", token=weak)
