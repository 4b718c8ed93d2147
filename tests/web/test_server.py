import asyncio
import socket
from threading import Thread

from fastapi import FastAPI

from radarmotion.web.server import create_server, listen


def test_stopping_during_a_slow_request_prints_no_traceback(capfd):
    app = FastAPI()
    server = create_server(app)
    server.config.timeout_graceful_shutdown = 0

    @app.get("/")
    async def slow():
        server.should_exit = True
        await asyncio.sleep(60)

    with (
        listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()) as client,
    ):
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        thread.join(30)
    printed = capfd.readouterr().err
    assert "Cancel 1 running task" in printed
    assert "Traceback" not in printed
