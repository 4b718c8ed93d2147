"""Teaching a stretch that was marked, live or in a take, from whoever performs in it."""

from radarmotion.core.annotations import is_unknown
from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.live.messages import now
from radarmotion.preprocess.performer import likeliest
from radarmotion.preprocess.stretches import cut, surroundings
from radarmotion.recognizer import Recognizer
from radarmotion.web.editor import Change, ModelEditor
from radarmotion.web.kept_stream import KeptStream
from radarmotion.web.requests import Enrolment
from radarmotion.web.review import Review, has_seconds
from radarmotion.web.strips import Json


def teach(sent: Enrolment, editor: ModelEditor, origin: Review | KeptStream) -> Json:
    """The new model's description, with the `track` that it learnt from if there are several."""
    if is_unknown(sent.label):
        raise DataError(f"{sent.label!r} stands for untaught motion. Choose another name.")
    path, start_s, end_s = sent.path or "", sent.start_s, sent.end_s
    around, chosen = surroundings(start_s, end_s), None
    source = origin.source(path) if isinstance(origin, Review) else None

    def add(recognizer: Recognizer) -> None:
        nonlocal chosen
        if source and not has_seconds(source):
            return recognizer.add(sent.label, source, name=path)
        if isinstance(origin, Review):
            tracks = origin.tracks(recognizer, path, around, sent.track is not None)
        else:
            tracks = origin.tracks(around)
        if len(tracks) > 1:
            marked = Event(start_s, end_s, sent.label)
            chosen = likeliest(tracks, marked) if sent.track is None else sent.track
        track = sent.track or chosen or 0
        if track and track not in tracks:
            raise DataError(f"Track {track} was not there at that time. Choose another lane.")
        if isinstance(origin, Review):
            timed = [(seen.start_s, seen.clip) for n, seen in tracks.items() if n == track]
            clip, name = cut(timed, start_s, end_s), f"{path} {start_s:.1f}-{end_s:.1f} s"
        else:
            clip = origin.clip(start_s, end_s, track)
            name = f"marked {now().astimezone():%Y-%m-%d %H:%M:%S}"
        return recognizer.add(sent.label, clip, name=name)

    described = editor.change(Change(sent.ticket, f"teach “{sent.label}”"), add, source)
    return described | {"track": chosen}
