"""Programs on real libraries are captured whole, and XLA is found to be right on them."""

import sys

import pytest

from benchmarks.tutorials import SCRIPTS, missing_libraries
from tests.support import needs, xladiff

CHOSEN = [script for script in SCRIPTS if script.stem in ("jax_kalman", "optimistix_root")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        pytest.param(each, marks=needs(not missing_libraries(each), "optimistix"), id=each.stem)
        for each in CHOSEN
    ],
)
def test_a_tutorial_gets_an_answer(script, tmp_path):
    outcome = xladiff("capture", "-o", tmp_path, "--json", "--", sys.executable, script)
    assert outcome.status == 0 and len(outcome.json["cases"]) == 1
    assert xladiff("sweep", tmp_path, "-b", "reference", "--allow", "rounding").status == 0
