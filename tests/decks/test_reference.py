"""`curlew models`, and the reference that it generates."""

import pytest

from harness import ROOT


def test_the_reference_is_current(curlew):
    generated = curlew("models", "--markdown").stdout
    assert generated == (ROOT / "docs/reference/deck-keys.md").read_text(), (
        "run: curlew models --markdown > docs/reference/deck-keys.md"
    )


@pytest.mark.core
def test_every_model_is_listed_and_described(curlew):
    names = sorted(path.stem for path in (ROOT / "kernels/models").glob("*.c"))
    listed = curlew("models").stdout.split("\n\n")[0].splitlines()
    assert [line.split()[0] for line in listed] == [*names, "navier_stokes", "equations"]
    text = curlew("models", "Burgers").stdout
    for words in ("viscosity", "default 0.01/pi", "weno5 or central", "the velocity", "energy"):
        assert words in text


def test_a_mistyped_model_gets_the_nearest(curlew):
    assert "did you mean 'diffusion'?" in curlew("models", "difusion", expect=2).stderr
