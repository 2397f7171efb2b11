"""Sampled rows are those of the whole result, and unused elements do not bear on it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from xladiff.ir import inlined
from xladiff.mlir import bindings, to_graph
from xladiff.oracle import evaluate, picked, sampled_program, unused_elements

LABELS = np.arange(24).reshape(4, 6, 1) % 8
PROGRAMS = {
    "attention": lambda x: jax.nn.softmax(jnp.where(jnp.tri(6, dtype=bool), x @ x.mT, -jnp.inf)) @ x,
    "reshapes": lambda x: (x.reshape(24, 8) * 2).T.reshape(2, 4, 1, 24)[:, ::2, :, 3:],
    "moves": lambda x: jnp.pad(jnp.concatenate([x[..., 5:], x[..., :2]], -1)[::-1], ((0, 0), (1, 2), (0, 0))),
    "choices": lambda x: (jnp.take_along_axis(x, LABELS, -1), x[1:].argmax(1), jnp.sort(x[1:], 0)),
    "sums": lambda x: (jnp.cumsum(jnp.triu(x), 1), jnp.triu(x).sum()),
    "loop": lambda x: jax.lax.scan(lambda total, row: (total + row * x[0], total), x[1], x[:3])[1] + x[:3],
}


def run(graph, inputs):
    return evaluate(graph, inputs, track_freedoms=False).outputs


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_part_of_the_inputs_gives_the_same_elements(name):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((4, 6, 8), np.float32)
    with bindings.parsed(jax.jit(PROGRAMS[name]).lower(x).as_text().encode()) as module:
        graph = inlined(to_graph(module))
    whole = run(graph, [x])

    def some(size):
        return (
            None
            if size < 2 or rng.random() < 0.3
            else tuple(sorted(rng.choice(size, size // 2, False).tolist()))
        )

    for _ in range(10):
        sample = [tuple(map(some, output.shape)) for output in whole]
        parts = run(*sampled_program(graph, [x], sample))
        for found, output, selection in zip(parts, whole, sample, strict=True):
            np.testing.assert_array_equal(found, picked(output, selection))
    (unused,) = unused_elements(graph, [x])
    assert unused.any() == (name != "attention" and name != "loop")
    for found, output in zip(run(graph, [np.where(unused, np.float32("nan"), x)]), whole, strict=True):
        np.testing.assert_array_equal(found, output)
