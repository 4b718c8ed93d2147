import os
from itertools import count, repeat
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.options import File
from radarmotion.cli.output import note, say, say_json, with_flags
from radarmotion.cli.values import option

HEADINGS = {
    "Server": "--host --port",
    "Live view": "--card --config --serial --board --replay --demo",
}

MAY_REPLACE = ("model",)
"""Only if it is a file that the page made."""

_FOLDER = "The only folder that the page reads and writes."
_CONFIG = "With a radar, its config; else that of the recordings."
_HOST = "Any address but loopback needs a token: RADARMOTION_TOKEN, or a new one."


def command(
    folder: Annotated[Path, Argument(metavar="FOLDER", help=_FOLDER)] = Path(),
    model: Annotated[File, option("--model MODEL", "Start with this model's motions.")] = None,
    card: options.Card = None,
    config: Annotated[File, option("--config FILE", _CONFIG, offers=options.CONFIGS)] = None,
    serial: options.Serial = None,
    board: options.Board = None,
    replay: Annotated[File, option("--replay TAKE", "Play this recording.")] = None,
    demo: Annotated[bool, option("--demo", "Watch a simulated person.")] = False,
    host: Annotated[str, option("--host ADDRESS", _HOST)] = "127.0.0.1",
    port: Annotated[int, option("--port N", "0 takes any free port.", min=0, max=65535)] = 8000,
    grammar: options.GrammarFile = None,
    threshold: options.Threshold = None,
    report_unknown: options.ReportUnknown = False,
    zone: options.Zone = None,
    zones: options.Zones = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    log: options.EventLog = None,
    save_takes: options.SaveTakes = None,
    disk_limit_mb: options.DiskLimit = 1000,
    mqtt: options.Mqtt = None,
    webhook: options.Webhook = None,
    name: options.RadarName = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """A web page to watch live, correct labels and teach motions."""
    if sum(map(bool, (card, board, replay, demo))) > 1:
        raise BadParameter("Choose one of --card, --board, --replay and --demo.")
    if ((card or board) and not config) or (serial and not card):
        raise BadParameter("--card and --board need --config, and --serial needs --card.")
    if (log or save_takes or mqtt or webhook) and not (card or board or replay or demo):
        raise BadParameter("There are no live events to keep or send without a radar.")
    thresholds = options.parse_thresholds(threshold)
    from radarmotion.web import server
    from radarmotion.web.folder import Folder

    served = Folder(folder)
    token = server.choose_token(host, os.environ.get("RADARMOTION_TOKEN"))
    with server.listen(host, port) as listener:
        from radarmotion.devices.device import MAX_DELAY_S
        from radarmotion.devices.replay import Replay
        from radarmotion.devices.table import connect
        from radarmotion.live.outputs import Outputs
        from radarmotion.web.app import create_app
        from radarmotion.web.taught import TaughtFile

        taught = TaughtFile(served, model, f"the demo's, seed {seed}" if demo else "")
        if taught.path and not (model and model.samefile(taught.path)):
            note(f"Continuing with {taught.path}. Delete that file to start afresh.")
        model = taught.path or model
        recognizer = rm.Recognizer.load(model, method, device) if model else None
        radar, extras = None, {}
        if card or board:
            limits = {"max_delay_s": MAX_DELAY_S, "unattended": True}
            radar, config = connect(config, card, serial, board, **limits), None
        elif replay:
            radar = Replay(repeat(rm.open(replay, config)), "replay of a recording")
        elif demo:
            from radarmotion.demo import demo_recognizer, demo_take

            recognizer = recognizer or demo_recognizer(seed)
            extras = {f"simulated-{seed}": demo_take(seed)}
            radar = Replay(map(demo_take, count(seed)), "simulated")
        outputs = Outputs(log, save_takes, disk_limit_mb, mqtt, webhook, name)
        app = create_app(
            served,
            recognizer,
            radar,
            extras=extras,
            taught=taught,
            outputs=outputs,
            config=config,
            host=host,
            token=token,
            wording=with_flags,
            scene=options.parse_scene(zone, empty_room, config, height_m, tilt_deg, zones),
            grammar=grammar,
            thresholds=thresholds,
            report_unknown=report_unknown,
        )
        url = server.page_url(listener, token)
        with outputs:
            if as_json:
                say_json({"url": url, "folder": str(served.root)})
            else:
                say(f"Open {url} in a browser. Ctrl-C stops the server.")
            server.run(app, listener)
