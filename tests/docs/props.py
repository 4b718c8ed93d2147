"""The files that the reference pages take for granted, small and simulated."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import radarmotion as rm
from radarmotion.capture.take import write_take
from radarmotion.cli import main
from radarmotion.data.dataset import write_index
from radarmotion.events.labels import write_labels
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import simulate_room
from tests.live import rig

CLASSES = ("walk", "run", "jump", "squat", "stand_up")
SCRIPT = ("walk", "squat", "stand_up")
CLIP = "jump"
COPIES = {"study": "examples", "newcomer": "examples", "base.safetensors": "home.safetensors"}
"""Names that stand for the same thing."""


def make_props(folder):
    def save(name, script, seed):
        take = rm.simulate_take(script, rig.CONFIG, pause_s=(0.8, 1), seed=seed)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_take(folder / name, take)
        return take

    rows = []
    for label in CLASSES:
        for person in ("anna", "ben"):
            for number in range(2):
                path = f"{label}/{person}{number}.bin"
                save(f"examples/{path}", [label], len(rows))
                rows.append({"path": path, "label": label, "person": person})
    write_index(folder / "examples/index.csv", rows)
    rm.Recognizer.enroll(folder / "examples").save(folder / "home.safetensors")

    write_labels(folder / "take.csv", save("take.bin", SCRIPT, 100).events)
    save("clip.bin", [CLIP], 101)
    for number in (1, 2):
        save(f"fall{number}.bin", ["fall"], number)
        save(f"takes/{number}.bin", ["walk"], 200 + number)
    save("a.bin", [CLIP], 102)
    with suppress(SystemExit):
        main(["features", str(folder / "clip.bin"), "--out", str(folder / "b.png")])
    write_take(folder / "empty.bin", simulate_room(Room(), rig.CONFIG, duration_s=2))
    shutil.copy(rig.CFG, folder / "radar.cfg")
    (folder / "rules.txt").write_text("walk -> squat -> stand up -> walk\n", encoding="utf-8")


def provide(props, example):
    """Copy here each prop that the example reads."""
    for name in re.findall(r"[\w.-]+", re.sub(r"--(out|picture) \S+", "", example)):
        source = props / COPIES.get(name, name)
        if name.strip(".") and source.exists() and not Path(name).exists():
            (shutil.copytree if source.is_dir() else shutil.copy)(source, name)
            if source.suffix == ".bin":
                shutil.copy(source.with_suffix(".json"), ".")
