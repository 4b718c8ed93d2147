from typing import Annotated

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output
from radarmotion.cli import options
from radarmotion.cli.options import Text, Texts
from radarmotion.cli.results import say_saved
from radarmotion.cli.values import check_methods, option

MAY_REPLACE = ("base",)
"""Adding examples to a model in place loses nothing."""

HEADINGS = {"Model": "--background"}

_METHOD = "A method of yours that needs no training, or the one to trust in --base."


def command(
    data: options.Data,
    out: options.ModelOut,
    base: options.Base = None,
    remove: Annotated[Texts, option("--remove LABEL", "Drop this class of --base first.")] = None,
    background: options.Background = None,
    where: options.Where = None,
    pattern: options.Pattern = None,
    config: options.Config = None,
    zone: options.Zone = None,
    zones: options.Zones = None,
    track: options.Track = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    idle: options.Idle = None,
    inputs: options.Input = None,
    grammar: options.GrammarFile = None,
    method: Annotated[Text, option("--method MODULE:CLASS", _METHOD, check_methods)] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Learn motions from a few examples each, with no training run.

    With --base, the examples add classes to that model or extend its own. Where a class still has
    takes from `train` as its examples, they take their place; what training learnt stays.
    """
    from radarmotion.data.streams import open_streams

    kinds = options.parse_kinds(inputs)
    check_output(out, force, file_kinds.MODEL)
    dataset = rm.Dataset.open(data, where or (), config, pattern).of_track(track)
    recognizer = rm.Recognizer.enroll(
        dataset,
        base,
        method=method,
        inputs=kinds,
        grammar=grammar,
        idle=idle or (),
        remove=remove or (),
        background=open_streams(background, config) if background else None,
        scene=options.parse_scene(zone, empty_room, config, height_m, tilt_deg, zones),
    )
    recognizer.save(out, force)
    say_saved(recognizer, out, as_json)
