"""The wave operators, through the Python package, against their formulas."""

import copy
import pickle
import re
import subprocess
import tracemalloc

import numpy as np
import pytest

import wave_reference as reference
from curlew import InputError, wave
from harness import ROOT
from wave_reference import LIBRARY, ROUNDING, inputs, needs_cblas

pytestmark = [pytest.mark.core, needs_cblas]
each_kind = pytest.mark.parametrize("features", wave.FEATURES)
causal_or_not = pytest.mark.parametrize("causal", [False, True])


def assert_close(found, expected, features="taylor"):
    np.testing.assert_allclose(found, expected, rtol=0, atol=ROUNDING[features], equal_nan=False)


def cut(arrays, start, stop):
    """Positions of q, k, v and the mask."""
    return [a[:, :, start:stop] if a.ndim == 4 else a[:, start:stop] for a in arrays]


def of_every_size():
    sizes = np.geomspace(1e-6, 1e30, 1000)
    return np.concatenate([sizes, -sizes, np.linspace(-12, 12, 1001), [0]]).astype(np.float32)


def test_the_rectifier():
    x = of_every_size().reshape(-1, 19)
    gamma = np.linspace(-2, 2, 19, dtype=np.float32)
    expected = reference.rectifier(x)
    np.testing.assert_allclose(wave.rectify(x), expected, rtol=3e-7)
    np.testing.assert_allclose(wave.rectify(x, alpha=0.01), reference.rectifier(x, 0.01), rtol=3e-7)
    np.testing.assert_allclose(wave.rectify(x, gamma), expected * gamma, rtol=4e-7)
    np.testing.assert_allclose(wave.rectify(x, gamma, offset=1), expected * (1 + gamma), rtol=4e-7)
    assert np.isnan(wave.rectify([np.nan, 1])).tolist() == [True, False]


def test_taylor_glu():
    gate = of_every_size()
    up = np.cos(np.arange(gate.size), dtype=np.float32)
    # a - 0.02 a^3 passes through 0 at a = 7.07, where only the absolute error can be small.
    np.testing.assert_allclose(wave.taylor_glu(gate, up), reference.glu(gate, up), 2e-6, 4e-6)
    small = gate < 1
    np.testing.assert_allclose(
        wave.taylor_glu(gate, up)[small], reference.glu(gate, up)[small], 1e-6
    )
    assert wave.taylor_glu([1], [1])[0] == 2.1875
    assert np.isnan(wave.taylor_glu([np.nan], [1])[0])


@pytest.mark.parametrize("first", [0, 10**7, 10**9])
@pytest.mark.parametrize(("dim", "base"), [(2, 1e4), (64, 1e4), (126, 5e5)])
def test_rope_is_within_a_millionth_far_along(first, dim, base):
    x = inputs(1, 2, 1, 2100, dim)[0]
    assert abs(wave.rope(x, first, base=base) - reference.rope(x, first, base)).max() < 1e-6


@each_kind
@causal_or_not
@pytest.mark.parametrize(
    ("shape", "masked", "rotate"),
    [
        ((2, 4, 2, 300, 16, 24), True, True),
        ((1, 2, 2, 513, 64, 64), False, False),
        ((2, 6, 1, 70, 6, 1), True, False),
        ((1, 300, 1, 1, 2, 3), False, True),
    ],
)
def test_attention_matches_its_formula(features, causal, shape, masked, rotate):
    q, k, v, mask = inputs(*shape)
    given = (q, k, v, mask if masked else None)
    found = wave.attention(*given, causal=causal, features=features, rope=rotate)
    expected = reference.attention(*given, causal=causal, features=features, rotate=rotate)
    assert found.dtype == np.float32
    assert_close(found, expected, features)


def test_taylor_is_near_softmax_and_wave_is_not():
    q, k, v, _ = inputs(1, 2, 2, 512, 64, 64)
    weights = np.exp(q @ k.swapaxes(2, 3) / 8)
    softmax = weights @ v / weights.sum(3, keepdims=True)
    for features, cosine in ("taylor", 0.94), ("wave", 0.1):
        out = wave.attention(q, k, v, features=features)
        found = np.vdot(out, softmax) / np.linalg.norm(out) / np.linalg.norm(softmax)
        assert found == pytest.approx(cosine, abs=0.05)


def test_a_scale_and_an_odd_dim():
    given = inputs(dim=5)
    assert_close(wave.attention(*given, scale=0.1), reference.attention(*given, scale=0.1))


