import sys
from contextlib import closing
from typing import Annotated

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.output import say, say_json
from radarmotion.cli.values import option

_SECONDS = "End after this many seconds of stream."
_MAX_DELAY = "Skip frames that have waited this many seconds."


def command(
    model: options.Model,
    config: options.RadarConfig,
    card: options.Card = None,
    serial: options.Serial = None,
    board: options.Board = None,
    seconds: Annotated[float | None, option("--seconds S", _SECONDS, min=0)] = None,
    grammar: options.GrammarFile = None,
    threshold: options.Threshold = None,
    report_unknown: options.ReportUnknown = False,
    zone: options.Zone = None,
    zones: options.Zones = None,
    empty_room: options.EmptyRoomTake = None,
    height_m: options.Height = None,
    tilt_deg: options.Tilt = None,
    wait: options.Wait = 15.0,
    stall: options.Stall = 2.0,
    max_delay: Annotated[float, option("--max-delay S", _MAX_DELAY, min=0)] = 5.0,
    log: options.EventLog = None,
    save_takes: options.SaveTakes = None,
    disk_limit_mb: options.DiskLimit = 1000,
    mqtt: options.Mqtt = None,
    webhook: options.Webhook = None,
    name: options.RadarName = None,
    method: options.OwnMethod = None,
    device: options.Device = "auto",
    as_json: Annotated[bool, option("--json", "Print JSON lines on a terminal too.")] = False,
) -> None:
    """Recognise motions as they happen, one a line.

    A pipe or a file gets JSON lines; a terminal gets plain ones.
    """
    options.require_one_radar(card, serial, board)
    from radarmotion.devices.table import connect
    from radarmotion.live.signals import stop_on_signals

    thresholds = options.parse_thresholds(threshold)
    with stop_on_signals() as stop:
        limits = {"wait_s": wait, "stall_s": stall, "max_delay_s": max_delay}
        radar = connect(config, card, serial, board, **limits)
        from radarmotion.live.outputs import Outputs
        from radarmotion.live.watch import Watcher

        outputs = Outputs(log, save_takes, disk_limit_mb, mqtt, webhook, name)
        watcher = Watcher(
            rm.Recognizer.load(model, method, device),
            radar,
            seconds=seconds,
            stop=stop,
            scene=options.parse_scene(zone, empty_room, None, height_m, tilt_deg, zones),
            outputs=outputs,
            grammar=grammar,
            thresholds=thresholds,
            report_unknown=report_unknown,
        )
        with outputs, closing(watcher.messages()) as messages:
            for message in messages:
                if as_json or not sys.stdout.isatty():
                    say_json(message.to_json())
                elif line := message.to_text():
                    say(line)
