"""A mistake in typed equations is refused in the deck's own terms, before any compiler runs."""

import re

import numpy as np
import pytest

from typed import refusal, typed_deck

PERIODIC = {"boundary": {"all": "periodic"}}


def deck(*equations, **model):
    return typed_deck(equations, [16, 16], **model) | {"constants": {"kappa": 2}}


def chain(links, link, first="u"):
    return {"a0": first} | {f"a{i + 1}": link.replace("@", f"a{i}") for i in range(links)}


def test_a_message_has_the_line_the_text_and_a_mark(curlew):
    text = """\
constants: {kappa: 2}
model:
  name: equations
  equations:
    - dt(u) = v
    - dt(v) = kapa*lap(u)
grid: {cells: 8}
time: {end: 1}
"""
    assert refusal(curlew, text).endswith(
        ".yaml:6: model.equations.1: unknown name 'kapa'; did you mean 'kappa'?\n"
        "    dt(v) = kapa*lap(u)\n"
        "            ^^^^\n"
    )


# The mark belongs under what stands between the square brackets.
MARKED = [
    ("dt(u) = [v]", "a field needs an equation, dt(v) = ..."),
    ("dt(u) = [qq]", "a field needs an equation"),
    ("dt(u) = [T]", "unknown name 'T'"),
    ("dt(u) = [U]", "did you mean 'u'?"),
    ("dt(u) = [u_x]", "did you mean dx(u)?"),
    ("dt(u) = [laplacian](u)", "did you mean 'lap'?"),
    ("dt(u) = [sqr](u)", "did you mean 'sqrt'?"),
    ("dt(u) = [kappa](u + 1)", "unknown function 'kappa'"),
    ("dt(u) = [dz](u)", "a 2-D grid has no z"),
    ("dt(u) = 1 + dt([u])", "circular"),
    ("dt([x]) = 1", "coordinates"),
    ("dt([kappa]) = 1", "a constant has that name"),
    ("dt([robin]) = 1", "has a meaning under boundary"),
    ("dt([_Pragma]) = 1", "a name is a letter"),
    (f"dt([{'u' * 25}]) = 1", "up to 23"),
    # Numbers of arguments
    ("dt(u) = [lap](u, u)", "lap takes 1 argument, not 2"),
    ("dt(u) = [advect](u, 1)", "advect takes 3 arguments here"),
    ("dt(u) = -[flux](u)", "flux takes 2 arguments here"),
    ("dt(u) = [atan2](u)", "atan2 takes 2 arguments, not 1"),
    ("dt(u) = [sin](u, 1, 2, 3, 4, 5, 6)", "sin takes 1 argument, not 7"),
    # Vectors
    ("dt(u) = [grad](u)", "this is a vector"),
    ("dt(u) = div([u])", "expected a vector"),
    ("dt(u) = div(grad(u) [+] 1)", "a vector can be added to a vector"),
    ("dt(u) = grad(u)[*]grad(u)", "use dot(a, b)"),
    ("dt(u) = abs([grad](u))", "this is a vector"),
    # Forms
    ("0[*]dt(u) = 1", "cannot be 0"),
    ("dt(u) = [dtt](u)", "only dt can stand"),
    ("dt(u) = diff(u^2, [x])", "use dx, dy or dz"),
    ("dt(u) = [diff](dx(u), u)", "with no operator"),
    ("dt(u) = [noise](t)", "its seed must be a number"),
    ("dt(u) = [flux](u, u)", "a minus sign and no factor"),
    ("dt(u) = -u*[flux](u, u)", "a minus sign and no factor"),
    ("dt(u) = -[flux](u, 0) - flux(0, u)", "with one flux"),
    ("dt(u) = -lap([flux](u, u))", "a conservation law has the form"),
    ("dtt(u) = -[flux](u, u)", "a conservation law has the form"),
    ("dt(u) = -flux([dx](u), 0)", "with a gradient as a term of its own"),
    # C
    ("dt(u) = u[;] abort()", "';' is not an operator"),
    ("dt(u) = u *[/] abort() /* 1", "unexpected '/'"),
    ('dt(u) = u["]', "is not an operator"),
    ("dt(u) = u [#]include <x>", "is not an operator"),
    ("dt(u) = u ?[?]/", "unexpected '?'"),
    ("dt(u) = [system](1)", "unknown function 'system'"),
]


@pytest.mark.parametrize(("text", "cause"), MARKED, ids=[text for text, _ in MARKED])
def test_a_mistake_is_marked(curlew, text, cause):
    first, shown, mark = refusal(curlew, deck(re.sub(r"[][]", "", text))).splitlines()
    start, end = text.index("["), text.index("]") - 1
    assert "model.equations.0: " in first
    assert cause in first
    assert shown.strip() == re.sub(r"[][]", "", text)
    assert mark == " " * (4 + start) + "^" * (end - start)


