"""An ONNX file that carries the rest of a model in its metadata.

Protobuf messages merge when they are put end to end. So the file is the graph, followed by one
metadata entry that ends with two lengths and a checksum. Any ONNX tool opens it, and we read and
write it with none.
"""

import base64
import hashlib
from pathlib import Path

from radarmotion._runtime.files import PathLike

KEY = b"radarmotion.model"
_METADATA_FIELD, _KEY_FIELD, _VALUE_FIELD = 14, 1, 2
_DIGEST_LENGTH = 64


def is_onnx(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".onnx"


def attach(graph: bytes, payload: bytes) -> bytes:
    text = base64.b64encode(payload)
    value = b"%b %d %d " % (text, len(text), len(graph)) + bytes(_DIGEST_LENGTH)
    entry = _field(_KEY_FIELD, KEY) + _field(_VALUE_FIELD, value)
    covered = graph + _field(_METADATA_FIELD, entry)[:-_DIGEST_LENGTH]
    return covered + _digest(covered)


def detach(content: bytes) -> tuple[bytes, bytes]:
    """The graph and the payload. Raises `ValueError` unless the bytes are as `attach` left them."""
    if KEY not in content:
        raise ValueError("it was not written by `radarmotion export`")
    covered = content[:-_DIGEST_LENGTH]
    if _digest(covered) != content[-_DIGEST_LENGTH:]:
        raise ValueError("its checksum does not match")
    rest, text_length, graph_length = covered.rsplit(maxsplit=2)
    return rest[: int(graph_length)], base64.b64decode(rest[-int(text_length) :])


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field: its tag, its length in groups of 7 bits, its bytes."""
    head, length = [number << 3 | 2], len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content
