"""Custom calls of jax's own, against what XLA gives for them."""

import inspect

import jax
import numpy as np
import pytest
from jax import lax

from tests.ops.support import graph_of, judged
from xladiff.ops import SpecFreedom
from xladiff.oracle import evaluate


@pytest.mark.skipif(
    "perturb_singular" not in inspect.signature(lax.linalg.tridiagonal_solve).parameters,
    reason="this jax has no perturbed solve",
)
def test_a_perturbed_solve_is_judged_unless_its_matrix_is_singular():
    def solve(*operands):
        return lax.linalg.tridiagonal_solve(*operands, perturb_singular=True)

    below, above = np.array([0, 1, 1], "f4"), np.array([1, 1, 0], "f4")
    regular, singular = (
        [below, np.array(d, "f4"), above, np.ones((3, 2), "f4")] for d in ([3, 4, 5], [1, 2, 1])
    )
    graph = graph_of(solve, *regular)
    (call,) = graph.main.ops
    solved, perturbed = (np.asarray(jax.jit(solve)(*each)) for each in (regular, singular))
    assert judged(call, regular, solved) == judged(call, singular, perturbed) == "within"
    assert judged(call, regular, solved * np.float32(1.001)) == "beyond"
    assert evaluate(graph, singular).taken(0, SpecFreedom.OPEN).all()
