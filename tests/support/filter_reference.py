"""The stages of docs/reference/filter.md in NumPy, and synthetic faulty signals."""

import warnings
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = np.ndarray


def lap(x: Array) -> Array:
    padded, total = np.pad(x, 1, mode="edge"), -2.0 * x.ndim * x
    for axis in range(x.ndim):
        for shift in (-1, 1):
            total += np.roll(padded, shift, axis)[(slice(1, -1),) * x.ndim]
    return total


def gate(x: Array, limit: float = 1e6, token: float = -99.0) -> Array:
    return np.where(~np.isfinite(x) | (abs(x) > limit) | (abs(x - token) < 1e-3), 0, x)


def smooth(x: Array, nu: float | None = None) -> Array:
    return x + (nu or 0.25 / x.ndim) * lap(x)


def notch(x: Array, m: float = 0.5, sigma: float = 0.1, hbar: float = 1.0) -> Array:
    return x * np.exp(-2 * np.sqrt(2 * m * sigma * abs(lap(x))) / hbar)


def deadband(x: Array, delta: float = 1e-3) -> Array:
    return np.where(abs(x) + 1e-6 < delta, 0.01 * x, x)


def deskew(x: Array, form: str = "shift", alpha: float = 0.05) -> Array:
    d = x - x.mean()
    if form == "shift":
        return x - 0.5 * np.mean(d**3) / (np.mean(d**2) + 1e-6)
    cubes = (d / x.std()) ** 3
    return x - alpha * (cubes if form == "cubic" else cubes.mean())


def normalize(x: Array) -> Array:
    return x / (np.linalg.norm(x) + 1e-12)


def homeostasis(x: Array) -> Array:
    return normalize(deskew(deadband(notch(smooth(gate(x))))))


