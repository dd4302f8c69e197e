"""Each operator has its order in a periodic box. The exact derivatives come from Fourier series."""

import numpy as np
import pytest

from typed import centres, orders_between, typed_deck

FIELDS = {"u": "sin(x + y - z + 1) + 0.5*cos(x - y)", "v": "2 + cos(x - z + 2) + 0.3*sin(y + z)"}
MATERIAL = "3 + 0.5*sin(x + y + z)"
STEP = 2.0**-30


def operators(dims, order):
    """{expression: its order}."""
    velocity = ", ".join(["v", "-v", "0.5"][:dims])
    central = [f"d{axis}(u)" for axis in "xyz"[:dims]]
    central += ["dy(dx(u))", "dx(v*dy(u))", "dx(dy(dz(u)))"][: [0, 2, 3][dims - 1]]
    central += ["dx(dx(dx(u)))", "dx(u*v)", "lap(u)", "lap(lap(u))", "div(k*grad(u))"]
    central += ["div(v^2*grad(u))", "div(k*v*grad(u) - grad(v))", "dot(grad(u), grad(v))"]
    central += ["lap(diff(u^2*v, u))"]
    return dict.fromkeys(central, order) | {f"advect(u, {velocity})": order + 1}


def exact_names(cells):
    dims = len(cells)

    def along(axis):
        def derivative(f):
            waves = np.fft.fftfreq(cells[axis], 1 / cells[axis]).reshape((-1,) + (1,) * axis)
            return np.fft.ifft(1j * waves * np.fft.fft(f, axis=-1 - axis), axis=-1 - axis).real

        return derivative

    def grad(f):
        return np.array([along(axis)(f) for axis in range(dims)])

    def div(vector):
        return sum(along(axis)(vector[axis]) for axis in range(dims))

    names = {"sin": np.sin, "cos": np.cos, "y": 0, "z": 0, "grad": grad, "div": div}
    names |= dict(zip("xyz", centres(cells, [2 * np.pi] * dims), strict=False))
    names |= {"d" + letter: along(axis) for axis, letter in enumerate("xyz")}
    names |= {name: eval(text, names) for name, text in {**FIELDS, "k": MATERIAL}.items()}
    return names | {
        "lap": lambda f: div(grad(f)),
        "dot": lambda a, b: (a * b).sum(axis=0),
        "advect": lambda f, *speeds: sum(s * d for s, d in zip(speeds, grad(f), strict=True)),
        "flux": lambda *parts: div(parts),
        "diff": lambda *_: 2 * names["u"] * names["v"],
    }


def in_dims(text, dims):
    return text.replace("z", "z" if dims > 2 else "0").replace("y", "y" if dims > 1 else "0")


def one_step(curlew, equations, cells, order, dt):
    dims = len(cells)
    deck = typed_deck(equations, cells, order=order, integrator="euler")
    deck["grid"]["upper"] = "2*pi"
    deck["constants"] = {"k": in_dims(MATERIAL, dims)}
    deck["initial"] = {name: in_dims(text, dims) for name, text in FIELDS.items()}
    deck["boundary"] = {"all": "periodic"}
    deck["time"]["dt"] = dt
    return curlew.run(deck).fields


def sizes(n, dims):
    return [n, n + n // 4, n + n // 12][:dims]


def cases(quick, dimensions, orders):
    return [
        pytest.param(dims, order, marks=() if (dims, order) in quick else pytest.mark.long)
        for dims in dimensions
        for order in orders
    ]


@pytest.mark.parametrize(
    ("dims", "order"), cases([(3, 2), (1, 4), (1, 6), (1, 8)], (1, 2, 3), (2, 4, 6, 8))
)
def test_operators_have_their_order(curlew, dims, order):
    listed = operators(dims, order)
    equations = [f"dt(r{i}) = {text}" for i, text in enumerate(listed)] + ["dt(u) = 0", "dt(v) = 0"]

    def errors(cells):
        """One step from 0 leaves each operator's value, times the step, in a field."""
        fields, names = one_step(curlew, equations, cells, order, STEP), exact_names(cells)
        return {
            text: np.abs(fields[f"r{i}"] / STEP - eval(text.replace("^", "**"), names)).max()
            for i, text in enumerate(listed)
        }

    coarse, middle, fine = (errors(sizes(n, dims)) for n in (24, 36, 48))
    found = orders_between(middle, fine, 48 / 36)
    for text in ("dx(dx(dx(u)))", "lap(lap(u))"):  # rounding shows on the finest grid
        found[text] = orders_between(coarse, middle, 36 / 24)[text]
    assert found == pytest.approx(listed, abs=0.3)


@pytest.mark.parametrize(("dims", "order"), cases([(1, 2), (1, 4)], (1, 2), (2, 4)))
def test_a_flux_has_order_2_with_slopes_and_5_with_weno(curlew, dims, order):
    """In the mean, since a limiter is of lower order at the few cells next to an extremum."""
    flux = f"flux({', '.join(['v*v/2', '-v', 'u*v'][:dims])})"

    def errors(cells):
        dt, names = 1e-3, exact_names(cells)
        v = one_step(curlew, ["dt(u) = 0", f"dt(v) = -{flux}"], cells, order, dt)["v"]
        return {flux: np.abs((names["v"] - v) / dt - eval(flux, names)).mean()}

    found = orders_between(errors(sizes(32, dims)), errors(sizes(512, dims)), 16)
    assert found[flux] > (2 if order == 2 else 5) - 0.3
