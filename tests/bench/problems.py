"""The problems that Curlew and its peers both solve, on the unit square or cube."""

import dataclasses
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Scheme = Literal["diffusion", "central", "weno5", "fixed", "driven"]
Field = NDArray[np.float32]

# The models' defaults, which the decks leave alone.
VISCOSITY = 0.01 / math.pi
LEARNING_RATE, DISSIPATION, GAIN_MAX = 0.005, 3.125e-5, 1.0
UNIFORM = {"adaptive_gain": 0.1, "weight_u": 1.0, "weight_v": 1.0}

MODELS: dict[Scheme, dict[str, str]] = {
    "diffusion": {"name": "diffusion"},
    "central": {"name": "burgers", "scheme": "central", "integrator": "euler"},
    "weno5": {"name": "burgers"},
    "fixed": {"name": "curl_inversion"},
    "driven": {"name": "curl_inversion", "source": "burgers"},
}
# The fields that are given initial values, and those that a run changes.
INPUTS = {"fixed": ("param_w", "spatial_u", "spatial_v"), "driven": ("param_w",)}
ADAPTED = tuple(UNIFORM)
ANSWERS = {"fixed": ADAPTED, "driven": ("param_w", *ADAPTED)}
# How many cells an error at the boundary spreads in a step.
REACH = {"diffusion": 1, "central": 1, "weno5": 9, "fixed": 0, "driven": 10}


@dataclass(frozen=True)
class Problem:
    scheme: Scheme
    shape: tuple[int, ...]  # as NumPy has it: x last
    steps: int

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def inputs(self) -> tuple[str, ...]:
        return INPUTS.get(self.scheme, ("u",))

    @property
    def answers(self) -> tuple[str, ...]:
        return ANSWERS.get(self.scheme, ("u",))

    @property
    def dt(self) -> float:
        if self.scheme == "fixed":
            return 1
        squares = sum(n * n for n in self.shape)
        if self.scheme == "diffusion":
            return 0.4 / squares
        advective = 0.3 / (sum(self.shape) + 3 * VISCOSITY * squares)
        return min(advective, 0.5 * VISCOSITY)

    def with_steps(self, steps: int) -> "Problem":
        return dataclasses.replace(self, steps=steps)

    def initial(self, name: str) -> Field:
        """An input is waves with jumps: of both signs, below 1, and unlike along each axis."""
        if name in UNIFORM:
            return np.full(self.shape, UNIFORM[name], dtype=np.float32)
        phase = 1 + self.inputs.index(name)
        field = np.ones((), dtype=np.float32)
        for axis, n in enumerate(self.shape):
            x = (np.arange(n) + 0.5) / n
            wave = 0.1 + 0.7 * np.sin((17 + 6 * axis) * x + phase) + 0.1 * np.sign(np.sin(13 * x))
            field = np.multiply.outer(field, wave.astype(np.float32))
        return field

    def deck(self, folder: Path) -> dict[str, Any]:
        """Writes the initial fields into `folder`."""
        deck: dict[str, Any] = {f"model.{key}": value for key, value in MODELS[self.scheme].items()}
        deck |= {"grid.cells": self.shape[::-1], "time.steps": self.steps, "time.dt": self.dt}
        for name in self.inputs:
            path = folder / f"{name}-{'x'.join(map(str, self.shape))}.npy"
            np.save(path, self.initial(name))
            deck[f"initial.{name}"] = {"file": path}
        return deck
