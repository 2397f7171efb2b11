"""`pjrt@PATH` where the path leads to no PJRT library. tests/gpu/test_gpu_xla.py runs a real one."""

import pytest
from numpy._core import _multiarray_umath

from tests.support import ROOT, xladiff
from xladiff.model import create_value


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("pjrt", "needs the path"),
        ("pjrt@/no/such.so", "/no/such.so is missing"),
        (f"pjrt@{ROOT}", "is no file"),
        (f"pjrt@{ROOT}/README.md", "README.md did not start"),
        (f"pjrt+a=1@{_multiarray_umath.__file__}", "does not export GetPjrtApi"),
    ],
)
def test_it_is_unavailable_and_says_why(add, backend, words):
    outcome = xladiff("check", backend, add, "main", "4xi32=1", "4xi32=2", "--json", "--", "4xi32=3")
    assert (outcome.status, outcome.statuses) == (3, ["unavailable"]) and words in outcome.result["message"]


def test_the_spelling_of_a_create_option_tells_its_type():
    values = list(map(create_value, ["False", "3", "0.5", "[0,2]", "bfc", "'3'"]))
    assert repr(values) == repr([False, 3, 0.5, [0, 2], "bfc", "3"])
