"""Where a capture card is, and which of our own addresses reaches it."""

import errno
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import Self

from radarmotion.core.errors import DeviceError
from radarmotion.devices.dca1000.wire import COMMAND_PORT, DATA_PORT


@dataclass(frozen=True)
class CardAddress:
    host: str
    command_port: int = COMMAND_PORT
    data_port: int = DATA_PORT
    """The port on this computer that the card sends samples to."""

    @classmethod
    def parse(cls, text: "str | CardAddress") -> Self:
        """Read `HOST`, `HOST:COMMAND_PORT` or `HOST:COMMAND_PORT:DATA_PORT`."""
        host, *ports = str(text).strip().split(":")
        try:
            address = IPv4Address("127.0.0.1" if host.lower() == "localhost" else host)
            numbers = [int(port) for port in ports]
            is_one_host = not (
                address.is_multicast or address.is_unspecified or address.is_reserved
            )
            if is_one_host and len(numbers) <= 2 and all(0 < port < 65536 for port in numbers):
                return cls(str(address), *numbers)
        except ValueError:
            pass
        raise DeviceError(
            f"Expected the IPv4 address of one card, but found {text!r}. Write it as 127.0.0.2, "
            "or with its command and data ports as 127.0.0.2:4096:4098."
        )

    def __str__(self) -> str:
        if (self.command_port, self.data_port) == (COMMAND_PORT, DATA_PORT):
            return self.host
        return f"{self.host}:{self.command_port}:{self.data_port}"

    @property
    def is_loopback(self) -> bool:
        return IPv4Address(self.host).is_loopback

    def local_host(self) -> str:
        """Our address on the route to the card. Finding it sends nothing."""
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.connect((self.host, self.command_port))
            except OSError as failure:
                raise DeviceError(
                    f"No network reaches {self.host} ({failure.strerror}). Plug in the card's "
                    "Ethernet cable, and give that port the fixed address that the card sends to."
                ) from None
            return str(probe.getsockname()[0])


def bind_udp(host: str, port: int) -> socket.socket:
    bound = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        bound.bind((host, port))
    except OSError as failure:
        bound.close()
        fix = (
            "Close the program that holds it: mmWave Studio, TI's DCA1000 tool or another "
            "radarmotion."
            if failure.errno == errno.EADDRINUSE
            else "Choose an address of this computer; on macOS, loopback is 127.0.0.1 alone."
        )
        raise DeviceError(
            f"Cannot use UDP port {port} on {host}: {failure.strerror}. {fix}"
        ) from None
    return bound
