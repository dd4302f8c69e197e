"""A user's plan gives the same results however it is run, or Curlew says why it cannot."""

import numpy as np
import pytest

from harness import read_fields
from plans import DECK, expected_cross
from recovering import assert_same_results


@pytest.mark.parametrize("plan", ["neighbours", "undeclared"])
@pytest.mark.parametrize("boundary", ["periodic", "neumann"])
def test_diagnostics_and_derived_fields_may_read_neighbours(curlew, plan, boundary):
    words = f"model.plan={plan}", f"boundary.all={boundary}"
    alone = curlew.run(DECK, *words)
    assert "warning" not in alone.stderr
    snapshots = [read_fields(path) for path in alone.snapshots]
    for fields in snapshots:
        np.testing.assert_array_equal(fields["cross"], expected_cross(fields["u"], boundary))
    assert np.float32(alone.history["steepest"][-1]) == abs(snapshots[-1]["cross"]).max()
    assert_same_results(curlew.run(DECK, *words, "parallel.shards=[2,2]", workers=4), alone)


def test_stencils_that_are_not_declared_are_found(curlew):
    assert_same_results(curlew.run(DECK, "model.plan=undeclared"), curlew.run(DECK))


def test_slots_with_no_word_that_carry_nothing_survive_a_resume(curlew):
    first = curlew.run(DECK, "time.end=5")
    resumed, whole = curlew.run(DECK, "--resume", out=first.dir), curlew.run(DECK)
    assert resumed.digest == whole.digest
    np.testing.assert_array_equal(resumed.fields["w"], whole.fields["a"] + 1)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("wordless_field", "field 'w' carries values from step to step, but has no word"),
        ("wordless_slot", "slot 3 carries values"),
        ("wordless_start", "slot 3 carries values"),
        ("wordless_reference", "field 'w' carries values"),
        ("observe_feeds_step", "what plan->observe writes to field 'u' is read later"),
        ("observe_adds_up", "what plan->observe writes to field 'a' is read later"),
        ("unbound_input", "kernel smooth reads input port 0, but its stage has .inputs = 0"),
        ("unbound_output", "kernel smooth puts output port 0, but its stage has .outputs = 0"),
        ("missing_term", "must put output port 1 in every cell, for 'cross'"),
        ("too_wide", "kernel far reads more than 8 cells away"),
        ("bad_increments", "plan->increments is out of range"),
        ("solver", "global solves are open only to models of interface 2"),
    ],
)
def test_an_unsound_plan_is_refused_when_it_loads(curlew, plan, message):
    refused = curlew.run(DECK, f"model.plan={plan}", expect=2)
    assert message in refused.stderr
    assert not refused.dir.exists()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        (
            "model.plan=bound_but_unread",
            "if the kernels read every port that is bound, then slot 3",
        ),
        ("model.plan=shown_from_step", "field 'w' is shown or measured, but has no word"),
        ("model.plan=on_faces", "field 'a' is on_faces"),
        ("model.unloaded=x", "model.unloaded: it varies, but the model does not load it"),
    ],
)
def test_a_doubtful_plan_runs_with_a_warning(curlew, word, message):
    assert message in curlew.run(DECK, word).stderr


def test_render_shows_the_models_first_field(curlew):
    """It is neither first in the alphabet nor in the first word of the cell."""
    run = curlew.run(DECK)
    for source in (run.dir, run.snapshots[0], run.checkpoints[0]):
        assert curlew("render", source).stdout == "u.png\n"
