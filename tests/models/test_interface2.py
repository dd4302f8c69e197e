"""Model interface 2: staggered fields, place and time, leapfrog, the time step, and mistakes."""

import h5py
import numpy as np
import pytest

from harness import INPUTS, ROOT, read_fields
from recovering import assert_same_results, drills, recoveries

STAGGERED = {"file": str(ROOT / "tests/support/staggered.c")}
ACOUSTIC = {"file": str(INPUTS / "models/acoustic.c")}
STARTER = (ROOT / "src/cli/templates/my_model.c").read_text()
RATE = "curlew_rate(p, U, diffusivity * curlew_laplacian(p, U) + growth * u * (1 - u));"
PLAN = "    return NULL;"
FIELDS = 'CURLEW_FIELDS({"u", "0", "the population"})'
INTEGRATOR = "(CurlewIntegrator)setup->value[INTEGRATOR].number"


def centres(cells):
    return (np.arange(cells) + 0.5) / cells


def edited(curlew, *changes, cells=(40,)):
    """A deck for the starter model, with each text in `changes` replaced by the next."""
    source = STARTER
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1
        source = source.replace(old, new)
    (curlew.folder / "mine.c").write_text(source)
    return {"model": {"file": "mine.c"}, "grid": {"cells": cells}, "time": {"steps": 10}}


def rates_for(integrator):
    return "CURLEW_RATES(rates,", f"CURLEW_RATES_FOR(rates, {integrator},"


# ---- Integrators ----


@pytest.mark.parametrize("integrator", ["CURLEW_EULER", "CURLEW_RK3"])
def test_rates_for_one_integrator_keep_their_bits(curlew, integrator):
    def digest(*changes):
        deck = edited(curlew, INTEGRATOR, integrator, *changes, cells=(21, 17))
        return curlew.run(deck | {"initial": {"u": "x*y"}}).digest

    assert digest(*rates_for(integrator)) == digest()


def test_rk4_is_the_classical_method_on_any_workers(curlew):
    """The forcing uses the time of each stage, and a place that wraps around."""
    n, dt, steps = 24, 1e-3, 30
    forced = (
        "curlew_laplacian(p, U) / 4 - 9 * u * u + curlew_sin(300 * p.time) * curlew_place(p, 0, 2)"
    )
    rate = f"curlew_rate(p, U, {forced});"
    deck = edited(
        curlew, *rates_for("CURLEW_RK4"), INTEGRATOR, "CURLEW_RK4", RATE, rate, cells=(n,)
    )
    deck |= {
        "initial": {"u": "x"},
        "boundary": {"all": "periodic"},
        "time": {"steps": steps, "dt": dt},
    }

    def slope(t, u):
        curvature = (np.roll(u, 1) - 2 * u + np.roll(u, -1)) * n**2
        return curvature / 4 - 9 * u * u + np.sin(300 * t) * np.roll(centres(n), -2)

    u = centres(n)
    for t in dt * np.arange(steps):
        k1 = slope(t, u)
        k2 = slope(t + dt / 2, u + dt / 2 * k1)
        k3 = slope(t + dt / 2, u + dt / 2 * k2)
        u = u + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(t + dt, u + dt * k3))
    run = curlew.run(deck)
    np.testing.assert_allclose(run.fields["u"], u, rtol=1e-13)
    assert curlew.run(deck, "parallel.halo_depth=3", workers=3).digest == run.digest


# ---- Instruction sets ----


@pytest.mark.parametrize("header", ["model2", "schemes"])
def test_a_deck_builds_only_its_own_instruction_set(curlew, header):
    deck = edited(curlew, "#include <curlew/model2.h>", f"#include <curlew/{header}.h>")
    cache = curlew.folder / "cache"
    env = {"CURLEW_CACHE": str(cache)}
    plain = curlew.run(deck, "parallel.kernels=plain", env=env)
    (only_plain,) = cache.glob("*.so")
    best = curlew.run(deck, env=env)
    if best.summary["kernels"] == "plain":
        pytest.skip("this processor has no vector kernels")
    assert best.digest == plain.digest
    assert len(list(cache.glob("*.so"))) == 2
    refusal = curlew.run(deck, f"model.file={only_plain}", expect=2).stderr
    assert f"built without {best.summary['kernels']} kernels for 1-D" in refusal


# ---- Staggered fields ----