def walls(condition):
    return {"boundary": {"all": condition}}


REFUSED = {
    "equations.1: this cannot be a field: that field has an equation": deck(
        "dt(u) = 1", "dtt(u) = 1"
    ),
    "that is the name of a rate of change": deck("dtt(u) = 1", "dt(u_t) = 1"),
    "has the name of its rate of change": deck("dt(u_t) = 1", "dtt(u) = 1"),
    "model.let.b: this is circular: 'a'": deck("dt(u) = a", let={"a": "b + 1", "b": "2*a"}),
    "model.let.unused: unknown name 'w'": deck("dt(u) = 1", let={"unused": "w"}),
    "a name is a letter": deck("dt(u) = 1", let={"a */ int b; /*": "1"}),
    "needs model.wave_speed": deck("dt(u) = -flux(v, 0)", "dt(v) = -flux(u, 0)"),
    "one speed for each axis": deck("dt(u) = -flux(u, u)", wave_speed=[1]),
    "model.positive.0: this is for equations with a flux": deck("dt(u) = 1", positive=["u"]),
    "the dt of a field that has a flux": deck("dt(u) = -flux(u, u)", "dt(v) = dt(u)"),
    "model.solid: a solid may depend only on": deck("dt(u) = 1", solid="x - t"),
    "a mixed derivative of u needs": deck("dt(u) = lap(u) + dx(dy(u))", solid="x + y - 1"),
    "a solid needs model.order 2": deck("dt(u) = 1", solid="x - 0.5", order=4),
    "the value of u cannot depend on u": deck("dt(u) = 1") | walls({"dirichlet": "2*u"}),
    "cannot hold an operator": deck("dt(u) = 1") | walls({"neumann": "dy(u)"}),
    "needs dt(u) at a boundary": deck("dtt(u) = lap(dt(u))") | walls({"dirichlet": "sin(t)"}),
    "needs dt(w) at a boundary": deck("dtt(w) = dy(dt(w))")
    | walls({"robin": {"h": 1, "value": 0}}),
    "no waves along x": deck("dt(u) = -u") | walls({"absorbing": 0.1}),
    # Limits
    "too wide: it reaches 12 cells, and the most is 8": deck("dt(u) = lap(lap(lap(u)))", order=8)
    | walls({"dirichlet": 0}),
    "expected at most 64, but found 65": deck(*(f"dt(u{i}) = 0" for i in range(65))),
    "each dtt equation here takes two": deck(
        *(f"dtt(u{i}) = 0" for i in range(33)), integrator="rk3"
    ),
    "64 different coefficients": deck("dt(u) = " + "+".join(f"u*sin({i}*x)" for i in range(70))),
    "4000 characters": deck("dt(u) = " + "u + " * 1000 + "u"),
    "brackets nest more than 64 deep": deck("dt(u) = " + "(" * 65 + "u" + ")" * 65),
    "nests more than 4096 deep": deck("dt(u) = a9", let=chain(9, "@" + " + u" * 500)),
    "expand to more than 200000 terms": deck("dt(u) = dx(a60)", let=chain(60, "@ + @", "dx(u)")),
    "operations for a cell, and the most is 30000": deck(
        "dt(u) = lap(a4)", let=chain(4, "@" + " + u*(@ + 1)" * 200), order=8
    ),
    "operators may nest 13 deep": deck("dt(u) = a14", let=chain(14, "lap(@)")),
    "more than 192 inner results": deck(
        *(f"dt({u}) = " + "+".join(f"lap(sin({u} + {i}))" for i in range(70)) for u in "uvw")
    )
    | PERIODIC,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_deck_is_refused(curlew, cause):
    assert cause in refusal(curlew, REFUSED[cause])


def test_names_of_c_and_a_doubling_chain_of_lets_work(curlew):
    names = ["float", "p", "real", "NULL", "M_PI", "E", "e", "time", "c1", "file", "main", "u" * 24]
    lets = chain(60, "(@ + @)/2", "int*while") | {"int": "errno*p", "while": "1/p"}
    equations = [f"dt({name}) = {i}*a60*a60" for i, name in enumerate(names)]
    given = typed_deck(equations, [4], let=lets, integrator="euler")
    given |= {"constants": {"errno": 2}, "initial": {"p": 1, "E": 0.5, "file": 0.25}}
    fields = curlew.run(given, "time.dt=1").fields
    for i, name in enumerate(names):
        np.testing.assert_array_equal(fields[name], 4 * i + given["initial"].get(name, 0))


def test_advecting_a_number_gives_nothing(curlew):
    model = {"name": "equations", "equations": ["dt(u) = 1 - advect(5, u) - advect(t, 2)"]}
    result = curlew.run({"model": model, "grid": {"cells": 8}, "time": {"end": 1}})
    assert result.fields["u"] == pytest.approx(1)
