"""The order in time of each integrator, on equations whose solutions are known."""

import numpy as np
import pytest

from typed import centres, orders_between, typed_deck

END = 1.0
(X,) = centres([4], [1])
# {field: (equation, initial values, solution at END)}
SECOND_ORDER = {
    "a": ("dtt(a) = -4*a", {"a": 1, "a_t": "2*x"}, np.cos(2) + X * np.sin(2)),
    "b": ("dtt(b) = -5*b - 2*dt(b)", {"b_t": 2}, np.exp(-1) * np.sin(2)),
    "c": ("(1 + x)*dtt(c) = 2*c^3*(1 + x)", {"c": 0.5, "c_t": -0.25}, 1 / 3),
    "d": ("dtt(d) = -t*dt(d) + t*cos(t) - sin(t)", {"d_t": 1}, np.sin(1)),
}
MIXED = SECOND_ORDER | {
    "u": ("dt(u) = -u^2", {"u": 1}, 1 / 2),
    "T": ("rho*dt(T)/2 = t*T", {"T": 1}, np.exp(1 / (1 + X))),
    "v": ("dt(v) = u*dt(u)", {}, -3 / 8),
    "w": ("dt(w) = b*dt(b)", {}, (np.exp(-1) * np.sin(2)) ** 2 / 2),
    "s": ("dtt(s) = -dt(s)^2", {"s_t": 2}, np.log(3)),
}


@pytest.mark.parametrize(
    ("problems", "model", "order"),
    [
        (SECOND_ORDER, {}, 2),
        (MIXED, {"integrator": "euler"}, 1),
        (MIXED, {}, 3),
        (MIXED, {"integrator": "rk4"}, 4),
    ],
    ids=["leapfrog", "euler", "rk3", "rk4"],
)
def test_order_in_time(curlew, problems, model, order):
    deck = typed_deck([equation for equation, _, _ in problems.values()], [4], **model)
    deck["constants"] = {"rho": "1 + x"}
    deck["initial"] = {k: v for _, initial, _ in problems.values() for k, v in initial.items()}

    def errors(steps):
        fields = curlew.run(deck | {"time": {"end": END, "dt": END / steps}}).fields
        return {name: np.abs(fields[name] - problems[name][2]).max() for name in problems}

    found = orders_between(errors(128), errors(256))
    assert found == pytest.approx(dict.fromkeys(problems, order), abs=0.2)
