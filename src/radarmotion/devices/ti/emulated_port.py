"""A stand-in for a serial port, reached as socket://HOST:PORT."""

import socket
from contextlib import suppress

from radarmotion.core.errors import DeviceError

_SEND_S = 5.0


class EmulatedPort:
    """Like a serial port, it has one user at a time, and sends whether or not there is one."""

    def __init__(self, host: str, port: int) -> None:
        try:
            self._listener = socket.create_server((host, port))
        except OSError as failure:
            raise DeviceError(
                f"Cannot use TCP port {port} on {host}: {failure.strerror}. Choose another port."
            ) from None
        self.url = f"socket://{host}:{self._listener.getsockname()[1]}"
        self.is_plugged_in = True
        self._client: socket.socket | None = None

    @property
    def socket(self) -> socket.socket:
        """What to wait on before `serve`."""
        return self._client or self._listener

    def close(self) -> None:
        self.hang_up()
        self._listener.close()

    def hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def serve(self) -> None:
        self.receive()

    def receive(self) -> bytes:
        """What the user has sent. It is nothing when one comes or goes."""
        received, is_new = b"", self._client is None
        with suppress(OSError):
            if self._client:
                received = self._client.recv(1024)
            else:
                self._client = self._listener.accept()[0]
                self._client.settimeout(_SEND_S)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not (self.is_plugged_in and (received or is_new)):
            self.hang_up()
        return received

    def send(self, data: bytes) -> None:
        try:
            if self._client:
                self._client.sendall(data)
        except OSError:
            self.hang_up()
