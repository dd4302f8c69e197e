"""A model of any number of fields, f0, f1 and so on, and its exact solution on a periodic grid:

    d f_n / dt = diffusivity lap f_n - decay (n + 1) f_n + source

It takes Euler steps. Its 32 diagnostics are d0 to d31, the largest f_n for n modulo the fields.
"""

from pathlib import Path
from typing import Any

import numpy as np

SOURCE = """#include <curlew/model2.h>

enum { DIFFUSIVITY, DECAY, SOURCE };
static const CurlewParameter parameters[] = {{"diffusivity", CURLEW_NUMBER, "0.01", "of all"},
                                             {"decay", CURLEW_NUMBER, "0.25", "of the first"},
                                             {"source", CURLEW_FIELD, "0", "of all"},
                                             {NULL}};
CURLEW_FIELDS(@FIELDS)
static const CurlewQuantity quantities[] = {@QUANTITIES, {NULL}};

CURLEW_POINT void change(CurlewPoint p)
{
    const real source = curlew_get(p, CURLEW_INPUT(SOURCE)), decay = curlew_number(p, DECAY);
#define CHANGE(n)                                                                                 \\
    curlew_rate(p, n, curlew_number(p, DIFFUSIVITY) * curlew_laplacian(p, n) -                    \\
                      decay * (n + 1) * curlew_get(p, n) + source);
    @CHANGES
}
CURLEW_RATES(rates, change(p))
CURLEW_MEASURE(measure, @TERMS)

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    (void)setup;
    curlew_integrate(plan, &rates, CURLEW_EULER, false);
    return NULL;
}

static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    (void)setup, (void)state;
    return 1.0 / 64;
}

CURLEW_MODEL(decaying, .help = "for tests", .min_dims = 1, .max_dims = 3, .parameters = parameters,
             .quantities = quantities, .measure = &measure, .plan = make_plan,
             .stable_dt = stable_dt)
"""
CELLS, DT, STEPS = (16, 9), 2**-7, 40


def deck(folder: Path, fields: int = 20) -> dict[str, Any]:
    """Writes the model's source in `folder`. Field n starts as (n + 1) sin(2 pi x)."""
    parts = {
        "@FIELDS": ", ".join(f'{{"f{n}", "0", "a field"}}' for n in range(fields)),
        "@QUANTITIES": ", ".join(f'{{"d{n}", "a field", CURLEW_MAXIMUM}}' for n in range(32)),
        "@CHANGES": " ".join(f"CHANGE({n})" for n in range(fields)),
        "@TERMS": ";".join(f"curlew_put(p, {n}, curlew_get(p, {n % fields}))" for n in range(32)),
    }
    text = SOURCE
    for mark, part in parts.items():
        text = text.replace(mark, part)
    (folder / "decaying.c").write_text(text)
    return {
        "model": {"name": "decaying", "file": str(folder / "decaying.c")},
        "grid": {"cells": list(CELLS)},
        "boundary": {"all": "periodic"},
        "initial": {f"f{n}": f"{n + 1}*sin(2*pi*x)" for n in range(fields)},
        "time": {"steps": STEPS, "dt": DT},
    }


def exact(field: Any, steps: Any, x: Any, diffusivity: float = 0.01, decay: float = 0.25) -> Any:
    """The solution of the scheme, with no rounding and no source."""
    rate = diffusivity * (2 * CELLS[0] * np.sin(np.pi / CELLS[0])) ** 2 + decay * (field + 1)
    return (field + 1) * (1 - DT * rate) ** steps * np.sin(2 * np.pi * x)
