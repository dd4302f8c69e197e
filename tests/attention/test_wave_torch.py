"""The wave operators with PyTorch and Transformers. Each test is skipped without what it needs."""

import copy
import functools

import numpy as np
import pytest

import wave_reference as reference
from curlew import InputError, wave

pytestmark = [pytest.mark.long, reference.needs_cblas]
FAMILIES = ["Llama", "Gemma", "Gemma2", "Gemma3Text"]
GREEDY = {"max_new_tokens": 6, "do_sample": False, "pad_token_id": 0, "eos_token_id": None}
DETAILS = {"return_dict_in_generate": True, "output_logits": True}


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    with torch.no_grad():
        yield torch


@pytest.fixture
def adapter(torch):
    pytest.importorskip("transformers")
    return pytest.importorskip("curlew.huggingface", exc_type=RuntimeError)


@pytest.fixture
def transformers(adapter):
    return pytest.importorskip("transformers")


@pytest.fixture
def padded(torch):
    mask = torch.ones(2, 12, dtype=torch.long)
    mask[0, :5] = 0
    return {"input_ids": torch.randint(3, 50, (2, 12)), "attention_mask": mask}


def tiny(transformers, family="Llama", implementation="sdpa"):
    window = {"sliding_window": 4} if family in FAMILIES[2:] else {}
    kinds = {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=50,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=8,
        initializer_range=0.3,
        **window,
        **(kinds if window else {}),
    )
    implementation = "eager" if family == "Gemma2" else implementation  # it has no other
    make = transformers.AutoModelForCausalLM.from_config
    return make(config, attn_implementation=implementation).eval()


def test_tensors_are_shared_not_copied(torch):
    q, k, v = torch.randn(1, 50, 3, 2, 16).permute(2, 0, 3, 1, 4)
    mask = torch.arange(50)[None] > 3
    expected = reference.attention(q.numpy(), k.numpy(), v.numpy(), mask.numpy(), causal=True)
    tensors = pytest.importorskip("curlew._tensors")
    assert tensors.view(tensors.floats(k, "k")).data == k.data_ptr()
    found = wave.attention(q, k, v, mask, causal=True)
    assert isinstance(found, torch.Tensor)
    np.testing.assert_allclose(found, expected, atol=3e-6)
    assert wave.attention(q, k, v, mask, causal=True, out=q) is q
    assert torch.equal(q, found)
    assert torch.equal(wave.rope(k.bfloat16()), wave.rope(k.bfloat16().float()))
    with pytest.raises(InputError, match="writable f32"):
        wave.rope(k, out=k.double())
    with pytest.raises(InputError, match="run on the CPU"):
        wave.rope(k.to("meta"))
    with torch.enable_grad(), pytest.raises(InputError, match="no_grad"):
        wave.rope(k.clone().requires_grad_())


def test_rope_pairs_halves_as_llama_does(torch, transformers):
    llama, x = transformers.models.llama.modeling_llama, torch.randn(1, 2, 20, 8)
    angles = tiny(transformers).model.rotary_emb(x, torch.arange(20)[None])
    torch.testing.assert_close(wave.rope(x), llama.apply_rotary_pos_emb(x, x, *angles)[0])


def by_formula(torch, features, kept, module, q, k, v, _, scaling, **__):
    given = (a.numpy() for a in (q, k, v, kept))
    out = reference.attention(*given, causal=True, features=features, scale=scaling)
    return torch.from_numpy(out).float().transpose(1, 2), None


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("layers", "features", "implementation"),
    [([0], "taylor", "sdpa"), ([1, 2], "wave", "eager"), (None, "taylor", "sdpa")],
)
def test_generating_from_the_state_gives_the_formula(
    torch, transformers, adapter, padded, family, layers, features, implementation
):
    model = tiny(transformers, family, implementation)
    original = model(**padded).logits
    with adapter.replace_attention(model, layers, features):
        made = model.generate(**padded, **GREEDY, **DETAILS)
    assert torch.equal(model(**padded).logits, original)

    chosen = layers or range(3)
    cache = made["cache"] if "cache" in made else made["past_key_values"]
    for index, layer in enumerate(cache.layers):
        assert isinstance(layer, adapter.StateLayer) == (layer.keys is None) == (index in chosen)

    kept = torch.nn.functional.pad(padded["attention_mask"], (0, 5), value=1)
    formula = functools.partial(by_formula, torch, features, kept)
    transformers.AttentionInterface.register("formula", formula)
    for index in chosen:
        attention = model.model.layers[index].self_attn
        attention.config = copy.deepcopy(attention.config)
        attention.config._attn_implementation = "formula"
    places = (kept.cumsum(1) - 1).clamp(0)
    expected = model(made.sequences[:, :-1], kept, places, use_cache=False).logits[:, 11:]
    torch.testing.assert_close(torch.stack(made.logits, 1), expected, rtol=0, atol=1e-3)
    assert not torch.allclose(expected[:, 0], original[:, -1], atol=1e-2)


def test_beams_agree_with_an_ordinary_cache(torch, transformers, adapter, padded):
    model = tiny(transformers, implementation="curlew_taylor")
    options = {**padded, **GREEDY, **DETAILS, "num_beams": 3}
    expected = model.generate(**options)
    with adapter.replace_attention(model):
        found = model.generate(**options)
    assert torch.equal(found.sequences, expected.sequences)
    torch.testing.assert_close(found.logits, expected.logits, rtol=0, atol=1e-3)


def test_what_a_state_cannot_do_is_refused(torch, transformers, adapter, padded):
    model, ids = tiny(transformers), padded["input_ids"]
    with pytest.raises(InputError, match="0 to 2, so there is no 3"):
        adapter.replace_attention(model, [3])
    with pytest.raises(InputError, match="Linear has none of"):
        adapter.replace_attention(model.lm_head)
    for layers in [1], None:
        with adapter.replace_attention(model, layers):
            with pytest.raises(InputError, match="replaced already"):
                adapter.replace_attention(model, [1])
            with pytest.raises(InputError, match="dynamic cache"):
                model.generate(**padded, **GREEDY, cache_implementation="static")
            with pytest.raises(InputError, match="padding masks only"):
                model(ids, torch.ones(2, 1, 12, 12, dtype=torch.bool))
            with pytest.raises(InputError, match="one sequence"):
                model(ids, position_ids=torch.arange(12)[None] % 6)
            with pytest.raises(InputError, match="cannot forget"):
                cache = transformers.DynamicCache()
                model(ids, None, None, cache)
                cache.crop(-1)


def test_a_pretrained_llama_still_answers_with_a_few_layers_replaced(transformers, adapter):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForCausalLM.from_pretrained(name)
    except OSError as cause:
        pytest.skip(f"cannot get {name}: {cause}")
    prompt = tokenizer("The capital of France is", return_tensors="pt")
    with adapter.replace_attention(model, [1, 2]):
        made = model.generate(**prompt, max_new_tokens=6, do_sample=False)
    assert "Paris" in tokenizer.decode(made[0])