@pytest.mark.parametrize(
    ("faces", "shape", "wavenumber"),
    [
        ("neumann", "cos", np.pi),
        ({"u": {"dirichlet": 0}}, "cos", np.pi),
        ({"p": {"dirichlet": 0}}, "sin", np.pi),
        ("periodic", "sin", 2 * np.pi),
    ],
    ids=["default", "rigid", "open", "periodic"],
)
def test_a_staggered_wave_converges_at_second_order(curlew, faces, shape, wavenumber):
    """It starts in motion, so that the values on the walls count from the first step."""
    k, t = wavenumber, 0.3
    other, sign = ("sin", 1) if shape == "cos" else ("cos", -1)
    errors = []
    for n in (32, 64):
        deck = {
            "model": STAGGERED,
            "grid": {"cells": [n]},
            "boundary": {"all": faces},
            "initial": {"p": f"{shape}({k}*x)*cos(1)", "u": f"{sign}*{other}({k}*x)*sin(1)"},
            "time": {"end": t, "dt": 0.2 / n},
        }
        fields, x = curlew.run(deck).fields, k * centres(n)
        exact_p = getattr(np, shape)(x) * np.cos(1 + k * t)
        exact_u = sign * getattr(np, other)(x) * np.sin(1 + k * t)
        exact_div = k * getattr(np, shape)(x) * np.sin(1 + k * t)
        exact = {"p": exact_p, "u": exact_u, "div": exact_div}
        errors.append([abs(fields[name] - exact[name]).max() for name in exact])
    assert np.max(errors[1]) < 5e-3
    np.testing.assert_allclose(np.divide(*errors), 4, rtol=0.1)


def test_a_dirichlet_wall_sets_the_flow_through_it(curlew):
    faces = {"x_low": {"u": {"dirichlet": 0.5}}, "x_high": {"u": {"dirichlet": 0.2}}}
    deck = {"model": STAGGERED, "grid": {"cells": [20]}, "boundary": faces, "time": {"end": 2}}
    assert curlew.run(deck, workers=3).fields["p"].mean() == pytest.approx(2 * 0.3, rel=1e-12)


def box_of_sound(cells):
    wave = "sin(5*x + 3*y)" + (" * cos(2*z)" if len(cells) > 2 else "")
    return {
        "model": {**STAGGERED, "density": "1 + x*y", "force": 0.7, "compensated": True},
        "grid": {"cells": cells},
        "boundary": {
            "x_low": {"p": {"dirichlet": 0.1}, "dye": {"neumann": 0.4}},
            "x_high": {"u": {"dirichlet": 0.3}, "dye": {"dirichlet": 1}},
            "y_high": {"v": {"dirichlet": 0}, "u": {"dirichlet": 0.5}},
        }
        | ({"z_low": "periodic", "z_high": "periodic"} if len(cells) > 2 else {}),
        "initial": dict.fromkeys(["p", "u", "v", "dye"], wave),
        "time": {"steps": 60, "check_every": 20, "tolerance": 1e-4},
        "output": {"every": 20, "history_every": 5, "probes": {"a": [0.01] * len(cells)}},
    }


@pytest.mark.parametrize("cells", [[9, 14], [11, 7, 6]], ids=str)
def test_staggered_fields_have_the_same_bits_however_they_are_run(curlew, cells):
    deck = box_of_sound(cells)
    alone = curlew.run(deck)
    assert_same_results(curlew.run(deck, "parallel.halo_depth=9", workers=6), alone)
    half = curlew.run(deck, "time.steps=20", workers=2)
    with h5py.File(half.checkpoints[-1]) as file:
        assert "dye.x_low.y_low" in file["cells"].dtype.names
    assert curlew.run(deck, "--resume", out=half.dir, workers=3).history_text == alone.history_text
    assert half.digest == alone.digest


@pytest.mark.ulfm
def test_values_on_walls_survive_a_kill(curlew):
    deck = box_of_sound([9, 14])
    kill = drills({"fault": "kill", "rank": 0, "step": 30})
    struck = curlew.run(deck, kill, "parallel.standby=1", workers=4)
    assert recoveries(struck) == [("death", 0)]
    assert_same_results(struck, curlew.run(deck))


# ---- Place and time ----