def in_pulses(x: Array, bends: Array, threshold: float, width: int, reach: int) -> Array:
    """Marks what lies between a jump and a jump back. `x` is padded with NaN."""
    places, jumps = np.flatnonzero(~np.isnan(x)), []
    for a, b in pairwise(places):
        steps = known(np.diff(x[b - width : b + width + 1]))
        if len(steps) >= 5 and b - a <= width + 1:
            rise, near = x[b] - x[a], known(bends[b - reach : b + reach + 1])
            excess = rise - np.clip(rise, (b - a) * steps[2], (b - a) * steps[-3])
            quartile = near[3 * len(near) // 4] if len(near) else np.inf
            if abs(excess) > max(steps[-3] - steps[2], threshold * quartile):
                jumps.append((a, b, excess > 0))
    marked = np.zeros(len(x), bool)
    for (_, first, up), (last, _, up_again) in pairwise(jumps):
        marked[first : last + 1] = up != up_again and last - first < (width + 1) // 2
    return marked


def known(window: Array) -> Array:
    return np.sort(window[~np.isnan(window)])


def line_distances(
    values: Array, token: float, threshold: float, width: int, reach: int, series: bool
) -> Array:
    """z for each sample of one line."""
    n, pad = len(values), reach + 2
    x = np.pad(np.where(np.isfinite(values) & (values != token), values, np.nan), pad, "empty")
    x[:pad] = x[-pad:] = np.nan
    bends = np.pad(abs(np.diff(x, 2)), 1, constant_values=np.nan)
    z, slope, noise, spread = np.zeros((4, len(x)))
    offsets = np.arange(-width, width + 1)
    differences = np.diff(x)
    if series:
        x[in_pulses(x, bends, threshold, width, reach)] = np.nan

    for i in range(pad, pad + n):
        window = x[i - width : i + width + 1]
        steps = known(differences[i - width : i + width])
        slope[i] = np.median(steps) if len(steps) >= 3 else 0
        others = known(np.r_[bends[i - reach : i - 1], bends[i + 2 : i + reach + 1]])
        noise[i] = others[len(others) // 2] / 1.652 if len(others) else np.nan
        if not np.isnan(x[i]):
            level = known(window - x[i] - offsets * slope[i])
            middle = min(level[(len(level) - 1) // 2], level[len(level) // 2], key=abs)
            spread[i] = np.sort(abs(level - middle))[2] if len(level) >= 5 else 0
            near = known(bends[i - width : i + width + 1])
            if len(near) >= 5:
                usual = max(near[len(near) // 2], 1.652 * noise[i])
                if all((bends[i + way * offsets[:width]] > 4 * usual).any() for way in (1, -1)):
                    spread[i] = min(spread[i], usual / 1.652)
            if series and 1 < len(level) <= width:
                span = np.ptp(known(np.delete(window, width)))
                if (
                    len(known(bends[i - reach : i + reach + 1])) < reach // 3
                    or noise[i] < 1e-6 * span
                ):
                    spread[i] = max(spread[i], span)
            unit = max(noise[i], spread[i])
            z[i] = abs(middle) / unit if abs(middle) > threshold * unit else 0

    witness = ~np.isnan(x) & (z == 0)
    z[np.isnan(x)] = np.inf
    for i in (pad + np.flatnonzero(np.isfinite(values) & ~witness[pad:-pad])).tolist():
        for side in (-np.arange(1, width + 2), np.arange(1, width + 2)):
            for j in side[witness[i + side]][:1]:
                distance = abs(x[i + j] - j * slope[i] - values[i - pad])
                z[i] = min(z[i], distance / max(noise[i] * np.sqrt(1 + abs(j)), spread[i]))
    return z[pad:-pad]


def minmod(a: float, b: float) -> float:
    return min(a, b, key=abs) if a * b > 0 else 0


def held(value: float, around: Array) -> float:
    """Within the range of the readings, if it would cross a natural limit of theirs."""
    for low, high in ((0, np.inf), (0, 100), (0, 360), (-180, 180)):
        if low <= min(around) and max(around) <= high and not low <= value <= high:
            return float(np.clip(value, min(around), max(around)))
    return value


def bridge(
    x: Array, kept: Array, i: int, gap: int, curved: int
) -> tuple[tuple[float, float], float]:
    """A rank, lower for the better, and the baseline at `i` along one line."""
    places = np.flatnonzero(kept)
    left, right = max(places[places < i], default=-1), min(places[places > i], default=len(x))
    run = right - left - 1
    around = x[places[(places >= i - max(gap, 2 * curved)) & (places < right + curved)]]
    if run > gap or len(places) == 0:
        return (np.inf, 0), np.nan
    if left < 0 or right == len(x):
        near, back = (right, run) if left < 0 else (left, -run)
        three = near + back * np.arange(3)
        usable = 2 * run <= curved and np.isin(three, places).all()
        slope = minmod(*np.diff(x[three]) / back) if usable else 0
        return (run + gap, 0), held(x[near] + slope * (i - near), around)
    span = run + 1
    out = np.arange((span + 1) // 2, span + 1)
    beyond = [side[np.isin(side, places)][:1] for side in (left - out, right + out)]
    bend = 0.0
    if span <= curved and all(len(side) for side in beyond):
        triples = (np.r_[side, left, right] for side in beyond)
        bend = minmod(*(np.polyfit(at - i, x[at], 2)[0] for at in triples))
    chord = np.interp(i, [left, right], x[[left, right]])
    return (run, abs(x[right] - x[left])), held(chord + bend * (i - left) * (i - right), around)


def despike(x: Array, token: float = np.inf, threshold: float = 4.0) -> Array:
    width, reach, gap, curved = (5, 32, 1000, 16) if x.ndim == 1 else (3, 10, 8, 4)
    settings = token, threshold, width, reach, x.ndim == 1
    z = np.min([np.apply_along_axis(line_distances, a, x, *settings) for a in range(x.ndim)], 0)
    kept, result = z <= threshold, x.copy()
    for at in map(tuple, np.argwhere(~kept)):
        lines = [(*at[:axis], slice(None), *at[axis + 1 :]) for axis in range(x.ndim)]
        offers = [bridge(x[s], kept[s], i, gap, curved) for s, i in zip(lines, at, strict=True)]
        _, b = min(reversed(offers), key=lambda offer: offer[0])  # the last axis wins a tie
        passed = np.exp(-2 * np.sqrt(z[at] ** 2 - threshold**2))
        result[at] = b + passed * (x[at] - b) if passed > 0 else b
    return result


def hampel(x: Array, half: int = 5, threshold: float = 3.0) -> Array:
    """The textbook filter, given the favour of being told that -99 is missing."""
    x = np.where(np.isfinite(x) & (x != -99), x, np.nan)
    windows = sliding_window_view(np.pad(x, half, constant_values=np.nan), 2 * half + 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        median = np.nanmedian(windows, axis=1)
        spread = 1.4826 * np.nanmedian(abs(windows - median[:, None]), axis=1)
    return np.where(abs(x - median) <= threshold * spread, x, median)


@dataclass(frozen=True)
class Log:
    truth: np.ndarray
    values: np.ndarray
    good: np.ndarray
    noise: float

    def error(self, result: Array) -> float:
        """RMS, in units of the noise."""
        return np.sqrt(np.mean(((result - self.truth) / self.noise) ** 2))

    def moved(self, result: Array) -> float:
        """The share of good samples that are moved by as much as the noise."""
        return np.mean(abs(result - self.values)[self.good] >= self.noise)


def add_faults(truth: Array, noise: float, seed: int = 0, spare: Array | None = None) -> Log:
    """Adds noise, and makes 1% each of the samples spikes, NaN and tokens, in runs of 1 to 3.
    Spikes are 5 to 1000 times the noise. No fault falls on the places in `spare`."""
    random = np.random.default_rng(seed)
    values = (truth + noise * random.standard_normal(truth.shape)).ravel()
    good, clean = np.ones(truth.size, bool), values.copy()
    for kind in range(3):
        for start in random.integers(truth.size, size=truth.size // 160):
            run = slice(start, start + random.choice([1, 1, 1, 2, 3]))
            size = random.choice([-noise, noise]) * 5 * 200 ** random.random()
            values[run], good[run] = (clean[run] + size, np.nan, -99)[kind], False
    if spare is not None:
        values[spare], good[spare] = clean[spare], True
    return Log(truth, values.reshape(truth.shape), good.reshape(truth.shape), noise)


def signals(count: int) -> dict[str, tuple[Array, float, Array | None]]:
    """Name: the truth, the noise, and the samples on either side of its steps."""
    i = np.arange(count)
    sine = np.sin(2 * np.pi * i / 500)
    edges = np.arange(400, count, 400)
    return {
        "sine": (sine, 0.02, None),
        "quiet sine": (sine, 0.001, None),
        "chirp": (np.sin(2 * np.pi * i**2 / (80 * count)), 0.01, None),
        "narrow peaks": (np.exp(-0.5 * ((i % 200 - 100) / 6) ** 2), 0.005, None),
        "steps": (0.3 * sine + i // 400 % 2, 0.02, np.r_[edges - 1, edges]),
        "fast sine": (np.sin(2 * np.pi * i / 100), 0.002, None),  # bends by twice the noise
    }
