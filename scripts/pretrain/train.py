"""Pretrain an encoder of the default method, with its background. See docs/model-card.md."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import bodies
import clouds
import numpy as np
import spectrograms
import torch
from episodes import FAMILY, FIRST, SOURCE, STOP, Catalogue, Episodes, draw_episodes
from loss import MAX_FAMILIES, Learner
from muon import Muon
from numpy.random import Generator
from safetensors.numpy import load_file, save_file
from torch import Tensor

from radarmotion.core.maps import Kind
from radarmotion.methods.default.network import MotionEncoder
from radarmotion.model.method import Training
from radarmotion.nn.devices import pick_device
from radarmotion.nn.loop import fit
from radarmotion.nn.weights import load_arrays, seeded, to_arrays

SOURCE_ODDS = (0.5, 0.3, 0.2)
"""Of made-up classes, daily life and motion capture. Any further source is left out."""
RECORDED_ODDS = (0.55, 0.1, 0.35)
"""Of gestures, exercises and everyday movement."""
RECORDED_SHARES = {Kind.POINTS: 0.5, Kind.MICRO_DOPPLER: 0.25}
"""Of the episodes at a board's frame rate."""
RECORDED_FAMILIES = 24
BACKGROUND_SIZE = 1024

Batch = tuple[Tensor, Tensor, list[tuple[Episodes, Tensor]]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank", type=Path, help="the folder that bank.py wrote")
    parser.add_argument("out", type=Path, help="a .safetensors file for the encoder")
    parser.add_argument("--kind", type=Kind, default=Kind.MICRO_DOPPLER)
    parser.add_argument("--clouds", type=Path, help="the file that pack_clouds.py wrote")
    parser.add_argument("--start", type=Path, help="go on from an earlier encoder")
    parser.add_argument("--sources", type=float, nargs=3, default=SOURCE_ODDS, metavar="ODDS")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--episodes", type=int, default=4, help="in a step")
    parser.add_argument("--classes", type=int, default=64, help="in an episode")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.clouds and args.kind not in RECORDED_SHARES:
        parser.error(f"Points give no {args.kind} maps. Leave out --clouds.")
    return args


def catalogue(events: np.ndarray, rate_hz: float, source_odds: tuple[float, ...]) -> Catalogue:
    """Within a source, rare families are drawn nearly as often as common ones."""
    groups = np.unique(events[:, [SOURCE, FAMILY]], axis=0, return_inverse=True)[1]
    odds = np.where(events[:, FAMILY] < 0, 0.05, np.bincount(groups)[groups] ** -0.5)
    odds *= events[:, STOP] - events[:, FIRST] > 0.3 * rate_hz
    shares = np.pad(source_odds, (0, 8))[events[:, SOURCE]]
    totals = np.bincount(events[:, SOURCE], odds)[events[:, SOURCE]]
    return Catalogue(events, rate_hz, odds * shares / totals)


def _cut(values: Tensor, drawn: Episodes) -> Tensor:
    """Around a cut lies silence or another clip, so that what came before is no clue."""
    is_kept = drawn.is_kept().view(*values.shape[:2], *[1] * (values.ndim - 2))
    others = values.unflatten(0, (drawn.shape[0], -1)).roll(drawn.shape[2] + 1, 1).flatten(0, 1)
    is_silent = (drawn.event % 3 == 0).view(-1, *[1] * (values.ndim - 1))
    return torch.where(is_kept, values, others * ~is_silent)


class Studio:
    """Draws and renders batches."""

    def __init__(
        self,
        bank: Path,
        kind: Kind,
        episodes: int,
        classes: int,
        sources: tuple[float, ...] = SOURCE_ODDS,
        recorded: Path | None = None,
    ) -> None:
        self.kind, self.shape, self.device = kind, (episodes, classes), pick_device()
        events = np.load(bank / "events.npy")
        self.simulated = catalogue(events, bodies.RATE_HZ, sources)
        self.bodies = bodies.Bodies(bank, events, self.device)
        self.clouds = recorded and clouds.Recorded(recorded, self.device)
        if self.clouds:
            self.clouds.events[:, FAMILY] += MAX_FAMILIES - RECORDED_FAMILIES
            self.recorded = catalogue(self.clouds.events, clouds.RATE_HZ, RECORDED_ODDS)

    @torch.no_grad()
    def batch(self, rng: Generator) -> Batch:
        episodes, classes = self.shape
        is_fine = rng.random() < 0.5
        steps, step_s = (104, (0.045, 0.07)) if is_fine else (64, (0.08, 0.14))
        recorded = (
            round(episodes * RECORDED_SHARES[self.kind]) if self.clouds and not is_fine else 0
        )
        steps_s = rng.uniform(*step_s, episodes - recorded)
        drawn = draw_episodes(self.simulated, steps_s, classes, steps, [0.1, 0.5], rng, self.device)
        with torch.autocast(self.device.type, enabled=False):
            echoes = self.bodies.echoes(drawn, 1 if self.kind is Kind.POINTS else 3 - is_fine)
            if self.kind is Kind.POINTS:
                levels = clouds.detect(drawn, echoes)
            else:
                levels = spectrograms.render(drawn, echoes, self.kind)
            made = [(levels, echoes.activity, drawn, echoes.aspect)]
            if recorded:
                made.append(self._recorded(recorded, steps, rng))
        levels, activity, *parts = zip(*made, strict=True)
        cut = (torch.cat([*map(_cut, own, parts[0])]) for own in (levels, activity))
        return *cut, list(zip(*parts, strict=True))

    def _recorded(self, count: int, steps: int, rng: Generator) -> tuple:
        steps_s, variants = np.full(count, 0.11), [0.3, 0.3, 0.25, 0.25]
        drawn = draw_episodes(
            self.recorded, steps_s, self.shape[1], steps, variants, rng, self.device
        )
        is_gesture = torch.as_tensor(self.clouds.events[:, SOURCE] == 0).to(self.device)[
            drawn.event
        ]
        drawn = replace(drawn, wholeness=drawn.wholeness * (0.3 + 0.7 * is_gesture[:, None]))
        points, activity = self.clouds.render(drawn)
        levels = points if self.kind is Kind.POINTS else spectrograms.of_points(drawn, points)
        return levels, activity, drawn, torch.zeros_like(drawn.step_s)


@torch.no_grad()
def background(encoder: MotionEncoder, studio: Studio, rng: Generator) -> np.ndarray:
    """The embeddings of what people do, cut well and badly."""
    found = []
    while sum(map(len, found)) < BACKGROUND_SIZE:
        levels, _, parts = studio.batch(rng)
        embeddings, _ = encoder.embed(*encoder(levels), torch.cat([d.spans for d, _ in parts]))
        is_gesture = [
            (d.family >= MAX_FAMILIES - RECORDED_FAMILIES) & (d.wholeness[:, 0] > 0.3)
            for d, _ in parts
        ]
        found.append(torch.cat(embeddings[:2], 2)[~torch.cat(is_gesture)][::3, :2].flatten(0, 1))
    return rng.permutation(torch.cat(found).half().cpu().numpy())[:BACKGROUND_SIZE]


def take_up(learner: Learner, path: Path) -> None:
    """A first layer for another kind of map keeps the planes that the two kinds share."""
    prefix, arrays, earlier = f"{learner.encoder.kind}.", learner.encoder.weights(), load_file(path)
    for name, own in arrays.items():
        found = earlier.get(name.removeprefix(prefix), own)
        if found.shape == own.shape:
            own[...] = found
        else:
            own *= 0.1
            own[:, [0, -1][: found.shape[1]]] = found
    learner.encoder = MotionEncoder.from_weights(learner.encoder.kind, arrays)
    if "families" in earlier:
        load_arrays(learner, to_arrays(learner) | {"families": earlier["families"]})


def main() -> None:
    args = parse_arguments()
    torch.backends.cudnn.benchmark = True
    studio = Studio(args.bank, args.kind, args.episodes, args.classes, args.sources, args.clouds)
    terms = []
    with seeded(args.seed):
        learner = Learner(MotionEncoder(args.kind))
    if args.start:
        take_up(learner, args.start)

    def loss(rng: Generator) -> Tensor:
        found = learner(*studio.batch(rng))
        terms.append(found.detach())
        return found.sum()

    training = Training(seed=args.seed, minutes=args.minutes)
    settings = {"learning_rate": args.learning_rate, "optimizer": Muon, "max_gradient_norm": 2}
    fit(learner.to(studio.device), loss, training, usual_steps=0, mixed_precision=True, **settings)
    weights = {name.partition(".")[2]: data for name, data in learner.encoder.weights().items()}
    weights["families"] = to_arrays(learner)["families"]
    weights["background"] = background(learner.encoder, studio, np.random.default_rng(args.seed))
    halved = {k: v.astype(np.float16) if v.ndim > 1 else v for k, v in weights.items()}
    save_file(halved, args.out)
    tenths = [
        part.mean(0).round(decimals=2).tolist() for part in torch.stack(terms).double().chunk(10)
    ]
    print(json.dumps({"kind": args.kind, "steps": len(terms), "losses": tenths}))


if __name__ == "__main__":
    main()
