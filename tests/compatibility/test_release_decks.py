"""The decks and deck keys of release 0.1.0 mean what they did."""

import pytest

from released import RELEASE, recorded, settings_in

DECKS = recorded("decks.json")
KEYS = recorded("keys.json")


def runs(kind):
    """Each deck's runs that recorded `kind`."""
    return [
        pytest.param(deck, run, id=f"{deck}-{size}", marks=[pytest.mark.long] * (size == "long"))
        for deck, sizes in DECKS.items()
        for size, run in sizes.items()
        if kind in run
    ]


@pytest.mark.parametrize("deck", DECKS)
def test_a_deck_passes_its_check(curlew, deck):
    assert "warning" not in curlew("check", RELEASE / "inputs" / deck).stderr


@pytest.mark.parametrize(("deck", "released"), runs("digest"))
def test_an_explicit_deck_gives_its_digest(curlew, deck, released):
    run = curlew.run(RELEASE / "inputs" / deck, *released["words"])
    assert (run.summary["step"], run.digest) == (released["step"], released["digest"])


@pytest.mark.parametrize(("deck", "released"), runs("last_row"))
def test_a_flow_deck_ends_where_it_did(curlew, deck, released):
    """Its transforms and solves round differently from one machine to the next."""
    history = curlew.run(RELEASE / "inputs" / deck, *released["words"], timeout=900).history
    last_row = {name: history[name][-1] for name in released["last_row"]}
    assert last_row == pytest.approx(released["last_row"], rel=1e-3)


@pytest.mark.parametrize("name", KEYS)
def test_keys_words_and_defaults_resolve_as_they_did(curlew, name):
    resolved = curlew("check", curlew.write_deck(KEYS[name]["deck"])).stdout
    assert set(KEYS[name]["resolved"]) - set(settings_in(resolved)) == set()
