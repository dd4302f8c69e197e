"""Random equations on a periodic grid, each with a NumPy function that computes the same.

The differences follow from their definitions: weights that are exact for polynomials."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

State = dict[str, Any]
"""The value of each field and constant, and of x, y, z and t."""


def weights(offsets: Sequence[int], derivative: int) -> dict[int, float]:
    """Those of the polynomial through the points."""
    found = {}
    for own in offsets:
        others = [other for other in offsets if other != own]
        basis = np.poly(others) / math.prod(own - other for other in others)
        found[own] = float(np.polyder(basis, derivative)[-1])
    return found


@dataclass(frozen=True)
class Differences:
    spacing: Sequence[float]
    radius: int

    def apply(self, f: np.ndarray, axis: int, offsets: Sequence[int]) -> Any:
        terms = (w * np.roll(f, -by, -1 - axis) for by, w in weights(offsets, 1).items())
        return sum(terms) / self.spacing[axis]

    def first(self, f: np.ndarray, axis: int) -> np.ndarray:
        return self.apply(f, axis, range(-self.radius, self.radius + 1))

    def upwind(self, f: np.ndarray, speed: np.ndarray, axis: int) -> np.ndarray:
        from_below = self.apply(f, axis, range(-self.radius - 1, self.radius + 1))
        from_above = self.apply(f, axis, range(-self.radius, self.radius + 2))
        return speed * np.where(speed > 0, from_below, from_above)

    def over_pairs(self, term: Callable[[Callable], np.ndarray]) -> Any:
        """The sum over each cell's neighbours, with the weights of a second derivative."""
        return sum(
            weight / h**2 * term(functools.partial(np.roll, shift=-by, axis=-1 - axis))
            for axis, h in enumerate(self.spacing)
            for by, weight in weights(range(-self.radius, self.radius + 1), 2).items()
        )

    def lap(self, f: np.ndarray) -> np.ndarray:
        return self.over_pairs(lambda other: other(f))

    def diffusion(self, m: np.ndarray, k: np.ndarray, f: np.ndarray) -> np.ndarray:
        """A material m has its harmonic mean, and a function k of the fields its arithmetic one."""
        return self.over_pairs(
            lambda other: 2 / (1 / m + 1 / other(m)) * (k + other(k)) / 2 * (other(f) - f)
        )

    def dot(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.over_pairs(lambda other: (other(a) - a) * (other(b) - b) / 2)


erf = np.vectorize(math.erf)
# All are smooth enough, and defined for any argument. So is each one's derivative by A.
FUNCTIONS: dict[str, Callable] = {
    "sin(A)": np.sin,
    "cos(2*A)": lambda a: np.cos(2 * a),
    "tanh(A)": np.tanh,
    "atan(A)": np.arctan,
    "asinh(A)": np.arcsinh,
    "exp(-A^2)": lambda a: np.exp(-(a**2)),
    "sqrt(1 + A^2)": lambda a: np.sqrt(1 + a**2),
    "ln(2 + sin(A))": lambda a: np.log(2 + np.sin(a)),
    "log10(1 + A^2) - log2(2 + A^2)": lambda a: np.log10(1 + a**2) - np.log2(2 + a**2),
    "tan(sin(A))": lambda a: np.tan(np.sin(a)),
    "asin(sin(A)/2)*acos(cos(A)/3)": lambda a: np.arcsin(np.sin(a) / 2) * np.arccos(np.cos(a) / 3),
    "sinh(sin(A))/cosh(cos(A))": lambda a: np.sinh(np.sin(a)) / np.cosh(np.cos(a)),
    "atanh(sin(A)/2) + acosh(2 + A^2)": lambda a: np.arctanh(np.sin(a) / 2) + np.arccosh(2 + a**2),
    "erf(A) + erfc(A)/2": lambda a: (1 + erf(a)) / 2,
    "(1 + A^2)^-1.5": lambda a: (1 + a**2) ** -1.5,
    "(1 + A^2)^0.3": lambda a: (1 + a**2) ** 0.3,
    "2^sin(A)": lambda a: 2 ** np.sin(a),
    "ricker(0.2, A)": lambda a: (1 - 0.08 * (np.pi * a) ** 2) * np.exp(-0.04 * (np.pi * a) ** 2),
    "hypot(A, 1) - atan2(A, 2)": lambda a: np.hypot(a, 1) - np.arctan2(a, 2),
    "-A^3/4": lambda a: -(a**3) / 4,
}
COMBINATIONS: dict[str, Callable] = {
    "A + B": lambda a, b: a + b,
    "A - B": lambda a, b: a - b,
    "-A - -B/3": lambda a, b: b / 3 - a,
    "A*B": lambda a, b: a * b,
    "-0.5*(2*A + 3*B)/4": lambda a, b: -(2 * a + 3 * b) / 8,
    "A/(2 + B^2)": lambda a, b: a / (2 + b**2),
    "min(A, B, 0.7)": lambda a, b: np.minimum(np.minimum(a, b), 0.7),
    "max(A, -abs(B))": lambda a, b: np.maximum(a, -np.abs(b)),
    "A < B && not(B >= 9e9) ? A : B": np.minimum,
    "(A > 0 || A <= -9e9)*A + sign(B)*B": lambda a, b: np.maximum(a, 0) + np.abs(b),
    "mod(A, 2) + 2*floor(A/2) - B": lambda a, b: a - b,
}


@dataclass(frozen=True)
class Formula:
    text: str
    value: Callable[[State], Any]


def name(text: str) -> Formula:
    return Formula(text, lambda state: state[text])


def combine(template: str, function: Callable, *parts: Formula) -> Formula:
    """The template names its parts A, B, C and D."""
    text = template.translate({ord("A") + i: f"({part.text})" for i, part in enumerate(parts)})
    return Formula(text, lambda state: function(*(part.value(state) for part in parts)))


class Generator:
    """`names` are periodic in space. The constant `m` is a positive material."""

    def __init__(self, seed: int, grid: Differences, fields: list[str], names: list[str]) -> None:
        self.random = np.random.default_rng(seed)
        self.grid, self.fields = grid, [name(field) for field in fields]
        self.leaves = self.fields + [name(other) for other in names]
        self.lets: dict[str, str] = {}

    def pick(self, choices: Sequence[Any]) -> Any:
        return choices[int(self.random.integers(len(choices)))]

    def let(self, formula: Formula) -> Formula:
        label = f"let{len(self.lets)}"
        self.lets[label] = formula.text
        return Formula(label, formula.value)

    def join(self, a: Formula, b: Formula) -> Formula:
        return self.let(combine(*self.pick(list(COMBINATIONS.items())), a, b))

    def pointwise(self, depth: int) -> Formula:
        if depth == 0:
            return self.pick(self.leaves)
        if self.random.random() < 0.4:
            return combine(*self.pick(list(FUNCTIONS.items())), self.pointwise(depth - 1))
        return self.join(self.pointwise(depth - 1), self.pointwise(depth - 1))

    def operand(self) -> Formula:
        return combine("A + B/2", lambda a, b: a + b / 2, self.pick(self.fields), self.pointwise(1))

    def symbolic(self) -> Formula:
        """Checked against a difference of high order in the field's value."""
        template, function = self.pick(list(FUNCTIONS.items()))

        def derivative(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            terms = weights(range(-4, 5), 1).items()
            return sum(w * function((a + by / 256) * b) for by, w in terms) * 256

        text = f"diff({template.replace('A', '(A*B)')}, A)"
        return combine(text, derivative, *self.fields[:2])

    def operator(self) -> Formula:
        grid, dims = self.grid, len(self.grid.spacing)
        axis = int(self.random.integers(dims))
        a, b = self.operand(), self.operand()
        if self.random.random() < 0.3:
            a = self.let(combine("tanh(lap(A))", lambda f: np.tanh(grid.lap(f)), a))
        speeds = [self.pointwise(0) for _ in range(dims)]
        return self.pick(
            [
                combine(f"d{'xyz'[axis]}(A)", lambda f: grid.first(f, axis), a),
                combine("lap(A)", grid.lap, a),
                combine("dot(grad(A), grad(B))", grid.dot, a, b),
                combine(
                    "div(A*exp(B/4)*grad(C)/2)",
                    lambda m, k, f: grid.diffusion(m, np.exp(k / 4), f) / 2,
                    *(name("m"), b, a),
                ),
                combine(
                    f"advect(A, {', '.join('BCD'[:dims])})",
                    lambda f, *v: sum(grid.upwind(f, v[i], i) for i in range(dims)),
                    *(a, *speeds),
                ),
            ]
        )

    def rate(self) -> Formula:
        place = name(self.pick("xyz"[: len(self.grid.spacing)]))
        return combine(
            "A + B*(1 + C*t/8) - D",
            lambda a, b, c, d: a + b * (1 + c / 8) - d,
            self.join(self.operator(), self.pointwise(2)),
            self.operator(),
            Formula(place.text, lambda state: place.value(state) * state["t"]),
            self.symbolic(),
        )
