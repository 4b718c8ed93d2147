from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated

import radarmotion as rm
from radarmotion.cli import options
from radarmotion.cli.output import say, say_json, say_table
from radarmotion.cli.results import timeline_json
from radarmotion.cli.values import option


def command(
    out: Annotated[Path | None, option("--out DIR", "By default a new radarmotion-demo.")] = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Run the whole job on simulated data, with no hardware and no download."""
    from radarmotion._runtime.files import atomic_folder
    from radarmotion.demo import EXAMPLES_PER_CLASS, demo_recognizer, demo_take, side_by_side
    from radarmotion.events.labels import write_labels
    from radarmotion.plot.figures import save_picture, timeline_figure
    from radarmotion.sources.readers import open_source

    names = (Path("radarmotion-demo" + (f"-{n}" if n > 1 else "")) for n in count(1))
    out = out or next(name for name in names if force or not name.exists())
    with atomic_folder(out, force) as folder:
        recognizer, take = demo_recognizer(seed), demo_take(seed)
        timeline = recognizer.recognize(take)
        recognizer.save(folder / "model.safetensors")
        write_labels(folder / "events.csv", timeline.events)
        write_labels(folder / "truth.csv", take.events, scores=False)
        title = "Simulated: five examples a motion from one person, found in a take of another"
        figure = timeline_figure(open_source(take), timeline, take.events, title)
        save_picture(figure, folder / "timeline.png")
    if as_json:
        truth = [asdict(event) for event in take.events]
        say_json({"simulated": True, **timeline_json(timeline), "truth": truth, "out": str(out)})
        return
    say("All data here is simulated.")
    say(f"Enrolled {EXAMPLES_PER_CLASS} takes each of {', '.join(recognizer.classes)}.")
    say(f"Recognised in {take.duration_s:.0f} s of another person:\n")
    rows = [
        (*_cells(found), f"{found.score:.2f}" if found else "", *_cells(true))
        for found, true in side_by_side(timeline.events, take.events)
    ]
    say_table(("found", "seconds", "score", "truth", "seconds"), rows)
    say(f"\nThe sequence is {'legal' if timeline.legal else 'illegal'}.")
    say(f"Wrote {out / 'timeline.png'}, with the model and the events beside it.")


def _cells(event: "rm.Event | None") -> tuple[str, str]:
    return (event.label, f"{event.start_s:4.1f} to {event.end_s:4.1f}") if event else ("-", "")
