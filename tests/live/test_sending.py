"""Events reach a real MQTT broker and a webhook, and neither can hold up recognition."""

import json
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import unquote

import pytest
from paho.mqtt.client import topic_matches_sub

import radarmotion as rm
from radarmotion.live import sending
from radarmotion.live.messages import End, Gap, Heartbeat
from radarmotion.live.outputs import Outputs
from tests.live.broker import mosquitto, subscriber, until
from tests.live.rig import CFG, emulating, free_port
from tests.live.test_keeping import seen
from tests.live.test_watch import PATIENT_LIVE, PATIENT_OPTIONS, lines_of, live

BEAT = Heartbeat(time_s=1, frames=1, lost_bytes=0, delay_s=0)
END = End(time_s=1, frames=1, lost_bytes=0)
CONFIG_TOPIC = "homeassistant/event/radarmotion_hall/config"


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch, caplog):
    monkeypatch.setattr(sending, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr("radarmotion.live.mqtt.FIRST_RECONNECT_S", 0.02)
    monkeypatch.setattr("radarmotion.live.outputs.FLUSH_S", 60)
    caplog.set_level(logging.DEBUG)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("radarmotion.live.outputs.FLUSH_S", 0.05)


@contextmanager
def webhook(*statuses):
    """Its host and port, and the requests that came. It answers `statuses`, and then 204."""
    requests, answers = [], iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers, body))
            if status := next(answers, 204):
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", requests
        server.shutdown()


def on(messages, pattern):
    return [m.payload.decode() for m in list(messages) if topic_matches_sub(pattern, m.topic)]


def test_live_sends_what_it_prints(run, take, model, tmp_path):
    with (
        mosquitto(tmp_path, port := free_port()),
        subscriber(port) as messages,
        webhook() as (host, requests),
        emulating(take) as emulator,
    ):
        receivers = ("--mqtt", f"127.0.0.1:{port}", "--webhook", f"http://{host}", "--name", "hall")
        result = run(*live(model, emulator, *receivers, "--seconds", 8, *PATIENT_LIVE))
        until(lambda: on(messages, "radarmotion/hall/status")[-2:] == ["online", "offline"])
    events = [event | {"radar": "hall"} for event in lines_of(result.out, "event")]
    assert events and [body for *_, body in requests] == events
    [config] = map(json.loads, on(messages, CONFIG_TOPIC))
    assert config["event_types"] == ["jump", "walk", "wave_right_hand"]
    published = [*map(json.loads, on(messages, config["state_topic"]))]
    assert published == [event | {"event_type": event["label"]} for event in events]
    assert lines_of(result.out, "end")[0]["failed"] == {"mqtt": 0, "webhook": 0}


def test_home_assistant_finds_the_radar_later_and_names_stay_text(tmp_path):
    labels = ["sit/stand", "#", "+", "a%2Fb", "走る", "{{ 1 }}", "$SYS", 'a\0"\n\x85\ufffe']
    with (
        mosquitto(tmp_path, port := free_port()),
        Outputs(mqtt=f"mqtt://127.0.0.1:{port}", name="hall") as outputs,
    ):
        with subscriber(port) as early:
            outputs.announce(["before"])
            until(lambda: on(early, CONFIG_TOPIC))
            outputs.announce(labels)
            for label in labels:
                outputs.report(seen(label), None)
            outputs.report(Gap(reason="stall", start_s=4, end_s=None), None)
            until(lambda: on(early, "radarmotion/hall/status")[-2:] == ["online", "offline"])
        events = [message for message in early if "/hall/event/" in message.topic]
        assert [unquote(message.topic.split("/", 3)[3]) for message in events] == labels
        assert [json.loads(each)["event_type"] for each in on(early, "+/+/event/+")] == labels
        with subscriber(port) as late:
            outputs.report(BEAT, None)
            until(lambda: "online" in on(late, "radarmotion/hall/status"))
    [config] = map(json.loads, on(late, CONFIG_TOPIC))
    assert config["event_types"] == labels and not on(late, config["state_topic"])
    assert config["availability_topic"] == "radarmotion/hall/status"
    assert config["unique_id"] and config["device"]["identifiers"]


def test_discovery_follows_a_model_that_is_edited_inside_the_loop(take, model, tmp_path):
    recognizer = rm.Recognizer.load(model)
    with (
        mosquitto(tmp_path, port := free_port()),
        subscriber(port) as messages,
        emulating(take) as emulator,
    ):
        options = {"mqtt": f"127.0.0.1:{port}", "name": "hall", "seconds": 5, **PATIENT_OPTIONS}
        for message in rm.watch(recognizer, emulator.address, CFG, **options):
            if message.type == "heartbeat" and message.time_s > 1 and "walk" in recognizer.classes:
                recognizer.rename("walk", "stroll")
        until(lambda: on(messages, "+/+/event/stroll"))
    assert json.loads(on(messages, CONFIG_TOPIC)[-1])["event_types"][1] == "stroll"


def test_events_wait_for_a_broker_and_a_broken_connection_shows_as_offline(tmp_path, caplog):
    port, event = free_port(), seen()
    with Outputs(mqtt=f"127.0.0.1:{port}", name="hall") as outputs:
        outputs.announce(["walk"])
        until(lambda: "Connection refused" in caplog.text)
        outputs.report(event, None)
        with mosquitto(tmp_path, port), subscriber(port) as messages:
            assert outputs.report(END, None).failed == {"mqtt": 0}
            until(lambda: on(messages, CONFIG_TOPIC))
            outputs.report(BEAT, None)
            until(lambda: on(messages, "+/+/status")[-1:] == ["online"])
            outputs._mqtt._client.socket().shutdown(socket.SHUT_RDWR)
            until(lambda: on(messages, "+/+/status")[-3:] == ["online", "offline", "online"])


