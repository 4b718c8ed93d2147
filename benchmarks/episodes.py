"""600 channel-DN4 test episodes, beside a dense loop that embeds each episode anew.

Usage: python benchmarks/episodes.py DATA [PERSON] [MODEL]

Every episode holds all classes, 5 shots of PERSON (p29), and that person's other takes as
queries. Our time includes making the pictures, embedding them and building the cache. The dense
loop is handed its pictures, and is timed on 10 episodes. Without MODEL the weights are
untrained, which takes the same time.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from radarmotion import Recognizer
from radarmotion.data.dataset import Dataset
from radarmotion.data.loading import fit_preprocessing, load_examples
from radarmotion.methods.fewshot.dn4 import ChannelDN4
from radarmotion.model.method import Episode

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.methods.fewshot.dense import DenseEncoder, dense_scores

EPISODES, DENSE_EPISODES, SHOTS = 600, 10, 5


def draw_episode(labels, rng):
    takes = [rng.permutation(np.flatnonzero(labels == name)) for name in np.unique(labels)]
    return Episode(
        np.concatenate([some[:SHOTS] for some in takes]).tolist(),
        np.concatenate([some[SHOTS:] for some in takes]).tolist(),
    )


@torch.no_grad()
def dense_predictions(encoder, pictures, episode):
    chosen = pictures[[*episode.support, *episode.query]]
    return dense_scores(encoder, chosen, len(episode.support) // SHOTS, SHOTS).argmax(1).numpy()


def main(data, person="p29", model=None):
    dataset = Dataset.open(data, where=[f"person={person}"])
    recognizer = Recognizer.load(model) if model else None
    method = recognizer.method if recognizer else ChannelDN4()
    method.network.cpu()
    examples = load_examples(
        dataset, recognizer.preprocessing if recognizer else fit_preprocessing(dataset, method.grid)
    )
    labels, rng = np.array([example.label for example in examples]), np.random.default_rng(0)
    episodes = [draw_episode(labels, rng) for _ in range(EPISODES)]
    encoder = DenseEncoder.like(method).eval()
    pictures = torch.stack([method.pictures.middle(example.clip) for example in examples])

    # Neither side is timed while it loads its compiled code.
    list(method.run_episodes(examples, episodes[:20]))
    dense_predictions(encoder, pictures, episodes[0])

    start = time.perf_counter()
    ours = [scores.logits.argmax(1) for scores in method.run_episodes(examples, episodes)]
    ours_s = time.perf_counter() - start
    start = time.perf_counter()
    dense = [dense_predictions(encoder, pictures, e) for e in episodes[:DENSE_EPISODES]]
    dense_s = (time.perf_counter() - start) * EPISODES / DENSE_EPISODES

    differ = int((np.array(dense) != np.array(ours[:DENSE_EPISODES])).sum())
    print(f"{len(examples)} takes, {len(set(labels))} classes, {torch.get_num_threads()} threads")
    print(f"dense {dense_s:6.1f} s (scaled from {DENSE_EPISODES} episodes)")
    print(f"ours  {ours_s:6.2f} s  {dense_s / ours_s:.0f}x")
    print(f"{differ} of {np.size(dense)} predictions differ")
    sys.exit(differ > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
