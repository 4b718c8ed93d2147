"""The page put together for a folder, a radar or the simulator."""

from typing import Any

from fastapi import FastAPI

from radarmotion.recognizer import Recognizer
from radarmotion.web.app import create_app
from radarmotion.web.broadcast import Broadcast
from radarmotion.web.folder import Folder
from radarmotion.web.review import Review
from radarmotion.web.sources import Source
from radarmotion.web.teacher import Teacher


def build_site(
    folder: Folder,
    recognizer: Recognizer | None = None,
    source: Source | None = None,
    *,
    as_onnx: bool = False,
    config: Any = None,
    host: str = "127.0.0.1",
    token: str | None = None,
    **options: Any,
) -> FastAPI:
    """`as_onnx` is how what is taught is saved. The options are those of `Recognizer.recognize`."""
    teacher = Teacher(folder, recognizer, as_onnx)
    review = Review(folder, teacher, config, source.takes if source else {}, **options)
    broadcast = Broadcast(teacher, source, **options) if source else None
    return create_app(review, teacher, broadcast, host, token)
