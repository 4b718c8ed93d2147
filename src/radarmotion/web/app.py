"""The routes of the page."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, WebSocket, WebSocketDisconnect
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field, StringConstraints

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.timeline import Event
from radarmotion.devices.device import Device
from radarmotion.recognizer import Recognizer
from radarmotion.web.broadcast import Broadcast
from radarmotion.web.editor import ModelEditor
from radarmotion.web.folder import ChangedMeanwhile, Folder
from radarmotion.web.guard import Guard, require_token
from radarmotion.web.review import Review

STATIC = Path(__file__).parent / "static"
# Windows takes these from its registry, where .js is often wrong.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_SEND_EVERY_S = 0.04
_KEEP_ALIVE_S = 1.0

Label = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]
Seconds = Annotated[float, Field(allow_inf_nan=False, ge=-1e8, le=1e8)]
Name = Annotated[str, Field(max_length=1000)]
NameInQuery = Annotated[str, Query(max_length=1000)]


class Named(BaseModel):
    label: Label


class MarkedSegment(Named):
    start_s: Seconds
    end_s: Seconds


class Enrolment(MarkedSegment):
    path: Name | None = None
    """None for the live stream."""


class Correction(BaseModel):
    path: Name
    version: Name | None
    """Of the label file that was edited, or None if there was none."""
    events: list[MarkedSegment]


def create_app(
    folder: Folder,
    recognizer: Recognizer | None = None,
    device: Device | None = None,
    *,
    extras: Mapping[str, Recording] | None = None,
    as_onnx: bool = False,
    config: Any = None,
    host: str = "127.0.0.1",
    token: str | None = None,
    wording: Callable[[str], str] = str,
    **options: Any,
) -> FastAPI:
    """The page for a folder, with a live view if there is a device.

    `as_onnx` is how what is taught is saved, and `wording` rewrites errors for the user. The
    options are those of `Recognizer.recognize`.
    """
    require_token(host, token)
    editor = ModelEditor(folder, recognizer, as_onnx)
    review = Review(folder, editor, config, extras or {}, **options)
    broadcast = Broadcast(editor, device, wording, **options) if device else None

    @asynccontextmanager
    async def streaming(_: FastAPI) -> AsyncIterator[None]:
        if broadcast:
            broadcast.start()
        try:
            yield
        finally:
            if broadcast:
                await asyncio.to_thread(broadcast.stop)

    app = FastAPI(lifespan=streaming, openapi_url=None)
    app.add_middleware(Guard, host=host, token=token)
    for kind in (RadarMotionError, RequestValidationError, OSError):
        app.add_exception_handler(kind, partial(_explain, wording))
    _add_recording_routes(app, review)
    _add_model_routes(app, review, editor, broadcast)
    files = {path.name: path for path in STATIC.iterdir()} | {"": STATIC / "index.html"}

    @app.get("/{name:path}", response_model=None)
    async def static_file(name: str) -> FileResponse | JSONResponse:
        if name not in files:
            return JSONResponse({"error": "There is no such page."}, 404)
        return FileResponse(files[name], media_type=_MEDIA_TYPES.get(files[name].suffix))

    return app


def _add_recording_routes(app: FastAPI, review: Review) -> None:
    @app.get("/api/recordings")
    def recordings() -> dict[str, Any]:
        paths, is_complete = review.names()
        return {"paths": paths, "is_complete": is_complete}

    @app.get("/api/recording")
    def recording(path: NameInQuery) -> dict[str, Any]:
        return review.open(path)

    @app.get("/api/proposal")
    def proposal(path: NameInQuery) -> dict[str, Any]:
        return {"events": review.propose(path)}

    @app.put("/api/labels")
    def labels(correction: Correction) -> dict[str, Any]:
        events = [Event(e.start_s, e.end_s, e.label) for e in correction.events]
        return review.save(correction.path, events, correction.version)


def _add_model_routes(
    app: FastAPI, review: Review, editor: ModelEditor, broadcast: Broadcast | None
) -> None:
    @app.get("/api/state")
    def state() -> dict[str, Any]:
        return {"model": editor.describe(), "source": broadcast and broadcast.device.title}

    @app.post("/api/enrol")
    def enrol(marked: Enrolment) -> dict[str, Any]:
        if marked.path is not None:
            clip = review.clip(marked.path, marked.start_s, marked.end_s)
        elif broadcast:
            clip = broadcast.clip(marked.start_s, marked.end_s)
        else:
            raise DataError("No radar is connected. Mark the motion in a recording.")
        editor.enroll(marked.label, clip)
        return editor.describe()

    @app.post("/api/forget")
    def forget(named: Named) -> dict[str, Any]:
        editor.forget(named.label)
        return editor.describe()

    @app.websocket("/api/live")
    async def live(socket: WebSocket) -> None:
        if broadcast is None:
            await socket.close()
            return
        await socket.accept()
        # The page sends nothing, so whatever arrives is the end of the connection.
        closed = asyncio.ensure_future(socket.receive())
        seen, shown_model, sent_s = 0, None, 0.0
        with suppress(WebSocketDisconnect, RuntimeError):
            while not closed.done():
                messages, seen = broadcast.since(seen)
                if editor.recognizer is not shown_model:
                    shown_model = editor.recognizer
                    messages.insert(0, {"type": "model", **editor.describe()})
                if messages or time.monotonic() - sent_s > _KEEP_ALIVE_S:
                    await socket.send_json(messages)
                    sent_s = time.monotonic()
                await asyncio.wait([closed], timeout=_SEND_EVERY_S)
        closed.cancel()


async def _explain(wording: Callable[[str], str], _: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"Bad {first['loc'][-1]}: {first['msg']}."}, 422)
    if isinstance(error, OSError):
        return JSONResponse({"error": f"A file could not be used: {error.strerror}."}, 400)
    status = 409 if isinstance(error, ChangedMeanwhile) else 400
    return JSONResponse({"error": wording(str(error))}, status)
