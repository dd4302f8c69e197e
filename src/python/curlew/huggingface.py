"""The wave operators as attention in Hugging Face Transformers, for Llama and Gemma models.

>>> from curlew.huggingface import replace_attention
>>> with replace_attention(model, layers=[20, 21]):
...     model.generate(**inputs)

Importing this registers the attention implementations "curlew_taylor" and "curlew_wave". They
change a model's outputs: docs/reference/attention.md says by how much.
"""

import contextlib
import copy
import functools
from collections.abc import Iterable
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.cache_utils import Cache, CacheLayerMixin, DynamicLayer

from curlew._library import InputError
from curlew.wave import FEATURES, State

__all__ = ["StateLayer", "replace_attention"]

FAMILIES = ("LlamaAttention", "GemmaAttention", "Gemma2Attention", "Gemma3Attention")


class StateLayer(CacheLayerMixin):
    """A layer of a cache that holds a `State`, and no keys or values."""

    is_sliding = False
    supports_early_init = False

    def __init__(self) -> None:
        super().__init__()
        self.state: State | None = None

    def lazy_initialization(self, *_: Any, **__: Any) -> None:
        """The attention function makes the state, since it knows the scale."""

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        return keys, values

    def get_seq_length(self) -> int:
        return self.state.position if self.state else 0

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return self.get_seq_length() + query_length, 0

    def get_max_length(self) -> int:
        return -1

    def reset(self) -> None:
        self.state = None

    def batch_select_indices(self, indices: Any) -> None:
        self.state = self.state and self.state.select(indices)

    reorder_cache = batch_select_indices

    def batch_repeat_interleave(self, repeats: int) -> None:
        if self.state:
            self.batch_select_indices(torch.arange(self.state.batch).repeat_interleave(repeats))

    def crop(self, tokens: int) -> None:
        if tokens:
            raise InputError("a state cannot forget tokens, which assisted generation needs")


def _padding(
    q_length: int, kv_length: int, q_offset: int, kv_offset: int, attention_mask: Any, **_: Any
) -> Any:
    """Returns the padding mask, instead of building a query-by-key mask of quadratic size."""
    if kv_offset + kv_length != q_offset + q_length:
        raise InputError("the wave operators need a dynamic cache, and a mask as long as the text")
    return attention_mask


def _kept(mask: Any, queries: int, keys: int) -> Any:
    """Which of the keys are not padding, from a mask made for any implementation."""
    if mask is None or mask.ndim == 2:
        return None if mask is None else mask[:, -keys:]
    own = mask[:, 0, :, -queries:]
    below, kept, above = (
        band if band.dtype == torch.bool else band == 0
        for band in (own.diagonal(offset, 1, 2) for offset in (-1, 0, 1))
    )
    both = kept[:, 1:] & kept[:, :-1]
    if keys != queries or (both & (above | ~below)).any():
        raise InputError("the wave operators take padding masks only, and are causal")
    return kept


def _refuse_packing(positions: Any, kept: Any) -> None:
    restarts = positions[:, 1:] < positions[:, :-1]
    if kept is not None:
        restarts = restarts & kept[:, 1:].bool() & kept[:, :-1].bool()
    if restarts.any():
        raise InputError("the wave operators take one sequence in each batch entry")


def _attend(
    features: str,
    module: torch.nn.Module,
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    attention_mask: Any,
    *,
    scaling: float | None = None,
    dropout: float = 0,
    state_layer: StateLayer | None = None,
    position_ids: Any = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Keys that come from an ordinary cache are absorbed anew at each call."""
    if dropout or not getattr(module, "is_causal", True):
        raise InputError("in Transformers the wave operators are causal, and have no dropout")
    (batch, heads, length, dim), past = q.shape, k.shape[2] - q.shape[2]
    kept = _kept(attention_mask, length, k.shape[2])
    before, now = (None, None) if kept is None else kept.expand(batch, -1).split([past, length], 1)
    if position_ids is not None:
        _refuse_packing(position_ids, now)
    layer = state_layer or StateLayer()
    if layer.state is None:
        shape, threads = (batch, k.shape[1], dim, v.shape[3]), torch.get_num_threads()
        layer.state = State(*shape, features=features, scale=scaling, threads=threads)
    if past:
        layer.state.absorb(k[:, :, :past], v[:, :, :past], before)
    out = torch.empty(batch, length, heads, v.shape[3], dtype=torch.float32, device="cpu")
    layer.state.feed(q, k[:, :, past:], v[:, :, past:], now, out=out.transpose(1, 2))
    return out.to(q.dtype), None


for _features in FEATURES:
    AttentionInterface.register(f"curlew_{_features}", functools.partial(_attend, _features))
    AttentionMaskInterface.register(f"curlew_{_features}", _padding)


def _pass_state(module: Any, args: Any, keywords: dict[str, Any]) -> Any:
    """Puts a StateLayer into whatever cache the model is using, and passes it to `_attend`."""
    cache = next((value for value in keywords.values() if isinstance(value, Cache)), None)
    if cache is None:
        return None
    index = module.layer_idx
    while len(cache.layers) <= index:
        cache.layers.append(DynamicLayer())
    layer = cache.layers[index]
    if not isinstance(layer, StateLayer):
        if not isinstance(layer, DynamicLayer) or layer.get_seq_length():
            raise InputError("the wave operators need a dynamic cache that starts empty")
        layer = cache.layers[index] = StateLayer()
    return args, {**keywords, "state_layer": layer}


def replace_attention(
    model: torch.nn.Module, layers: Iterable[int] | None = None, features: str = "taylor"
) -> contextlib.ExitStack:
    """Gives `layers` (default: all) wave attention, and a state in place of cached keys and values.

    The change lasts until the result is closed, as by `with`. A cache that was filled meanwhile is
    of no use afterwards.
    """
    if features not in FEATURES:
        raise InputError(f"features must be 'taylor' or 'wave', not {features!r}")
    modules = {m.layer_idx: m for m in model.modules() if type(m).__name__ in FAMILIES}
    if not modules:
        raise InputError(f"{type(model).__name__} has none of {', '.join(FAMILIES)}")
    indices = set(modules if layers is None else layers)
    if unknown := sorted(indices - set(modules)):
        raise InputError(f"the layers are 0 to {len(modules) - 1}, so there is no {unknown[0]}")
    chosen = [modules[index] for index in indices]
    if any(_pass_state in module._forward_pre_hooks.values() for module in chosen):
        raise InputError("one of these layers has been replaced already")
    undo = contextlib.ExitStack()
    for module in chosen:
        # The model makes its mask by the config that the layers share.
        if len(chosen) < len(modules):
            undo.callback(setattr, module, "config", module.config)
            module.config = copy.deepcopy(module.config)
        config = module.config
        undo.callback(setattr, config, "_attn_implementation", config._attn_implementation)
        config._attn_implementation = f"curlew_{features}"
        undo.callback(module.register_forward_pre_hook(_pass_state, with_kwargs=True).remove)
    return undo
