"""A deck of navier_stokes that is wrong is refused, with the place and the cause."""

import pytest

DECK = """\
model:
  name: navier_stokes
  viscosity: 0.01
  scalars: {T: {diffusivity: 0.01}}
grid: {cells: 8x8}
time: {steps: 1}
"""

MISTAKES = {
    "model.viscosity=null": "viscosity is required",
    "model.viscosity=-1": "model.viscosity: expected a number, 0 or more",
    "grid.cells=8": "grid.cells",
    "model.force=[0, 0, T]": "model.force: expected a list with an entry for each of the 2 axes",
    "model.force=[hypot(u, v)]": "'hypot(u' is cut short",
    "model.force=[0, dx(T)]": "with no operator",
    "model.force=[0, p]": "but not p",
    "model.force=[0, w]": "unknown name 'w'",
    "model.bulk_velocity=[1, null]": "x is not periodic",
    "model.scalars.T={source: 1}": "diffusivity is required",
    "model.scalars.T.bound=true": "did you mean 'bounded'",
    "model.scalars.u={diffusivity: 1}": "'u' cannot be a field",
    "model.scalars.inflow={diffusivity: 1}": "choose another name",
    'model.scalars={"a*/b": {diffusivity: 1}}': "a name is a letter",
    "constants.p=1": "a constant has that name",
    "model.solid=x - T": "may depend only on x, y, z and constants",
    "boundary.x_low=inflow": "inflow needs a velocity",
    "boundary.x_low={inflow: 1}": "a list with an entry for each",
    "boundary.x_low={inflow: [T, 0]}": "may use only x, y, z, t and constants",
    "boundary.x_low={no_slip: [1, 0]}": "moves only along itself",
    "boundary.x_low={outflow: 1}": "outflow takes no value",
    "boundary.x_low={dirichlet: 1}": "is for a scalar",
    "boundary.x_low={t: {dirichlet: 1}}": "unknown key 't'",
    "boundary.x_low={velocity: no_slip, inflow: [1, 0]}": "this is a second",
    "boundary.x_low={p: {dirichlet: 0}}": "it is 0 on a face that is `open`",
    "boundary.x_low=noslip": "did you mean 'no_slip'",
    "boundary.x_low=periodic": "periodic must hold for both",
    "boundary.solid={dirichlet: 1}": "there is no solid",
}


@pytest.mark.parametrize("word", MISTAKES)
def test_a_mistake_is_named(curlew, word):
    assert MISTAKES[word] in curlew("check", curlew.write_deck(DECK), word, expect=2).stderr


def test_a_solid_cannot_slip_or_move(curlew):
    for condition in "free_slip", "{no_slip: [1, 0]}":
        words = "model.solid=x - 0.5", f"boundary.solid={condition}"
        assert "is at rest" in curlew("check", curlew.write_deck(DECK), *words, expect=2).stderr


def test_too_many_scalars(curlew):
    many = ", ".join(f"c{n}: {{diffusivity: 0}}" for n in range(49))
    refused = curlew("check", curlew.write_deck(DECK), f"model.scalars={{{many}}}", expect=2)
    assert "at most 48" in refused.stderr


@pytest.mark.long
def test_what_shows_only_in_the_compiled_model(curlew):
    source = "sources=[{field: u, at: [0.5, 0.5], signal: 1}]"
    assert "must stay free of divergence" in curlew.run(DECK, source, expect=2).stderr
    assert "computes this field" in curlew.run(DECK, "initial.p=1", expect=2).stderr
    assert "no_slip has no meaning" in curlew.run(DECK, "model.viscosity=0").stderr