@pytest.mark.parametrize("precision", ["single", "double"])
def test_an_update_knows_its_place_and_time(curlew, precision):
    """RK3 integrates a cubic in t exactly. A periodic halo has the far side's places."""
    rate = "curlew_rate(p, U, curlew_centre(p, 0) * curlew_face(p, 1) * p.time * p.time + "
    deck = edited(curlew, RATE, rate + "diffusivity * curlew_laplacian(p, U));", cells=(12, 10))
    deck["model"] |= {"precision": precision}
    deck |= {"boundary": {"all": "periodic"}, "time": {"end": 0.35, "dt": 0.001}}
    found = curlew.run(deck, "model.diffusivity=0", "grid.lower=[0,1]", "grid.upper=[1,2]")
    exact = centres(12) * (1.05 + centres(10))[:, None] * 0.35**3 / 3
    np.testing.assert_allclose(
        found.fields["u"], exact, rtol=1e-5 if precision == "single" else 1e-12
    )
    deep = curlew.run(deck, "parallel.halo_depth=5", workers=2)
    assert deep.digest == curlew.run(deck, "parallel.halo_depth=1").digest


def test_the_time_step_follows_a_reduced_quantity(curlew):
    """Here it is the steepest slope, which takes neighbours."""
    old = STARTER[STARTER.index("    return 0.8 /") : STARTER.index("}\n\nCURLEW_MODEL")]
    deck = edited(
        curlew,
        *("curlew_put(p, MAX, curlew_get(p, U));", "curlew_put(p, MAX, curlew_d1(p, U, 0));"),
        *(old, "    return 1e-6 / state->diagnostic[MAX];\n"),
    )
    words = "initial.u=sin(20*x)", "time.check_every=1", "output.history_every=1"
    history = curlew.run(deck, *words, workers=3).history
    assert history["max"][-1] < 0.999 * history["max"][0]
    np.testing.assert_allclose(np.diff(history["time"]), 1e-6 / history["max"][:-1], rtol=1e-6)
    sparse = curlew.run(deck, *words[:2]).history
    assert sparse["time"][-1] == history["time"][-1]
    assert "known once the run has started" in curlew("check", curlew.write_deck(deck)).stdout


def test_the_shock_tube_has_the_exact_star_state(curlew):
    """From table 4.3 of Toro, Riemann Solvers and Numerical Methods for Fluid Dynamics."""
    run = curlew.run(INPUTS / "models/gas.yaml", workers=2)
    fields, left, right = run.fields, 2000 * 58 // 100, 2000 * 77 // 100
    found = (
        fields["p"][left],
        fields["m"][left] / fields["rho"][left],
        *fields["rho"][[left, right]],
    )
    np.testing.assert_allclose(found, [0.30313, 0.92745, 0.42632, 0.26557], rtol=3e-3)
    np.testing.assert_allclose(run.history["mass"], 0.5625, rtol=1e-14)
    assert "warning" not in run.stderr


# ---- Leapfrog ----


def standing_wave(cells, **model):
    mode = "*".join(f"sin(2*pi*{axis})" for axis in "xyz"[: len(cells)])
    return {
        "model": {**ACOUSTIC, "speed": 2, "rate": f"3*{mode}", **model},
        "grid": {"cells": cells},
        "boundary": {"all": {"dirichlet": 0}},
        "initial": {"u": mode},
    }


def standing_error(fields, dims, t):
    n = len(fields["u"])
    mode, omega = np.sin(2 * np.pi * centres(n)), 4 * np.pi * np.sqrt(dims)
    mode = mode if dims == 1 else mode * mode[:, None] * mode[:, None, None]
    return abs(fields["u"] - mode * (np.cos(omega * t) + 3 / omega * np.sin(omega * t))).max()


@pytest.mark.parametrize("order", [2, 4, 8])
def test_acoustic_waves_have_their_order_in_space(curlew, order):
    """Against what leapfrog gives with an exact Laplacian, so that only the grid errs."""
    dt, steps, errors = 1e-3, 100, []
    turn = 2 * np.arcsin(2 * np.pi * dt)
    size = np.cos(steps * turn) + 3 * dt * np.sin(steps * turn) / np.sin(turn)
    for n in (24, 48):
        run = curlew.run(standing_wave([n], order=order) | {"time": {"steps": steps, "dt": dt}})
        errors.append(abs(run.fields["u"] - size * np.sin(2 * np.pi * centres(n))).max())
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.1)


