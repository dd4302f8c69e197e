"""The wave operators: attention with no exponential and a state of fixed size.

>>> from curlew import wave
>>> out = wave.attention(q, k, v, causal=True)  # each [batch, head, position, dim]

They take NumPy arrays or PyTorch CPU tensors, and give f32 of the same kind, in `out` if that is
given. An f32 input with a dense last axis is read in place; any other is converted first.
There are no gradients. docs/reference/attention.md has the formulas.
"""

import ctypes
import operator
import threading
import weakref
from typing import Any, Self

import numpy as np

from curlew._library import InputError
from curlew._tensors import flags, floats, output, result, vector, view
from curlew._wave_library import Block, Options, call

__all__ = ["FEATURES", "ROPE_BASE", "State", "attention", "rectify", "rope", "taylor_glu"]

FEATURES = ("taylor", "wave")
ROPE_BASE = 10000.0

Array = Any
"""A NumPy array or a PyTorch tensor."""


def _whole(value: int, name: str, bits: int = 63) -> int:
    """Checks an integer's range, which ctypes would silently wrap."""
    if not 0 <= operator.index(value) < 2**bits:
        raise InputError(f"{name} is out of range: {value}")
    return value


def rectify(
    x: Array, gamma: Array = None, *, alpha: float = 0.05, offset: float = 0, out: Array = None
) -> Array:
    """R(x), times (offset + gamma) along the last axis. The offset is 0 in Llama, 1 in Gemma."""
    given = floats(x, "x", range(1, 5))
    gains = None if gamma is None else vector(gamma, "gamma", given.shape[-1])
    target = output(out, given.shape, given)
    address = None if gains is None else gains.ctypes.data
    call("rectify", view(given), alpha, address, offset, view(target))
    return result(target, out, x)


def taylor_glu(gate: Array, up: Array, *, out: Array = None) -> Array:
    """(a - 0.02 a^3) up, with a = max(P(gate clipped to +-10), 1e-4)."""
    gates, ups = floats(gate, "gate", range(1, 5)), floats(up, "up", range(1, 5))
    if ups.shape != gates.shape:
        raise InputError(f"up: expected the shape {list(gates.shape)}, found {list(ups.shape)}")
    target = output(out, gates.shape, gates, ups)
    call("glu", view(gates), view(ups), view(target))
    return result(target, out, gate)


def rope(x: Array, first: int = 0, *, base: float = ROPE_BASE, out: Array = None) -> Array:
    """The rotary embedding of x[..., position, dim], whose positions count from `first`."""
    given = floats(x, "x", range(2, 5))
    target = output(out, given.shape, given)
    call("rope", view(given), _whole(first, "first"), base, view(target))
    return result(target, out, x)


