"""Show that the full-size Transformer can learn: both strategies overfit two simulated takes.

Give 1 or 2 to run one strategy. Exits with 1 unless every symbol comes out right.
"""

import sys

import numpy as np
import torch

from radarmotion.core.examples import Example
from radarmotion.methods.sequence.settings import MAX_WINDOW_S, SLOTS
from radarmotion.methods.sequence.transformer import Transformer
from radarmotion.model.method import Training
from radarmotion.nn.loop import fit
from radarmotion.simulate.takes import simulate_take
from radarmotion.sources.readers import open_source

SCRIPTS = [("walk", "squat", "stand_up"), ("run", "jump", "walk")]
STEPS = 100


def simulated_windows(method):
    takes = [simulate_take(script, duration_s=MAX_WINDOW_S) for script in SCRIPTS]
    samples = [open_source(take) for take in takes]
    preprocessing = method.grid.fit(samples)
    method.slot_steps = round(MAX_WINDOW_S / SLOTS / preprocessing.time_step_s)
    return [
        Example(method.centred(preprocessing.clip(sample)), events=tuple(take.events))
        for sample, take in zip(samples, takes, strict=True)
    ]


def overfit(name, network, loss, rate):
    losses = fit(network, loss, Training(), usual_steps=STEPS, learning_rate=rate, name=name)
    print(f"{name}: loss {losses[0]:.3f} to {losses[-1]:.3f} in {len(losses)} steps")


def learns_orders(method, windows):
    rate = method.settings.learning_rate
    overfit("strategy 1", method.network.order, lambda rng: method.order_loss(windows), rate)
    orders = method.orders([window.clip for window in windows])
    print(f"orders: {orders}")
    return orders == SCRIPTS


def learns_slots(method, windows):
    rate = method.settings.learning_rate
    overfit("strategy 2", method.network.slots, lambda rng: method.slot_loss(windows), rate)
    with torch.no_grad():
        pictures = method.pictures([window.clip for window in windows])
        found = method.network.slots.greedy_decode(pictures, SLOTS).argmax(dim=2).cpu().numpy()
    is_right = found == np.stack([method.symbols(window) for window in windows])
    print(f"{is_right.sum()} of {is_right.size} slots right")
    return is_right.all()


def main(strategies):
    method = Transformer("paper")
    method.classes = sorted({action for script in SCRIPTS for action in script})
    method.build()
    windows = simulated_windows(method)
    print(f"{method.parameter_count:,} parameters")
    checks = {"1": learns_orders, "2": learns_slots}
    results = [checks[strategy](method, windows) for strategy in strategies or checks]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
