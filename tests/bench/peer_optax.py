"""Runs Curlew's AdamW and optax.adamw by turns, and prints their difference or times as JSON."""

import json
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from curlew import AdamW, Group
from peer import read_task, seconds_of

LAYER_DECAY = 0.8


def groups_of(size: int) -> list[Group]:
    settings = ((1e-2, 0.1, 0), (1e-2, 0.0, 1), (3e-3, 0.01, 2), (1e-3, 0.5, 3))
    return [Group(size // len(settings), *setting) for setting in settings]


class Optax:
    """One leaf and one optimiser for each group. Donated buffers let XLA update in place."""

    def __init__(self, start: np.ndarray, groups: list[Group]) -> None:
        self.leaves = len(groups)
        rules = {
            i: optax.adamw(g.learning_rate * LAYER_DECAY**g.depth, weight_decay=g.weight_decay)
            for i, g in enumerate(groups)
        }
        optimiser = optax.partition(rules, list(rules))
        self.parameters = self.split(start)
        self.state = optimiser.init(self.parameters)

        def step(parameters: Any, state: Any, gradient: Any) -> tuple[Any, Any]:
            updates, state = optimiser.update(gradient, state, parameters)
            return optax.apply_updates(parameters, updates), state

        self.compiled = jax.jit(step, donate_argnums=(0, 1))

    def split(self, values: np.ndarray) -> list[Any]:
        return [jax.numpy.array(part) for part in np.split(values, self.leaves)]

    def step(self, gradient: list[Any]) -> None:
        stepped = self.compiled(self.parameters, self.state, gradient)
        self.parameters, self.state = jax.block_until_ready(stepped)


def both(start: np.ndarray, threads: int) -> tuple[AdamW, Optax]:
    groups = groups_of(start.size)
    ours = AdamW(start.copy(), groups, layer_decay=LAYER_DECAY, threads=threads)
    return ours, Optax(start, groups)


def compare(steps: int) -> dict[str, list[float]]:
    random = np.random.default_rng(1)
    ours, theirs = both(random.standard_normal(4096, np.float32), 1)
    largest = 0.0
    for _ in range(steps):
        gradient = random.standard_normal(4096, np.float32)
        ours.step(gradient)
        theirs.step(theirs.split(gradient))
        apart = np.concatenate(theirs.parameters) - ours.parameters
        largest = float(np.abs(apart).max(initial=largest))
    return {"difference": [largest]}


def race(size: int, threads: int, repeats: int) -> dict[str, list[float]]:
    random = np.random.default_rng(1)
    ours, theirs = both(random.standard_normal(size, np.float32), threads)
    gradient = random.standard_normal(size, np.float32)
    steps = {
        "curlew": partial(ours.step, gradient),
        "optax": partial(theirs.step, theirs.split(gradient)),
    }
    warm_up = 3
    rounds = [
        {name: seconds_of(step) for name, step in steps.items()} for _ in range(warm_up + repeats)
    ]
    return {name: [times[name] for times in rounds[warm_up:]] for name in steps}


if __name__ == "__main__":
    task = read_task()
    print(json.dumps(compare(**task) if "steps" in task else race(**task)))
