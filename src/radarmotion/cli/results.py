"""How models, timelines and scores are shown."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import radarmotion as rm
from radarmotion.cli.output import say, say_json, say_table


def say_saved(recognizer: "rm.Recognizer", path: Path, as_json: bool) -> None:
    method, classes = recognizer.method.name, recognizer.classes
    if as_json:
        say_json({"model": str(path), "method": method, "classes": classes})
    else:
        known = f"the classes {', '.join(classes)}" if classes else "no classes"
        say(f"Wrote {path}: the method {method}, with {known}.")


def timeline_json(timeline: "rm.Timeline") -> dict[str, Any]:
    return {
        "events": [asdict(event) for event in timeline],
        "legal": timeline.legal,
        "violations": [asdict(violation) for violation in timeline.violations],
        "gaps": [gap._asdict() for gap in timeline.gaps],
        "duration_s": round(timeline.duration_s, 6),
    }


def say_timeline(timeline: "rm.Timeline", has_grammar: bool) -> None:
    if timeline.events:
        say_table(*timeline.table())
    else:
        say(f"No enrolled motion in {timeline.duration_s:.1f} s.")
    if timeline.gaps:
        say(timeline.gaps_text())
    if has_grammar:
        say("The sequence is legal." if timeline.legal else "The sequence is illegal:")
    has_tracks = any(event.track for event in timeline)
    for violation in timeline.violations:
        say(f"  {f'Track {violation.track}: ' * has_tracks}{violation.message}")


def say_evaluation(evaluation: "rm.Evaluation") -> None:
    for table in evaluation.tables():
        say(table.title)
        say_table(table.header, table.rows)
        say()
    for line in evaluation.remarks():
        say(line)