def test_leapfrog_keeps_second_order_through_side_steps_and_changes_of_dt(curlew):
    deck, errors = standing_wave([40], order=16), []
    for dt in (2e-3, 1e-3):
        first = curlew.run(deck | {"time": {"end": 0.1 + dt / 3, "dt": dt}})
        time = {"time": {"end": 0.2 + dt / 7, "dt": dt / 2}}
        second = curlew.run(deck | time, "--restart", first.checkpoints[-1])
        errors.append([standing_error(r.fields, 1, r.summary["time"]) for r in (first, second)])
    assert np.max(errors) < 1e-4
    np.testing.assert_allclose(np.divide(*errors), 4, rtol=0.05)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_acoustic_waves_in_3d_have_the_same_bits_however_they_are_run(curlew, precision):
    deck = standing_wave([37, 37, 37], precision=precision)
    deck |= {"time": {"end": 0.2}, "output": {"interval": 0.07}}
    alone = curlew.run(deck, "parallel.kernels=plain", "parallel.halo_depth=4")
    assert standing_error(alone.fields, 3, 0.2) < 3e-3
    assert_same_results(curlew.run(deck, "parallel.threads=2"), alone)
    assert_same_results(curlew.run(deck, "parallel.halo_depth=12", workers=4), alone)
    half = curlew.run(deck, "time.end=0.1", workers=3)
    assert curlew.run(deck, "--resume", out=half.dir).digest == alone.digest


def test_the_acoustic_deck_hears_the_pulse_when_a_ray_would_arrive(curlew):
    """In a speed that rises linearly, a ray is an arc. The pulse crosses zero at its middle."""
    run = curlew.run(INPUTS / "models/acoustic.yaml", "output.probes.surface=[900,640,400]")
    t, heard = run.history["time"], run.history["surface.u"]
    peak, trough = heard.argmax(), heard.argmin()
    crossing = np.interp(0, -heard[peak : trough + 1], t[peak : trough + 1])
    assert crossing == pytest.approx(np.arccosh(1 + 260**2 / (2 * 1900**2)), rel=0.01)
    assert "warning" not in run.stderr


# ---- Building ----


@pytest.mark.ci
def test_one_object_serves_every_precision_and_grid(curlew):
    deck = edited(curlew, cells=(12, 9)) | {"initial": {"u": "exp(-900*x^2)"}}
    curlew("compile", "mine.c")
    for words in ([], ["model.precision=single", "model.subnormals=keep", "grid.cells=[50]"]):
        built = curlew.run(deck, *words, "model.file=mine.so", env={"CURLEW_CC": "/no/such/cc"})
        assert built.digest == curlew.run(deck, *words).digest
        assert built.fields["u"].dtype == (np.float32 if words else np.float64)


def test_a_temporary_that_carries_values_is_committed_but_not_shown(curlew):
    count = "CURLEW_KERNEL(count, curlew_put(p, 1, curlew_get(p, 1) + 1))\nCURLEW_RATES"
    deck = edited(
        curlew,
        *(FIELDS, FIELDS.replace("})", '}, {"steps", .temporary = true})')),
        *(RATE, "curlew_rate(p, U, curlew_get(p, 1));"),
        *("CURLEW_RATES", count),
        *(PLAN, "    curlew_add_kernel(plan, CURLEW_IN_STEP, &count);\n" + PLAN),
    )
    half = curlew.run(deck, "time.dt=1", "time.steps=4")
    curlew.run(deck, "time.dt=1", "--resume", out=half.dir)
    assert list(read_fields(half.snapshots[0])) == ["u"]
    np.testing.assert_allclose(half.fields["u"], sum(range(10)), rtol=1e-14)


# ---- Mistakes ----


def test_upwinding_may_read_neighbours_in_branches(curlew):
    slope = "(u > 0 ? u - curlew_along(p, U, 0, -2) : curlew_along(p, U, 0, 1) - u)"
    deck = edited(curlew, RATE, f"curlew_rate(p, U, -u * {slope});")
    words = "initial.u=sin(9*x)", "time.dt=0.2", "model.integrator=euler", "time.steps=1"
    u = np.pad(np.sin(9 * centres(40)), 2, "symmetric")
    mid = u[2:-2]
    exact = mid - 0.2 * mid * np.where(mid > 0, mid - u[:-4], u[3:-1] - mid)
    np.testing.assert_allclose(curlew.run(deck, *words, workers=5).fields["u"], exact, atol=1e-15)