class State:
    """All that attention needs to know of the keys and values so far. It can be copied and pickled.

    `heads` and `dim` are the keys'; queries may have any multiple of `heads`. `scale` multiplies
    q.k in `taylor`, and is 1 / sqrt(dim) by default. `rope` is True, or a base, to rotate queries
    and keys. Threads divide up the batch entries and key heads.

    Each method takes any number of positions. A `mask` is [batch, position], and false where a
    position is padding. `first` is the place of the first position in the sequence.
    """

    def __init__(
        self,
        batch: int,
        heads: int,
        dim: int,
        value_dim: int | None = None,
        *,
        features: str = "taylor",
        scale: float | None = None,
        rope: bool | float = False,
        threads: int = 1,
    ) -> None:
        if features not in FEATURES:
            raise InputError(f"features must be 'taylor' or 'wave', not {features!r}")
        if scale == 0 or value_dim == 0:
            raise InputError("neither the scale nor the values' dim may be 0")
        self.batch, self.value_dim = batch, value_dim or dim
        self._shape = (batch, heads, dim, self.value_dim)
        self._keywords = {"features": features, "scale": scale, "rope": rope, "threads": threads}
        options = Options(
            *(_whole(length, "a length") for length in self._shape),
            FEATURES.index(features),
            _whole(threads, "threads", 31),
            scale or 0,
            ROPE_BASE if isinstance(rope, bool | np.bool_) and rope else float(rope),
        )
        self._lock = threading.Lock()
        self._handle = ctypes.c_void_p()
        call("create", options, self._handle)
        weakref.finalize(self, call, "destroy", self._handle).atexit = False  # type: ignore[misc]

    def _call(self, name: str, *arguments: object) -> Any:
        with self._lock:
            return call(name, self._handle, *arguments)

    def _pass(self, name: str, mask: Array, first: int, out: Array, **given: Array) -> Array:
        arrays = {key: floats(array, key) for key, array in given.items()}
        positions = arrays["k" if "k" in arrays else "q"].shape[2]
        kept = None if mask is None else flags(mask, (self.batch, positions))
        if "q" in arrays:
            arrays["out"] = output(out, (*arrays["q"].shape[:3], self.value_dim), *arrays.values())
        block = Block(
            **{key: view(array) for key, array in arrays.items()},
            mask=None if kept is None else kept.ctypes.data,
            first=_whole(first, "first"),
        )
        self._call(name, block)
        return result(arrays["out"], out, given["q"]) if "q" in arrays else None

    def absorb(self, k: Array, v: Array, mask: Array = None, *, first: int | None = None) -> None:
        """Adds keys and values, which by default follow those before."""
        self._pass("absorb", mask, self.position if first is None else first, None, k=k, v=v)

    def read(self, q: Array, mask: Array = None, *, first: int = 0, out: Array = None) -> Array:
        """The attention of queries to all that has been absorbed."""
        return self._pass("read", mask, first, out, q=q)

    def feed(
        self,
        q: Array,
        k: Array,
        v: Array,
        mask: Array = None,
        *,
        first: int | None = None,
        out: Array = None,
    ) -> Array:
        """Causal attention for the next positions, which are absorbed."""
        first = self.position if first is None else first
        return self._pass("causal", mask, first, out, q=q, k=k, v=v)

    @property
    def position(self) -> int:
        """Where the positions that were last absorbed ended."""
        return int(self._call("position"))

    @property
    def sums(self) -> np.ndarray:
        """A writable view of the state, one row of f64 for each batch entry. States add."""
        count = ctypes.c_size_t()
        address = self._call("sums", count)
        memory: Any = (ctypes.c_double * count.value).from_address(address)
        memory.owner = self
        return np.frombuffer(memory).reshape(self.batch, -1)

    def __iadd__(self, other: "State") -> Self:
        self._call("add", other._handle)
        return self

    def select(self, entries: Array) -> "State":
        """A new state of these batch entries, in this order."""
        rows = self.sums[np.asarray(entries)]
        _, heads, dim, value_dim = self._shape
        chosen = State(len(rows), heads, dim, value_dim, **self._keywords)  # type: ignore[arg-type]
        chosen.sums[...] = rows
        nothing = (np.empty((len(rows), heads, 0, n), np.float32) for n in (dim, value_dim))
        chosen.absorb(*nothing, first=self.position)
        return chosen

    def save(self) -> bytes:
        """The state and its position, with a checksum."""
        saved = ctypes.create_string_buffer(self._call("save", None, 0))
        self._call("save", saved, len(saved))
        return saved.raw

    def restore(self, saved: bytes) -> None:
        """Takes what a state with the same options has saved."""
        data = np.frombuffer(saved, np.uint8)
        self._call("restore", data.ctypes.data, data.size)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._shape, self._keywords, self.save()

    def __setstate__(self, pickled: tuple[Any, ...]) -> None:
        shape, keywords, saved = pickled
        State.__init__(self, *shape, **keywords)
        self.restore(saved)


def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array = None,
    *,
    causal: bool = False,
    features: str = "taylor",
    scale: float | None = None,
    rope: bool | float = False,
    threads: int = 1,
    out: Array = None,
) -> Array:
    """Attention over whole sequences, with the options of `State`. Masked positions give 0."""
    keys, values = floats(k, "k"), floats(v, "v")
    batch, heads, _, dim = keys.shape
    state = State(
        batch,
        heads,
        dim,
        values.shape[3],
        features=features,
        scale=scale,
        rope=rope,
        threads=threads,
    )
    if causal:
        return state.feed(q, keys, values, mask, out=out)
    state.absorb(keys, values, mask)
    return state.read(q, mask, out=out)
