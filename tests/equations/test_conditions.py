"""The order of whole solutions next to walls and solids, from manufactured solutions.

Every field is an independent problem with the solution U. Its source term makes that so."""

import numpy as np
import pytest

from typed import centres, orders_between, typed_deck

END = 0.05
# U, and its derivatives. Those of second order are multiples of S.
CONSTANTS = {
    "S": "sin(2*x + 1.5*y - 3*t + 0.4)",
    "C": "cos(2*x + 1.5*y - 3*t + 0.4)",
    "U": "2 + S",
    "Ux": "2*C",
    "Uy": "1.5*C",
    "Ut": "-3*C",
    "k": "exp(x - y)/2",
}
EQUATIONS = {
    "lap": "dt(@) = lap(@) + Ut + 6.25*S",
    "material": "dt(@) = div(k*grad(@)) + Ut + k*(6.25*S - Ux + Uy)",
    "nonlinear": "dt(@) = div(@*grad(@))/3 + Ut + 6.25*(U*S - C^2)/3",
    "mixed": "dt(@) = lap(@) + dx(dy(@)) + Ut + 9.25*S",
    "dot": "dt(@) = lap(@) + dot(grad(@), grad(@)) + Ut + 6.25*(S - C^2)",
    "wave": "dtt(@) = lap(@) - 2.75*S",
    "advect": "dt(@) = -advect(@, 3, -2) + Ut + 3*Ux - 2*Uy",
    "flux": "dt(@) = -flux(3*@, -2*@) + Ut + 3*Ux - 2*Uy",
}
GRADIENTS = {"x_low": "(-Ux)", "x_high": "Ux", "y_low": "(-Uy)", "y_high": "Uy"}


def condition(kind, field, gradient):
    """The last four hold a field or a `let` name, so the kernels apply them."""
    return {
        "dirichlet": {"dirichlet": "U"},
        "neumann": {"neumann": gradient},
        "robin": {"robin": {"h": "2 + x", "value": f"U + {gradient}/(2 + x)"}},
        "radiation": {"neumann": f"{gradient} - 0.1*({field}^4 - U^4)"},
        "named": {"dirichlet": "exact"},
        "coupled": {"dirichlet": "(lap_named + lap_radiation)/2"},
        "convection": {"robin": {"h": field, "value": f"U + {gradient}/U"}},
    }[kind]


def manufactured(problems, gradients, **model):
    """`problems` are named EQUATION_CONDITION."""
    parts = {name: name.split("_") for name in problems}
    equations = [EQUATIONS[equation].replace("@", name) for name, (equation, _) in parts.items()]
    deck = typed_deck(equations, [1, 1], let={"exact": "U"}, **model)
    if any(equation == "flux" for equation, _ in parts.values()):
        deck["model"]["wave_speed"] = [3, 2]
    deck["constants"] = CONSTANTS
    deck["initial"] = dict.fromkeys(problems, "U")
    deck["initial"] |= {name + "_t": "Ut" for name in problems if name.startswith("wave")}
    deck["boundary"] = {
        face: {name: condition(kind, name, gradient) for name, (_, kind) in parts.items()}
        for face, gradient in gradients.items()
    }
    deck["time"] = {"end": END}
    return deck


def errors(curlew, deck, problems, n, norm=np.max):
    """The step adds no error to speak of."""
    fields = curlew.run(deck, f"grid.cells=[{n}, {n}]", f"time.dt={0.1 / n**2}").fields
    x, y = centres([n, n], [1, 1])
    exact = 2 + np.sin(2 * x + 1.5 * y - 3 * END + 0.4)
    return {name: norm(np.abs(fields[name] - exact)) for name in problems}


KINDS = ("dirichlet", "neumann", "robin", "radiation", "named", "convection")
SOME = [f"lap_{kind}" for kind in (*KINDS[:5], "coupled")] + ["mixed_radiation", "advect_dirichlet"]


@pytest.mark.parametrize(
    ("order", "problems"),
    [
        (2, SOME),
        *(
            pytest.param(order, [f"{equation}_{kind}" for kind in KINDS], marks=pytest.mark.long)
            for order in (2, 4, 8)
            for equation in EQUATIONS
            if (order, equation) != (8, "mixed")  # which takes minutes to compile
        ),
    ],
    ids=lambda value: str(value if isinstance(value, int) else value[-1]),
)
def test_walls_give_second_order(curlew, order, problems):
    """In every cell; but in the mean for waves, and for a flux, whose limiter clips extrema."""
    deck = manufactured(problems, GRADIENTS, order=order)
    norm = np.mean if problems[0].startswith(("wave", "flux")) else np.max
    sizes = (24, 48) if order == 2 else (48, 96)
    found = orders_between(*(errors(curlew, deck, problems, n, norm) for n in sizes))
    if order > 2 and "mixed_robin" in found:  # a wide mixed derivative loses some of it there
        assert found.pop("mixed_robin") > 1.3
    assert {name: value for name, value in found.items() if value < 1.8} == {}