@each_kind
@pytest.mark.parametrize("step", [1, 3, 257])
def test_tokens_and_chunks_agree_with_the_whole(features, step):
    given = inputs(dim=20)
    state = wave.State(2, 2, 20, 24, features=features, rope=True)
    pieces = [state.feed(*cut(given, at, at + step)) for at in range(0, 300, step)]
    whole = wave.attention(*given, causal=True, features=features, rope=True)
    assert_close(np.concatenate(pieces, 2), whole, features)
    assert state.position == 300


@each_kind
def test_states_of_shards_add(features):
    given = inputs()
    total, late = (wave.State(2, 2, 16, 24, features=features, rope=True) for _ in range(2))
    total.absorb(*cut(given[1:], 0, 111))
    late.absorb(*cut(given[1:], 111, 300), first=111)
    total += late
    assert total.position == 300
    whole = wave.attention(*given, features=features, rope=True)
    assert_close(total.read(given[0], given[3]), whole, features)


def test_a_token_still_counts_after_a_billion():
    state, one = wave.State(1, 1, 2), np.ones((1, 1, 1, 2), np.float32)
    state.absorb(one, one)
    state.sums[...] *= 1e9
    state.absorb(one, one)
    assert (state.sums == 1e9 + 1).all()


@each_kind
def test_a_state_goes_on_with_the_same_bits_once_restored(features):
    given = inputs()
    state, restored = (wave.State(2, 2, 16, 24, features=features, rope=True) for _ in range(2))
    empty = state.save()
    state.feed(*cut(given, 0, 200))
    assert len(state.save()) == len(empty)
    restored.restore(state.save())
    twins = [restored, pickle.loads(pickle.dumps(state)), copy.copy(state), state.select([0, 1])]
    swapped = state.select([1, 0])
    expected = state.feed(*cut(given, 200, 300))
    for twin in twins:
        assert np.array_equal(twin.feed(*cut(given, 200, 300)), expected)
    assert np.array_equal(swapped.feed(*(a[::-1] for a in cut(given, 200, 300))), expected[::-1])


def test_a_wrong_saved_state_is_refused():
    state = wave.State(1, 2, 4)
    saved = state.save()
    for wrong, message in [
        (b"", "not a saved state"),
        (saved[:-8], "damaged or cut short"),
        (saved[:-1] + b"\1", "damaged or cut short"),
        (wave.State(2, 1, 4).save(), "batch 1, heads 2.*found.*batch 2, heads 1"),
        (wave.State(1, 2, 4, rope=True).save(), "RoPE base 10000"),
    ]:
        with pytest.raises(InputError, match=message):
            state.restore(wrong)
    with pytest.raises(InputError, match=r"found one of \(wave"):
        state += wave.State(1, 2, 4, features="wave")


@each_kind
@causal_or_not
@pytest.mark.parametrize("junk", [np.nan, -np.inf, 3e38])
def test_a_masked_position_has_no_effect(features, causal, junk):
    *clean, mask = inputs()
    mask[1] = False
    spoilt = [np.where(mask[:, None, :, None], a, np.float32(junk)) for a in clean]
    options = {"causal": causal, "features": features, "rope": True}
    found = wave.attention(*spoilt, mask, **options)
    assert np.array_equal(found, wave.attention(*clean, mask, **options))
    assert not found.swapaxes(1, 2)[~mask].any()


@each_kind
@pytest.mark.parametrize("last", [0, 63, 100, 256])
def test_no_causal_output_depends_on_a_later_position(features, last):
    given = inputs()[:3]
    before = wave.attention(*given, causal=True, features=features)
    for array in given:
        array[:, :, last + 1 :] *= -1000
    after = wave.attention(*given, causal=True, features=features)
    assert np.array_equal(after[:, :, : last + 1], before[:, :, : last + 1])
    assert not np.array_equal(after[:, :, last + 1], before[:, :, last + 1])


@each_kind
def test_threads_give_the_same_bits(features):
    given, options = inputs(3, 6, 3, 1000), {"causal": True, "features": features}
    alone = wave.attention(*given, **options)
    assert np.array_equal(wave.attention(*given, **options, threads=4), alone)


def test_views_are_read_and_written_where_they_lie():
    fused = np.random.default_rng(0).standard_normal((1, 8192, 3, 2, 16), np.float32)
    q, k, v = fused.transpose(2, 0, 3, 1, 4)
    dense = [a.copy() for a in (q, k, v)]
    expected = wave.attention(
        wave.rope(dense[0]), wave.rectify(dense[1]), wave.taylor_glu(*dense[1:]), causal=True
    )
    tracemalloc.start()
    wave.taylor_glu(k, v, out=v)
    found = wave.attention(wave.rope(q, out=q), wave.rectify(k, out=k), v, causal=True, out=q)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found is q
    assert np.array_equal(q, expected)
    assert peak < q.nbytes / 10


