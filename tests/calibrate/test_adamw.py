"""The fused AdamW, through the Python package. tests/bench compares it with Optax."""

import numpy as np
import pytest

from curlew import AdamW, Group, InputError

GROUPS = [Group(37, 1e-2, 0.1), Group(0, 1.0), Group(100, 1e-2, 0.0, 1), Group(66, 3e-3, 0.5, 3)]


@pytest.mark.core
def test_it_follows_the_formula_for_1000_steps():
    random = np.random.default_rng(1)
    sizes = [group.size for group in GROUPS]
    rate = np.repeat([group.learning_rate * 0.8**group.depth for group in GROUPS], sizes)
    decay = np.repeat([group.weight_decay for group in GROUPS], sizes)
    scale = 10 ** random.uniform(-9, 3, sum(sizes))  # on both sides of epsilon
    adamw = AdamW(random.standard_normal(sum(sizes), np.float32), GROUPS, layer_decay=0.8)
    p, m, v = adamw.parameters.astype(float), 0.0, 0.0
    for step in range(1, 1001):
        g, schedule = scale * random.standard_normal(p.size), 1 - step / 2000
        adamw.step(g, schedule)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        direction = m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
        p -= schedule * rate * (direction + decay * p)
        assert abs(adamw.parameters - p).max() < 1e-5


def test_decay_shrinks_the_weights():
    adamw = AdamW(np.ones((2, 3), np.float32), [Group(6, 0.01, 0.1)])
    for _ in range(1000):
        adamw.step(np.zeros((2, 3)))
    assert adamw.parameters == pytest.approx(0.999**1000, rel=1e-5)


def test_threads_give_the_same_bits():
    groups = [Group(50_001, 0.1), Group(7, 0.2), Group(70_000, 0.3, 0.1)]
    gradient = np.random.default_rng(2).standard_normal(120_008, np.float32)
    one, three = (AdamW(gradient.copy(), groups, threads=threads) for threads in (1, 3))
    one.step(gradient)
    three.step(gradient)
    assert (one.parameters == three.parameters).all()
    assert (one.parameters != gradient).all()


@pytest.mark.parametrize(
    ("parameters", "groups", "settings", "words"),
    [
        (np.ones(4), [Group(4, 0.1)], {}, "float32"),
        (np.ones(8, "f4")[::2], [Group(4, 0.1)], {}, "contiguous"),
        (np.ones(4, "f4"), [Group(5, 0.1)], {}, "the groups hold 5 values"),
        (np.ones(3, "f4"), [Group(3, 0.1)], {}, r"the gradient has shape \(4,\)"),
        (np.ones(4, "f4"), [Group(5, 0.1), Group(-1, 0.1)], {}, "group 1: count"),
        (np.ones(4, "f4"), [Group(4, np.nan)], {}, "group 0: learning_rate"),
        (np.ones(4, "f4"), [Group(4, 0.1)], {"beta2": 1}, "beta2: expected 0 or more, and below 1"),
    ],
)
def test_a_refusal_changes_nothing(parameters, groups, settings, words):
    with pytest.raises(InputError, match=words):
        AdamW(parameters, groups, **settings).step(np.ones(4))
    assert (parameters == 1).all()


def test_overlapping_arrays_are_refused():
    memory = np.ones(7, np.float32)
    with pytest.raises(InputError, match="overlap"):
        AdamW(memory[:4], [Group(4, 0.1)]).step(memory[3:])