@pytest.mark.parametrize(
    "rate",
    [
        "curlew_rate(p, U, u == 0.25 ? curlew_along(p, U, 0, 3) : curlew_laplacian(p, U));",
        "if (u != 0.25) curlew_rate(p, U, curlew_laplacian(p, U));",
    ],
    ids=["reads farther", "puts nothing"],
)
def test_a_branch_that_the_trace_missed_ends_the_run(curlew, rate):
    deck = edited(curlew, RATE, rate)
    curlew.run(deck, "initial.u=0.5")
    failed = curlew.run(deck, "initial.u=x > 0.9 ? 0.25 : 1", workers=2, expect=2)
    assert "kernel rates_blended took a rare branch" in failed.stderr
    assert not (failed.dir / "final.h5").exists()


def added(kernel, when, more=""):
    return (
        *(FIELDS, FIELDS.replace("})", "}" + more + ")")),
        *("CURLEW_RATES", f"CURLEW_KERNEL(extra, {kernel})\nCURLEW_RATES"),
        *(PLAN, f"    curlew_add_kernel(plan, {when}, &extra);\n" + PLAN),
    )


def stable_dt(value):
    own = f"static double own(const CurlewSetup *s, const CurlewState *state) {{ return {value}; }}"
    return FIELDS, FIELDS + own, ".stable_dt = stable_dt", ".stable_dt = own"


def test_a_step_that_nothing_limits_is_not_silent(curlew):
    deck = edited(curlew, *stable_dt("1 / state->largest[U]"))
    assert "stable_dt sets no limit" in curlew.run(deck).stderr
    assert "warning" not in curlew.run(deck, "time.max_dt=0.01").stderr


def test_a_restart_says_what_new_parameters_do_not_reach(curlew):
    start = added("curlew_put(p, 1, curlew_number(p, GROWTH))", "CURLEW_AT_START", TEMPORARY)
    deck = edited(curlew, *start, RATE, "curlew_rate(p, U, curlew_get(p, 1));")
    words = "--restart", curlew.run(deck).checkpoints[-1], "time.steps=20"
    assert "'w' keeps its values" in curlew.run(deck, *words, "model.growth=3").stderr
    assert "keeps its values" not in curlew.run(deck, *words).stderr


def test_a_temporary_is_shown_in_place_of_its_field(curlew):
    words = "initial.u=x", "output.probes={p: [0.5]}"
    plain = curlew.run(edited(curlew), *words)
    doubled = added("curlew_put(p, 1, 2 * curlew_get(p, U))", "CURLEW_BEFORE_OUTPUT", SHOWS)
    shown = curlew.run(edited(curlew, *doubled), *words, workers=2)
    np.testing.assert_array_equal(shown.fields["u"], 2 * plain.fields["u"])
    np.testing.assert_allclose(shown.history["p.u"], 2 * plain.history["p.u"], rtol=1e-12)
    assert shown.digest == plain.digest


