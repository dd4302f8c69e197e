"""The filter's stages, against NumPy, and the quality of the preset `clean`."""

import numpy as np
import pytest

import curlew as package
import filter_reference as reference
from curlew import InputError
from filter_reference import add_faults, hampel, signals

SHAPES = [(70_001,), (9, 530), (5, 83, 7)]  # each is more than one block
STAGES = {
    "smooth": reference.smooth,
    "smooth:nu=0.1": lambda x: reference.smooth(x, 0.1),
    "notch": reference.notch,
    "notch:m=2:sigma=0.3:hbar=4": lambda x: reference.notch(x, 2, 0.3, 4),
    "deadband": reference.deadband,
    "deadband:delta=0.5": lambda x: reference.deadband(x, 0.5),
    "deskew": reference.deskew,
    "deskew:skewness": lambda x: reference.deskew(x, "skewness"),
    "deskew:form=cubic:alpha=0.2": lambda x: reference.deskew(x, "cubic", 0.2),
    "normalize": reference.normalize,
    "deskew:cubic,smooth,deskew": lambda x: reference.deskew(
        reference.smooth(reference.deskew(x, "cubic"))
    ),
}


def filtered(*arguments, **options):
    return package.filter(*arguments, **options).values


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("stages", STAGES)
def test_a_stage_matches_its_formula(stages, shape):
    x = np.random.default_rng(1).exponential(size=shape) - 0.5
    x.flat[:4] = 0.0009, -0.0009, 0.0009995, 0.0011
    expected = STAGES[stages](x)
    values, counts = package.filter(x, stages)
    np.testing.assert_allclose(values, expected, rtol=1e-11, atol=1e-13)
    assert "," in stages or counts[0].changed == np.count_nonzero(expected != x) > 0


@pytest.mark.core
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_gate_and_the_published_chain(shape):
    x = add_faults(np.zeros(shape), 0.5).values
    x.flat[:7] = np.inf, -np.inf, 1e6, -1.000001e6, -99.0009, -99.0011, 60
    for stages, expected in (
        ("gate", reference.gate(x)),
        ("gate:limit=50:token=none", reference.gate(x, 50, np.nan)),
    ):
        values, (count,) = package.filter(x, stages)
        assert np.array_equal(values, expected)
        assert count.rejected == count.changed == np.count_nonzero(expected != x)
    np.testing.assert_allclose(filtered(x, "homeostasis"), reference.homeostasis(x), 1e-9, 1e-14)


@pytest.mark.parametrize("shape", [(2500,), (30, 41), (11, 12, 13)], ids=str)
def test_despike_matches_its_formula(shape):
    place = np.indices(shape)
    x = add_faults(np.sin(place.sum(0) / 15) + (place[-1] % 300 > 20), 0.02).values
    x.flat[0], x.flat[-2:], x.flat[700:730] = 9, np.nan, np.nan
    x.flat[900:908] += [6, 6, 6, 0, 0, 5, 5, 5]
    values, (gate, despike) = package.filter(x)
    expected = reference.despike(x, token=-99)
    np.testing.assert_allclose(values, expected, atol=1e-9)
    assert gate.rejected == np.count_nonzero(np.isnan(x) | (x == -99))
    assert gate.rejected + despike.rejected == despike.changed == np.count_nonzero(expected != x)
    gated = np.where(x == -99, np.nan, x)
    np.testing.assert_allclose(filtered(x, "gate,despike"), reference.despike(gated), atol=1e-9)


@pytest.mark.parametrize("shape", [(67_000,), (20, 600), (10, 130, 10)], ids=str)
def test_where_the_blocks_end_does_not_show(shape):
    """Cutting off the start moves every block's ends."""
    axis = int(np.argmax(shape))
    x = add_faults(np.sin(np.indices(shape).sum(0) / 15), 0.02).values
    if x.ndim == 1:
        x[64_700:65_600] = np.nan
    cut, margin = (3000, 1100) if x.ndim == 1 else (17, 25)
    whole, part = filtered(x), filtered(np.delete(x, range(cut), axis))
    assert np.array_equal(
        np.delete(whole, range(cut + margin), axis), np.delete(part, range(margin), axis)
    )


@pytest.mark.parametrize("name", signals(1))
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1e-9, 0), (1e12, 0), (1, 1e9), (1, -99), (1e-4, -99), (1e200, 0)]
)
def test_clean_leaves_the_noise_and_nothing_else(name, scale, offset):
    truth, noise, edges = signals(20_000)[name]
    log = add_faults(scale * truth + offset, scale * noise, spare=edges)
    values = filtered(log.values)
    assert log.error(values) < 1.2
    assert log.moved(values) < 0.01
    assert edges is None or np.array_equal(values[edges], log.values[edges])


