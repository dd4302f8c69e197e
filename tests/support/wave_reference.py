"""The wave operators straight from their formulas, in f64, with every weight written out."""

from pathlib import Path

import numpy as np
import pytest

from harness import Build

LIBRARY: Path = Build.find().folder / "lib/libcurlew_wave.so"
needs_cblas = pytest.mark.skipif(not LIBRARY.exists(), reason="built without a CBLAS")


def cubic(x: np.ndarray) -> np.ndarray:
    return x + x**2 + x**3 / 2


def rectifier(x: np.ndarray, alpha: float = 0.05) -> np.ndarray:
    x = np.clip(x.astype(float), -50, 50)
    z = x / np.sqrt(np.maximum(x**2, 1e-4))
    return z - alpha * z**3


def glu(gate: np.ndarray, up: np.ndarray) -> np.ndarray:
    a = np.maximum(cubic(np.clip(gate.astype(float), -10, 10)), 1e-4)
    return (a - 0.02 * a**3) * up


def rope(x: np.ndarray, first: int = 0, base: float = 1e4) -> np.ndarray:
    positions, dim = x.shape[-2:]
    angles = np.outer(first + np.arange(positions), base ** (-np.arange(0, dim, 2) / dim))
    turned = (x[..., : dim // 2] + 1j * x[..., dim // 2 :].astype(float)) * np.exp(1j * angles)
    return np.concatenate([turned.real, turned.imag], -1)


def wave_features(x: np.ndarray) -> np.ndarray:
    half = x.shape[-1] // 2
    angles = np.outer(np.linspace(-np.pi, np.pi, 64), np.arange(half) / half)
    return rectifier(cubic(x), 0.01) @ np.hstack([np.sin(angles), np.cos(angles)]).T


def attention(
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    causal: bool = False,
    features: str = "taylor",
    rotate: bool = False,
    scale: float | None = None,
) -> np.ndarray:
    group = q.shape[1] // k.shape[1]
    q, k, v = q.astype(float), k.astype(float).repeat(group, 1), v.astype(float).repeat(group, 1)
    if rotate:
        q, k = rope(q), rope(k)
    if features == "taylor":
        s = q @ k.swapaxes(2, 3) * (scale or q.shape[3] ** -0.5)
        weights = 1 + s + s**2 / 2
    else:
        weights = wave_features(q) @ wave_features(k).swapaxes(2, 3)
    if causal:
        weights = np.tril(weights)
    if mask is not None:
        weights = weights * mask[:, None, None, :] * mask[:, None, :, None]
    if features == "taylor":
        return weights @ v / np.maximum(weights.sum(3, keepdims=True), 1e-300)
    o = np.maximum(weights @ v, 0)
    return o / np.sqrt(np.maximum((o**2).sum(3, keepdims=True), 1e-4) + 1e-6)


def inputs(
    batch: int = 2,
    heads: int = 4,
    key_heads: int = 2,
    positions: int = 300,
    dim: int = 16,
    value_dim: int = 24,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Gaussian q, k and v, and a mask with holes in it and padding at either end."""
    random = np.random.default_rng(positions)
    q, k, v = (
        random.standard_normal((batch, h, positions, d), np.float32)
        for h, d in ((heads, dim), (key_heads, dim), (key_heads, value_dim))
    )
    mask = random.random((batch, positions)) < 0.9
    mask[0, : positions // 4] = mask[-1, positions - positions // 8 :] = False
    return q, k, v, mask


# Outputs are of size 1 or less. The sums of `wave` cancel, and its rectifier has a slope of 100.
ROUNDING = {"taylor": 3e-6, "wave": 3e-5}