TEMPORARY, BEFORE = ', {"w", .temporary = true}', ', {"w", .previous = "u"}'
SHOWS = ', {"w", .shows = "u"}'
MISTAKES = {
    "'w' is shown, so a kernel for": added("curlew_put(p, 1, 1)", "CURLEW_IN_STEP", SHOWS),
    ".shows must name a field": (FIELDS, FIELDS.replace("})", '}, {"w", .shows = "v"})')),
    "at most 64 fields, and this one has 65": (
        FIELDS,
        FIELDS.replace("})", "}" + "".join(f', {{"y{i}", "0", "more"}}' for i in range(64)) + ")"),
    ),
    "at most 8 cells from a cell to the farthest that it reads, and this one has 9": (
        RATE,
        "curlew_rate(p, U, curlew_along(p, U, 0, -9));",
    ),
    "reads along y, which a 1-D grid does not have": (
        RATE,
        "curlew_rate(p, U, curlew_d2(p, U, 1));",
    ),
    "a field that the model does not declare": (RATE, "curlew_rate(p, U, curlew_get(p, 1));"),
    "not a CURLEW_FIELD parameter": (RATE, "curlew_rate(p, U, curlew_get(p, CURLEW_INPUT(1)));"),
    "in some cells only": (RATE, "if (u > 0.5) curlew_rate(p, U, 1);"),
    "rates may only be given": (RATE, "curlew_put(p, U, 1);"),
    "must put 'max'": ("curlew_put(p, MAX, curlew_get(p, U));", ""),
    "at most 128 constants in plan->k, and this one has 201": (PLAN, "plan->k[200] = 1;" + PLAN),
    "CURLEW_COMPENSATED_RATES": (".number, false)", ".number, true)"),
    "its rates are not built for CURLEW_RK4": (INTEGRATOR, "CURLEW_RK4"),
    "its rates are not built for CURLEW_EULER": (
        *rates_for("CURLEW_RK3"),
        INTEGRATOR,
        "CURLEW_EULER",
    ),
    "CURLEW_RK4 cannot be compensated": (f"{INTEGRATOR}, false", "CURLEW_RK4, true"),
    "the integrator must be": (INTEGRATOR, "4"),
    "may only be given, with curlew_rate": (
        *rates_for("CURLEW_EULER"),
        INTEGRATOR,
        "CURLEW_EULER",
        RATE,
        "curlew_put(p, U, u);",
    ),
    "at most 256 stages in a step, and this one has 258": (
        PLAN,
        "for (int i = 0; i < 85; i++) curlew_integrate(plan, &rates, CURLEW_RK3, false);" + PLAN,
    ),
    ".staggered takes axes": ('"the population"', '"the population", "q"'),
    "'precision': that name is taken": ('{"growth"', '{"precision"'),
    "temporary 'w' is read, but no kernel puts it": added(
        "curlew_put(p, U, curlew_get(p, 1))", "CURLEW_IN_STEP", TEMPORARY
    ),
    "would depend on how often there is output": added(
        "curlew_put(p, U, 1)", "CURLEW_BEFORE_OUTPUT"
    ),
    "must come before curlew_integrate": added("curlew_put(p, U, 1)", "CURLEW_BEFORE_RATES"),
    "a step may put u only once": added(
        "curlew_put(p, U, curlew_get(p, 1))", "CURLEW_IN_STEP", BEFORE
    ),
    "so a later one must put its .previous": added(
        "curlew_put(p, U, 1)", "CURLEW_AT_START", BEFORE
    ),
    "the temporary whose .previous names it": added(
        "curlew_leapfrog(p, U, 1, 0)", "CURLEW_IN_STEP", TEMPORARY
    ),
    "a parameter that the model does not declare": (
        RATE,
        "curlew_rate(p, U, curlew_number(p, 7));",
    ),
    "an axis other than 0, 1 and 2": (RATE, "curlew_rate(p, U, curlew_along(p, U, 3, 1));"),
    "'w' has no initial value, and no kernel": (
        FIELDS,
        FIELDS.replace("})", '}, {"w", NULL, "w"})'),
    ),
    "each end with {NULL}": (
        ".parameters = parameters",
        ".parameters = open",
        FIELDS,
        FIELDS + 'static const CurlewParameter open[] = {{"a", CURLEW_NUMBER, "1", "a"}};',
    ),
    "must each end with": (
        ".quantities = quantities",
        ".quantities = open",
        FIELDS,
        FIELDS + 'static const CurlewQuantity open[] = {{"a", "a", CURLEW_MEAN}};',
    ),
    "stable_dt of model my_model gives -1": stable_dt("-1"),
    "gives nan, and must give a positive number": stable_dt("state->diagnostic[9]"),
    "no stage may read it at a neighbour": added(
        "curlew_put(p, U, curlew_d2(p, 1, 0))", "CURLEW_IN_STEP", BEFORE
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(curlew, message):
    deck = edited(curlew, *MISTAKES[message])
    assert message in curlew.run(deck, expect=2).stderr


def test_a_hidden_diagnostic_sets_the_step_and_is_no_column(curlew):
    deck = edited(
        curlew,
        "CURLEW_INTEGRAL}",
        "CURLEW_INTEGRAL, .hidden = true}",
        *stable_dt("1e-5 * state->diagnostic[0]"),
    )
    deck |= {"initial": {"u": 0.5}, "time": {"steps": 1}}
    history = curlew.run(deck).history
    assert list(history) == ["step", "time", "max"]
    assert history["time"][-1] == pytest.approx(0.5e-5)
    assert history["max"][0] == 0.5