@pytest.mark.parametrize("order", [4, pytest.param(8, marks=pytest.mark.long)])
def test_walls_keep_the_order_of_a_solution_that_they_mirror(curlew, order):
    """So lap(lap(u)) has lap(u) = 0 at a dirichlet wall, and no slope of it at a neumann wall."""
    deck = typed_deck([f"dt({u}) = -0.01*lap(lap({u}))" for u in ("odd", "even")], [1], order=order)
    deck["initial"] = {"odd": "1 + sin(2*pi*x)", "even": "3*x + cos(2*pi*x)"}
    deck["boundary"] = {
        face: {"odd": {"dirichlet": 1}, "even": {"neumann": slope}}
        for face, slope in (("x_low", -3), ("x_high", 3))
    }
    deck["time"] = {"end": 0.01, "dt": 2e-6}

    def mirrored_errors(n):
        fields, (x,) = curlew.run(deck, f"grid.cells=[{n}]").fields, centres([n], [1])
        w = 2 * np.pi
        return {
            "odd": np.abs(fields["odd"] - 1 - np.sin(w * x) * np.exp(-1e-4 * w**4)).max(),
            "even": np.abs(fields["even"] - 3 * x - np.cos(w * x) * np.exp(-1e-4 * w**4)).max(),
        }

    found = orders_between(mirrored_errors(16), mirrored_errors(32))
    assert found == pytest.approx({"odd": order, "even": order}, abs=0.25)


@pytest.mark.long
def test_what_lowers_the_order_at_a_wall_to_one(curlew):
    """A file has no values beyond the wall; an outflow is given no slope; and an inflow of what
    must stay positive fills its ghost cells with one state."""
    problems = ["material_neumann", "advect_dirichlet", "flux_dirichlet"]
    deck = manufactured(problems, GRADIENTS, positive=["flux_dirichlet"])
    deck["model"]["equations"][0] = deck["model"]["equations"][0].replace("k*grad", "read*grad")
    deck["constants"] = CONSTANTS | {"read": {"file": "k.npy"}}
    for face in ("x_high", "y_low"):
        deck["boundary"][face]["advect_dirichlet"] = "neumann"
        deck["boundary"][face]["flux_dirichlet"] = {"neumann": GRADIENTS[face]}

    def errors_with_file(n):
        x, y = centres([n, n], [1, 1])
        np.save(curlew.folder / "k.npy", np.exp(x - y) / 2)
        return errors(curlew, deck, problems, n)

    found = orders_between(errors_with_file(32), errors_with_file(64))
    assert found == pytest.approx(dict.fromkeys(problems, 1), abs=0.2)


@pytest.mark.long
def test_viscous_damping_has_second_order_between_fixed_walls(curlew):
    deck = typed_deck(["dtt(u) = lap(u) + 0.1*lap(dt(u))"], [1])
    deck |= {"initial": {"u": "2", "u_t": "sin(pi*x)"}, "boundary": {"all": {"dirichlet": 2}}}
    decay = 0.05 * np.pi**2
    frequency = np.sqrt(np.pi**2 - decay**2)
    amplitude = np.exp(-decay * 0.3) * np.sin(frequency * 0.3) / frequency

    def error(n):
        u = curlew.run(deck, f"grid.cells=[{n}]", "time={end: 0.3, dt: 5e-4}").fields["u"]
        return {"u": np.abs(u - 2 - amplitude * np.sin(np.pi * centres([n], [1])[0])).max()}

    assert orders_between(error(16), error(32))["u"] == pytest.approx(2, abs=0.1)


def test_a_coefficient_need_not_be_defined_beyond_the_wall(curlew):
    deck = typed_deck(["dt(u) = div(x^1.5*grad(u))"], [16])
    result = curlew.run(deck, "initial.u=x", "time.steps=20")
    assert result.fields["u"].mean() == pytest.approx(0.5, abs=1e-14)
    assert result.fields["u"][-1] < 0.9


def test_a_round_solid_gives_first_order_and_the_flux_of_its_true_perimeter(curlew):
    radius, distance = 0.27, "hypot(x - 0.48, y - 0.53)"
    problems = ["mixed_dirichlet", *(f"lap_{kind}" for kind in KINDS[1:4])]
    inwards = f"(((0.48 - x)*Ux + (0.53 - y)*Uy)/{distance})"
    deck = manufactured(problems, {"solid": inwards}, solid=f"{radius} - {distance}")
    deck["model"]["equations"].append("dt(heat) = lap(heat)")
    deck["boundary"]["solid"]["heat"] = {"neumann": 1}
    deck["boundary"]["all"] = {name: {"dirichlet": "U"} for name in problems}

    def mean_outside(error):
        x, y = centres(error.shape, [1, 1])
        return error[np.hypot(x - 0.48, y - 0.53) >= radius].mean()

    found = orders_between(*(errors(curlew, deck, problems, n, mean_outside) for n in (16, 64)), 4)
    assert {name: value for name, value in found.items() if value < 0.8} == {}
    for n in (40, 160, 640):
        run = curlew.run(deck, f"grid.cells=[{n}, {n}]", "time={steps: 1, dt: 1e-7}")
        assert run.history["total_heat"][-1] / 1e-7 == pytest.approx(
            2 * np.pi * radius, rel=1.5 / n
        )
