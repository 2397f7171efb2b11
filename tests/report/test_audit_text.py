"""An audit as text."""

from tests.support import xladiff


def test_the_ops_that_the_time_did_not_reach_take_one_line(add):
    outcome = xladiff("audit", add, "main", "--seconds", "0.001")
    lines = [line for line in outcome.out.splitlines() if line.startswith("unchecked:")]
    assert (outcome.status, lines) == (3, ["unchecked:  1 op, since the time ran out; give more seconds"])
