"""The default method with no training, against two baselines that need none, on the same episodes.

    pip install transformers
    python benchmarks/training_free.py DATA_FOLDER

DATA_FOLDER holds `ci4r-77ghz` and `har60`. Each person is held out in turn. The baselines read the
original pictures, and put ridge regression on:

- cadence: for each of 48 velocity rows, its mean, deviation, maximum and low spectrum over time;
- resnet-18: the third stage of `microsoft/resnet-18`, averaged over time in 7 velocity bands.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

from radarmotion._runtime.disk_cache import DiskCache, digest_file
from radarmotion._runtime.files import atomic_output
from radarmotion.cli.output import reporting, say_table
from radarmotion.data.dataset import Dataset
from radarmotion.evaluate.evaluation import Evaluation
from radarmotion.evaluate.outcomes import Outcome
from radarmotion.evaluate.plan import make_plan
from radarmotion.evaluate.request import Request
from radarmotion.evaluate.run import evaluate_methods
from radarmotion.evaluate.store import Store
from radarmotion.evaluate.summaries import records

TUNING_PEOPLE = {"ci4r-77ghz": {"p10", "p14"}, "har60": set("ABCD")}
CELLS = [("adapt", 1), ("adapt", 5), ("cross", 1), ("cross", 5)]
RESNET = "microsoft/resnet-18"
CADENCE_BINS = 24
RIDGE = 0.5


def picture(path, width, height):
    image = Image.open(path).convert("L").resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(image, np.float32) / 255


def cadence_features(paths):
    rows = np.stack([picture(path, 128, 48) for path in paths])
    spectrum = np.abs(np.fft.rfft(rows, norm="forward"))[..., 1 : CADENCE_BINS + 1]
    summaries = np.stack([rows.mean(axis=2), rows.std(axis=2), rows.max(axis=2)], axis=2)
    return np.concatenate([summaries, np.sqrt(spectrum)], axis=2).reshape(len(paths), -1)


def resnet_features(paths):
    key = Store.key(RESNET, "stage 3, 7 bands", [digest_file(path) for path in paths])
    cached = DiskCache("benchmarks").folder / f"{key}.safetensors"
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(cached, force=True) as scratch:
            save_file({"features": run_resnet(paths)}, scratch)
    return load_file(cached)["features"]


def run_resnet(paths):
    import torch
    from transformers import ResNetForImageClassification

    network = ResNetForImageClassification.from_pretrained(RESNET).resnet.eval()
    stages = torch.nn.Sequential(network.embedder, *network.encoder.stages[:3])
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    features = []
    with torch.inference_mode():
        for path in paths:
            colours = (torch.from_numpy(picture(path, 224, 224)) - mean) / deviation
            maps = stages(colours[None].contiguous(memory_format=torch.channels_last))
            features.append(torch.nn.functional.adaptive_avg_pool2d(maps, (7, 1)).flatten())
    return torch.stack(features).numpy()


def unit_length(features):
    return features / np.linalg.norm(features, axis=1, keepdims=True)


def ridge(support, targets, queries):
    """On features centred on the support's mean: the strongest of the usual normalisations."""
    centre = support.mean(axis=0)
    support, queries = unit_length(support - centre), unit_length(queries - centre)
    gram = support @ support.T + RIDGE * np.eye(len(support))
    return (queries @ support.T @ np.linalg.solve(gram, targets - targets.mean(axis=0))).argmax(1)


def baseline_outcomes(name, features, plan):
    features, labels = unit_length(features)[plan.samples.row], plan.samples.label.to_numpy()
    for cell in plan.cells:
        predicted, classes = [], np.array(cell.classes)
        for episode in cell.episodes:
            targets = labels[episode.support, None] == classes
            best = ridge(features[episode.support], targets, features[episode.query])
            predicted += classes[best].tolist()
        yield (name, cell), Outcome(predicted=predicted)


def measure(folder, name, arguments):
    dataset = Dataset.open(folder / name)
    tuning = [f"person={person}" for person in sorted(TUNING_PEOPLE[name])]
    rules = tuning if arguments.tuning_only else ["person"]
    return [row for rule in rules for row in measure_held_out(dataset, rule, arguments)]


def measure_held_out(dataset, hold_out, arguments):
    options = {
        "hold_out": [hold_out],
        "protocols": ["adapt", "cross"],
        "shots": [1, 5],
        "episodes": arguments.episodes,
        "seed": arguments.seed,
        "steps": 0,
    }
    if arguments.baselines_only:
        plan, outcomes = make_plan(dataset, Request(**options)), {}
    else:
        evaluation = evaluate_methods(dataset, methods=["default"], base=arguments.base, **options)
        plan, outcomes = evaluation.plan, dict(evaluation.outcomes)
    paths = [entry.path for entry in plan.dataset]
    outcomes.update(baseline_outcomes("cadence", cadence_features(paths), plan))
    outcomes.update(baseline_outcomes("resnet-18", resnet_features(paths), plan))
    methods = [{"method": name, "untrained": False} for name in dict(outcomes.keys())]
    return records(Evaluation(plan, methods, outcomes).results)


def summarise(name, rows, people):
    """The mean accuracy of each method in each cell, and the default's error beside the best."""
    tuning = {f"person={person}" for person in TUNING_PEOPLE[name]}
    rows = [r for r in rows if people == "all" or (r["held_out"] in tuning) == (people == "tuning")]
    accuracies = {}
    for method in dict.fromkeys(row["method"] for row in rows):
        own = [row for row in rows if row["method"] == method]
        cells = [[r["accuracy"] for r in own if (r["protocol"], r["shots"]) == c] for c in CELLS]
        accuracies[method] = np.mean(cells, axis=1)
    lines = [[name, people, m, *(f"{100 * a:.1f}" for a in own)] for m, own in accuracies.items()]
    if "default" in accuracies:
        least_error = 1 - np.maximum(accuracies["cadence"], accuracies["resnet-18"])
        ratios = (1 - accuracies["default"]) / least_error
        lines.append([name, people, "error / best baseline's", *(f"{r:.2f}" for r in ratios)])
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=TUNING_PEOPLE, default=list(TUNING_PEOPLE))
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--base", type=Path, help="a model whose encoder replaces the shipped one")
    parser.add_argument("--baselines-only", action="store_true")
    parser.add_argument("--tuning-only", action="store_true", help="test the tuning people only")
    parser.add_argument("--json", type=Path, help="write every person's figures here")
    arguments = parser.parse_args()
    with reporting():
        rows = {name: measure(arguments.folder, name, arguments) for name in arguments.sets}
    groups = ["tuning"] if arguments.tuning_only else ["tuning", "others", "all"]
    say_table(
        ["Data", "People", "Method", *(f"{protocol} {shots}" for protocol, shots in CELLS)],
        [
            line
            for name in rows
            for people in groups
            for line in summarise(name, rows[name], people)
        ],
    )
    print(
        f"Accuracy in %, {arguments.episodes} episodes a person, no training on radar data (0 s)."
    )
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