def test_other_types_and_layouts_are_converted():
    q, k, v, mask = inputs(positions=9)
    found = wave.attention(q.astype(">f8"), np.asfortranarray(k), v.tolist(), mask.astype(int))
    assert np.array_equal(found, wave.attention(q, k, v, mask))
    assert wave.attention(*cut([q, k, v], 0, 0)).shape == (2, 4, 0, 24)


@pytest.mark.parametrize("which", range(3))
def test_a_value_that_is_not_finite_is_placed_and_changes_nothing(which):
    given, state = inputs()[:3], wave.State(2, 2, 16, 24)
    state.feed(*cut(given, 0, 10))
    saved = state.save()
    given[which][1, 1, 290, 7] = np.inf
    message = f"batch entry 1: {'qkv'[which]} is infinite in f32 at head 1, position 290, dim 7"
    with pytest.raises(InputError, match=f"^{message}"):
        state.feed(*cut(given, 10, 300))
    assert state.save() == saved


@each_kind
def test_overflow_is_an_error(features):
    q, k, v, _ = inputs()
    with pytest.raises(InputError, match="overflows"):
        wave.attention(q, k, np.sign(v) * 3e38, features=features)


def test_weights_that_overflow_alone_are_an_error():
    q = np.full((1, 1, 4, 1), 1e10, np.float32)
    with pytest.raises(InputError, match="overflows"):
        wave.attention(q, q, q * 1e-20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda q, k, v, m: wave.attention(q[0], k, v), "q: expected [batch, head, position, dim]"),
        (lambda q, k, v, m: wave.attention(q[:, :3], k, v), "multiple of the 2 key heads, found 3"),
        (lambda q, k, v, m: wave.attention(q[..., :8], k, v), "[2, 4, 9, 16], found [2, 4, 9, 8]"),
        (lambda q, k, v, m: wave.attention(q, k, v[:, :, :5]), "v: expected"),
        (lambda q, k, v, m: wave.attention(q[:, :, :5], k, v, causal=True), "q: expected"),
        (lambda q, k, v, m: wave.attention(q, k, v, m[:1]), "mask: expected [batch, position]"),
        (lambda q, k, v, m: wave.attention(q, k, v, np.where(m, 0, -np.inf)), "found -inf"),
        (lambda q, k, v, m: wave.attention(q, k, v, features="exp"), "'taylor' or 'wave'"),
        (lambda q, k, v, m: wave.attention(q * 1j, k, v), "expected real numbers"),
        (lambda q, k, v, m: wave.State(1, 1, 513), "from 1 to 512, found 513"),
        (lambda q, k, v, m: wave.State(2**64 + 1, 1, 4), "out of range"),
        (lambda q, k, v, m: wave.State(1, 1, 4, scale=np.inf), "must be finite"),
        (lambda q, k, v, m: wave.State(1, 1, 5, features="wave"), "need an even dim"),
        (lambda q, k, v, m: wave.rope(q[..., :5]), "needs an even dim"),
        (lambda q, k, v, m: wave.rope(q, 2**40), "between 0 and 2^40"),
        (lambda q, k, v, m: wave.rope(q, base=0), "base of 1 or more"),
        (lambda q, k, v, m: wave.rectify(q, v[0, 0, 0]), "gamma: expected the shape [16]"),
        (lambda q, k, v, m: wave.rectify(q, out=q.astype(float)), "writable f32"),
        (lambda q, k, v, m: wave.rectify(q[:, 1:], out=q[:, :-1]), "overlaps"),
        (lambda q, k, v, m: wave.taylor_glu(k, v), "up: expected the shape"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=re.escape(message)):
        call(*inputs(positions=9))


def test_the_library_exports_only_its_header_and_stands_apart(build):
    def output_of(*argv):
        return subprocess.run(argv, check=True, capture_output=True, text=True).stdout

    header = (ROOT / "src/tools/attention/include/curlew/wave.h").read_text()
    declared = set(re.findall(r"^CURLEW_WAVE_API [^(]*?(\w+)\(", header, re.M))
    assert set(re.findall(r"^\w+ [^A] (\w+)", output_of("nm", "-D", LIBRARY), re.M)) == declared
    assert not re.search("libmpi|libhdf5", output_of("readelf", "-d", LIBRARY))
    for other in build.program, build.folder / "lib/libcurlew.so":
        assert not re.search(r"\[lib\w*(blas|blis|wave)", output_of("readelf", "-d", other))
