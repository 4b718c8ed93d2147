from typing import Annotated

from typer import BadParameter

import radarmotion as rm
from radarmotion._runtime import file_kinds
from radarmotion._runtime.files import check_output
from radarmotion._runtime.launch import is_first_process
from radarmotion.cli import options
from radarmotion.cli.results import say_saved
from radarmotion.cli.values import option

_BATCHES = "Average this many batches a step; at least one a process."


def command(
    data: options.Data,
    out: options.ModelOut,
    method: options.Method = None,
    preset: options.Preset = None,
    inputs: options.Input = None,
    base: options.Base = None,
    steps: options.Steps = None,
    minutes: options.Minutes = None,
    until_plateau: options.UntilPlateau = False,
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
    grammar: options.GrammarFile = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    batches: Annotated[int, option("--batches N", _BATCHES, min=1)] = 1,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a method on many takes, or fine-tune a model.

    After a stop, the same command resumes from MODEL.checkpoint.
    """
    from radarmotion.model.onnx_file import is_onnx

    kinds = options.parse_kinds(inputs)
    if is_onnx(out):
        raise BadParameter("Train to a .safetensors file, and then `export` that to ONNX.")
    if is_first_process():
        check_output(out, force, file_kinds.MODEL)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    recognizer = rm.Recognizer.train(
        rm.Dataset.open(data, where or (), config, pattern).of_track(track),
        method,
        base=base,
        preset=preset,
        inputs=kinds,
        grammar=grammar,
        idle=idle or (),
        steps=steps,
        minutes=minutes,
        until_plateau=until_plateau,
        seed=seed,
        device=device,
        batches=batches,
        checkpoint=checkpoint,
        scene=options.parse_scene(zone, empty_room, config, height_m, tilt_deg, zones),
    )
    if is_first_process():
        recognizer.save(out, force)
        checkpoint.unlink(missing_ok=True)
        say_saved(recognizer, out, as_json)
