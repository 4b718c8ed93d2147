"""The routes of the page."""

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import asdict

from fastapi import FastAPI, Response, WebSocket, WebSocketDisconnect

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import UNKNOWN, Event
from radarmotion.dsp.scene import Scene
from radarmotion.live.messages import now
from radarmotion.web import requests
from radarmotion.web.broadcast import Broadcast
from radarmotion.web.editor import Change, ModelEditor
from radarmotion.web.folder import Folder
from radarmotion.web.requests import NameInQuery
from radarmotion.web.review import Review
from radarmotion.web.strips import Json
from radarmotion.web.teaching import teach

_SEND_EVERY_S = 0.04
_KEEP_ALIVE_S = 1.0


def add_take_routes(app: FastAPI, review: Review) -> None:
    app.get("/api/recordings")(review.names)
    app.get("/api/progress")(review.progress)

    @app.get("/api/recording")
    def recording(path: NameInQuery) -> Json:
        return review.open(path)

    @app.get("/api/spectrogram")
    def spectrogram(path: NameInQuery, track: int) -> Json:
        return review.spectrogram(path, track)

    @app.get("/api/inspection")
    def inspection(path: NameInQuery) -> Json:
        return review.inspect(path)

    @app.get("/api/proposal")
    def proposal(path: NameInQuery) -> Json:
        return {"events": review.propose(path)}

    @app.put("/api/labels")
    def labels(sent: requests.Correction) -> Json:
        marked = [
            (Event(e.start_s, e.end_s, e.label, track=e.track), e.columns) for e in sent.events
        ]
        return review.save(sent.path, marked, sent.version, sent.overrides)


def add_model_routes(
    app: FastAPI, editor: ModelEditor, review: Review, broadcast: Broadcast | None
) -> None:
    @app.get("/api/examples")
    def examples(label: NameInQuery) -> Json:
        return {"examples": editor.examples(label)}

    @app.post("/api/enrol")
    def enrol(sent: requests.Enrolment) -> Json:
        return teach(sent, editor, review if sent.path else _live(broadcast).kept)

    @app.post("/api/verdict")
    def verdict(sent: requests.Verdict) -> Json:
        event, clip, times_s = _live(broadcast).kept.event(sent.name)
        label, word = (event.label, "right") if sent.is_right else (UNKNOWN, "wrong")
        change = Change(sent.ticket, f"mark “{event.label}” {word}")
        return editor.change(
            change, lambda model: model.add(label, clip, between_s=times_s, name=sent.name)
        )

    @app.post("/api/forget")
    def forget(sent: requests.Forgetting) -> Json:
        change = Change(sent.ticket, f"forget “{sent.label}”")
        return editor.change(change, lambda model: model.remove(sent.label))

    @app.post("/api/rename")
    def rename(sent: requests.Renaming) -> Json:
        change = Change(sent.ticket, f"rename “{sent.label}”")
        return editor.change(change, lambda model: model.rename(sent.label, sent.to))

    @app.post("/api/remove-example")
    def remove_example(sent: requests.Removal) -> Json:
        change = Change(sent.ticket, f"remove {sent.name}")
        return editor.change(change, lambda model: model.remove_example(sent.name))

    @app.post("/api/cancel")
    def cancel(sent: requests.Ticketed) -> Json:
        return editor.cancel(sent.ticket)

    @app.post("/api/undo")
    def undo(sent: requests.Undoing) -> Json:
        return editor.undo(sent.revision)


def add_live_routes(
    app: FastAPI, folder: Folder, editor: ModelEditor, broadcast: Broadcast | None, scene: Scene
) -> None:
    folder_id = hashlib.sha256(bytes(folder.root)).hexdigest()[:16]
    backlogs = (broadcast.messages, broadcast.events) if broadcast else ()

    @app.get("/api/state")
    def state() -> Json:
        source = broadcast and broadcast.device.title
        zones = (editor.recognizer.scene_with(scene) if editor.recognizer else scene).zones
        server = {"source": source, "folder": folder_id, "zones": [*map(asdict, zones)]}
        return {"type": "state", "model": editor.description} | server

    @app.get("/api/events.csv")
    def events() -> Response:
        table = _live(broadcast).kept.table(editor.description["taught"])
        name = f"events-{now().astimezone():%Y%m%d-%H%M%S}.csv"
        return Response(
            table, 200, {"Content-Disposition": f"attachment; filename={name}"}, "text/csv"
        )

    @app.post("/api/take")
    def take(sent: requests.NamedStretch) -> Json:
        saved = _live(broadcast).watcher.save(sent.start_s, sent.end_s, sent.label, folder.root)
        return {"path": folder.name_of(saved)}

    @app.websocket("/api/live")
    async def live(socket: WebSocket) -> None:
        await socket.accept()
        # The page sends nothing, so whatever arrives is the end of the connection.
        closed = asyncio.ensure_future(socket.receive())
        seen, shown_model, sent_s = dict.fromkeys(backlogs, 0), None, 0.0
        with suppress(WebSocketDisconnect, RuntimeError):
            while not closed.done():
                messages = [] if editor.description is shown_model else [state()]
                shown_model = messages[0]["model"] if messages else shown_model
                for backlog in backlogs:
                    fresh, seen[backlog] = backlog.since(seen[backlog])
                    messages += fresh
                if messages or time.monotonic() - sent_s > _KEEP_ALIVE_S:
                    await socket.send_json(messages)
                    sent_s = time.monotonic()
                await asyncio.wait([closed], timeout=_SEND_EVERY_S)
        closed.cancel()


def _live(broadcast: Broadcast | None) -> Broadcast:
    if broadcast is None:
        raise DataError("No radar is connected. Mark the motion in a recording.")
    return broadcast