@pytest.mark.skipif(os.name == "nt", reason="needs SIGSTOP")
def test_a_broker_that_hangs_gets_each_event_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("radarmotion.live.mqtt.TIMEOUT_S", 0.01)
    with (
        mosquitto(tmp_path, port := free_port()) as broker,
        subscriber(port) as messages,
        Outputs(mqtt=f"127.0.0.1:{port}") as outputs,
    ):
        until(lambda: messages)
        broker.send_signal(signal.SIGSTOP)
        for label in "abc":
            outputs.report(seen(label), None)
        until(lambda: "does not acknowledge" in caplog.text)
        time.sleep(0.1)
        broker.send_signal(signal.SIGCONT)
        until(lambda: on(messages, "+/+/event/c"))
    assert [json.loads(each)["label"] for each in on(messages, "+/+/event/+")] == [*"abc"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs OpenSSL")
def test_tls_and_a_password_that_is_never_logged(tmp_path, monkeypatch, caplog):
    key, certificate, users = (tmp_path / name for name in ("key", "certificate", "users"))
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    settings = f"keyfile {key}", f"certfile {certificate}", f"password_file {users}"
    if shutil.which("mosquitto_passwd"):
        subprocess.run(["mosquitto_passwd", "-c", "-b", users, "anna", "s3cret/@"], check=True)

    def try_until(words, login):
        with Outputs(mqtt=f"mqtts://{login}@127.0.0.1:{port}") as outputs:
            if words:
                return until(lambda: words in caplog.text)
            outputs.report(seen(), None)
            return outputs.report(END, None).failed == {"mqtt": 0}

    with mosquitto(tmp_path, port := free_port(), *settings):
        assert try_until("certificate verify failed", "anna:s3cret%2F%40")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert try_until("Not authorized", "anna:s3cret")
        assert try_until("", "anna:s3cret%2F%40")
        monkeypatch.setenv("RADARMOTION_MQTT_PASSWORD", "s3cret/@")
        assert try_until("", "anna")
    assert "s3cret" not in caplog.text


def test_a_webhook_is_retried_in_order_unless_it_refuses(caplog):
    with (
        webhook(503, None, 200, 404, 302) as (host, requests),
        Outputs(webhook=f"http://anna:s3cret%2F@{host}/hook/s3cret?ü=a b") as outputs,
    ):
        for label in "abcd":
            outputs.report(seen(label), None)
        assert outputs.report(END, None).failed == {"webhook": 2}
    assert [body["label"] for *_, body in requests] == [*"aaabcd"]
    assert len({body["id"] for *_, body in requests}) == 4
    path, headers, _ = requests[0]
    assert path == "/hook/s3cret?%C3%BC=a%20b"
    assert headers["Authorization"] == f"Basic {b64encode(b'anna:s3cret/').decode()}"
    assert "answers 404" in caplog.text and "s3cret" not in caplog.text


def test_what_waits_is_bounded_in_number_and_age(monkeypatch, impatient):
    monkeypatch.setattr(sending, "MAX_WAITING", 3)
    monkeypatch.setenv("RADARMOTION_WEBHOOK_TOKEN", "abc.def\n")
    with webhook(*[500] * 1000) as (host, requests):
        with Outputs(webhook=f"http://{host}") as outputs:
            for _ in range(10):
                outputs.report(seen(), None)
            assert outputs.report(BEAT, None).failed == {"webhook": 7}
        assert outputs.failed == {"webhook": 10}
        monkeypatch.setattr(sending, "MAX_AGE_S", 0.05)
        with Outputs(webhook=f"http://{host}") as outputs:
            outputs.report(seen(), None)
            until(lambda: outputs.failed == {"webhook": 1})
        assert until(lambda: requests)[0][1]["Authorization"] == "Bearer abc.def"


def test_receivers_that_never_answer_hold_up_nothing(take, model, monkeypatch, impatient, caplog):
    for module in "mqtt", "webhook":
        monkeypatch.setattr(f"radarmotion.live.{module}.TIMEOUT_S", 3600)
    with socket.create_server(("127.0.0.1", 0)) as deaf, emulating(take) as emulator:
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        options = {"mqtt": host, "webhook": f"http://{host}", "seconds": 8, **PATIENT_OPTIONS}
        *messages, end = rm.watch(model, emulator.address, CFG, **options)
    count = sum(message.type == "event" for message in messages)
    assert count and end.failed == {"mqtt": count, "webhook": count} and end.frames == 200
    assert len(re.findall(rf"{count} event\(s\) did not reach", caplog.text)) == 2


@pytest.mark.parametrize(
    "address",
    [
        "ftp://a:s3cret@127.0.0.1",
        "{}://a:s3cret",
        "{}://a:1/s3cret@127.0.0.1",
        "{}://a:x@y#s3cret@127.0.0.1",
        "{}://a:[s3cret@127.0.0.1",
        "{}://a:s3cret@",
        "{}://a:s3cret@127..1",
        "{}://a:s3cret@127.0.0.1:70000",
        "{}://a:s3cret@127.0.0.1/a\r\nb",
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(address):
    for argument, scheme in ("mqtt", "mqtt"), ("webhook", "http"):
        with pytest.raises(rm.RadarMotionError, match="HOST") as failure:
            Outputs(**{argument: address.format(scheme)})
        assert "s3cret" not in f"{failure.value} {failure.value.__context__}"