@pytest.mark.parametrize("name", signals(1))
def test_clean_against_a_hampel_filter(name):
    """A median fills gaps as well where the slope is below the noise, and far worse elsewhere."""
    truth, noise, edges = signals(10_000)[name]
    logs = [add_faults(truth, noise, seed, edges) for seed in range(3)]
    ours, theirs = (
        np.median([log.error(f(log.values)) for log in logs]) for f in (filtered, hampel)
    )
    assert ours < theirs * (1.1 if name in ("sine", "steps") else 0.7)


def test_a_fault_beside_a_step_does_not_move_it():
    truth = np.repeat([0.0, 1.0], 60)
    for fault in (np.nan, -99, 30, -30):
        for at in (*range(53, 58), *range(61, 66)):
            x = truth + 0.01 * np.random.default_rng(at).standard_normal(120)
            x[at : at + 2 - (at == 57)] = fault
            assert abs(filtered(x) - truth).max() < 0.05


@pytest.mark.parametrize(
    "burst", [[300, 300, 300, 0, 0, 270, 270, 270], [-240, -240, -240, -50, -50, -50]], ids=str
)
def test_a_cluster_of_spikes_is_not_taken_for_the_signal(burst):
    truth = 300 * np.sin(np.arange(400) / 30)
    for at in range(100, 300, 7):
        x = truth + np.random.default_rng(at).standard_normal(400)
        x[at : at + len(burst)] += burst
        assert abs(filtered(x) - truth).max() < 8


def test_the_token_is_kept_where_the_signal_passes_through_it():
    x = np.round(np.linspace(-110, -90, 400) + 0.4 * np.random.default_rng(0).normal(size=400))
    assert np.count_nonzero(x == -99) > 10
    assert np.array_equal(filtered(x), x)
    x[20:60] = -99
    assert filtered(x)[20:60].max() < -105


def test_signals_without_noise_keep_their_bits():
    i = np.arange(600.0)
    for x in (0 * i, i // 50, abs(i % 80 - 40), i % 37, np.sin(i / 9), np.exp(-i / 40), 0.1 * i):
        assert np.array_equal(filtered(x), x)
    assert filtered([1, 2, 3, 1000, 5, 6, 7]).tolist() == [1, 2, 3, 4, 5, 6, 7]


def test_a_gap_is_filled_up_to_its_limit():
    x = np.arange(200.0)
    x[20:30] = x[100:111] = np.nan
    values, (_, despike) = package.filter(x, "clean:gap=10")
    assert np.array_equal(np.flatnonzero(values != np.arange(200)), range(100, 111))
    assert despike.missing == 11
    assert np.array_equal(filtered(x), np.arange(200))


def test_moments_leave_out_what_is_missing_and_bear_an_offset():
    x = np.random.default_rng(2).exponential(size=999)
    holed = filtered(np.r_[x, np.nan], "deskew,normalize")
    assert np.array_equal(holed[:-1], filtered(x, "deskew,normalize"))
    shifted = filtered(x + 1e9, "deskew:cubic") - 1e9
    np.testing.assert_allclose(shifted, reference.deskew(x, "cubic"), atol=1e-5)


def test_axes_masks_and_tiny_arrays():
    x = add_faults(np.zeros((300, 3)), 1).values
    by_column = np.stack([filtered(column) for column in x.T], 1)
    assert np.array_equal(filtered(x, axis=0), by_column)
    assert filtered(np.ma.array([1, 7, 3], mask=[0, 1, 0])).tolist() == [1, 2, 3]
    for tiny in ([], [5.0], [1.0, 2.0]):
        assert filtered(tiny).tolist() == tiny
    assert np.isnan(filtered([np.nan, -99])).all()
    with pytest.raises(InputError, match="1 to 3 axes"):
        filtered(np.zeros((2, 2, 2, 2)))


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ("despiek", "did you mean 'despike'"),
        ("smooth,nu=1", "follows a colon"),
        ("smooth:mu=1", "no setting 'mu'; it has nu"),
        ("smooth:nu=0.6", "from 0 to 0.5"),
        ("despike:width=2.5", "whole number"),
        ("gate:limit=nan", "expected a number"),
        ("clean:nu=1", "no stage of the preset"),
        ("gate:outlier,smooth", "needs despike"),
        ("homeostasis,homeostasis,homeostasis", "more than 16 stages"),
    ],
)
def test_bad_stages_are_refused(stages, message):
    with pytest.raises(InputError, match=message):
        filtered([1.0], stages)
