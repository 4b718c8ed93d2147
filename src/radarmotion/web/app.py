"""The page's server, put together."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse

from radarmotion.capture.recording import Recording
from radarmotion.core.errors import RadarMotionError
from radarmotion.devices.device import Device
from radarmotion.dsp.scene import Scene
from radarmotion.live.outputs import Outputs
from radarmotion.recognizer import Recognizer
from radarmotion.web import routes
from radarmotion.web.broadcast import Broadcast
from radarmotion.web.editor import ModelEditor
from radarmotion.web.folder import Folder
from radarmotion.web.guard import Guard, require_token
from radarmotion.web.label_files import ChangedMeanwhile
from radarmotion.web.review import Review
from radarmotion.web.taught import TaughtFile

STATIC = Path(__file__).parent / "static"
# Windows takes these from its registry, where .js is often wrong.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    folder: Folder,
    recognizer: Recognizer | None = None,
    device: Device | None = None,
    *,
    extras: Mapping[str, Recording] | None = None,
    taught: TaughtFile | None = None,
    outputs: Outputs | None = None,
    config: Any = None,
    host: str = "127.0.0.1",
    token: str | None = None,
    wording: Callable[[str], str] = str,
    scene: Scene | None = None,
    **options: Any,
) -> FastAPI:
    """The page for a folder, with a live view if there is a device.

    `taught` is where changes to the model are saved, `outputs` get the live events, and `wording`
    rewrites errors for the user. The options are those of `Recognizer.recognize`.
    """
    require_token(host, token)
    editor = ModelEditor(taught or TaughtFile(folder), recognizer, **options)
    review = Review(folder, editor, config, extras or {}, scene, wording, **options)
    watching = {"scene": scene, "outputs": outputs, **options}
    broadcast = Broadcast(editor, device, wording, **watching) if device else None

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
    routes.add_take_routes(app, review)
    routes.add_model_routes(app, editor, review, broadcast)
    routes.add_live_routes(app, folder, editor, broadcast, scene or Scene())
    files = {path.name: path for path in STATIC.iterdir()} | {"": STATIC / "index.html"}

    @app.get("/{name:path}", response_model=None)
    async def static_file(name: str) -> FileResponse | JSONResponse:
        if name not in files:
            return JSONResponse({"error": "There is no such page."}, 404)
        return FileResponse(files[name], media_type=_MEDIA_TYPES.get(files[name].suffix))

    return app


async def _explain(wording: Callable[[str], str], _: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"Bad {first['loc'][-1]}: {first['msg']}."}, 422)
    if isinstance(error, OSError):
        return JSONResponse({"error": f"A file could not be used: {error.strerror}."}, 400)
    status = 409 if isinstance(error, ChangedMeanwhile) else 400
    return JSONResponse({"error": wording(str(error))}, status)
