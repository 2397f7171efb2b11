"""Adam on a stack of residual layers, with a new batch and a look at the loss in each step.

Arguments: the number of layers, their width, and the steps. The batch grows until a step takes 10 ms, unless
a fourth argument gives its size. It prints that size, and the median time of the later half of the steps.
"""

import functools
import json
import statistics
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_LEAST_SECONDS = 0.01


def loss_of(params: Any, x: Any) -> Any:
    for w, b in params:
        x += jnp.tanh(x @ w + b)
    return jnp.mean(x**2)


@functools.partial(jax.jit, donate_argnums=(0, 1, 2))
def step(params: Any, means: Any, squares: Any, table: Any, tokens: Any) -> Any:
    loss, slopes = jax.value_and_grad(loss_of)(params, table[tokens])
    means = jax.tree.map(lambda old, slope: 0.9 * old + 0.1 * slope, means, slopes)
    squares = jax.tree.map(lambda old, slope: 0.99 * old + 0.01 * slope**2, squares, slopes)
    params = jax.tree.map(lambda p, m, s: p - 1e-4 * m / (jnp.sqrt(s) + 1e-8), params, means, squares)
    return params, means, squares, loss


def train(layers: int, width: int, steps: int, batch: int) -> float:
    rng = np.random.default_rng(0)
    params = [
        (rng.standard_normal((width, width), "f4") / width, np.zeros(width, "f4")) for _ in range(layers)
    ]
    table = jax.device_put(rng.standard_normal((1000, width), "f4"))
    state = jax.device_put([params, *[jax.tree.map(np.zeros_like, params) for _ in range(2)]])
    seconds = []
    for _ in range(steps):
        started = time.perf_counter()
        *state, loss = step(*state, table, rng.integers(0, 1000, batch, "i4"))
        float(loss)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[steps // 2 :])


def main() -> None:
    layers, width, steps, *given = map(int, sys.argv[1:])
    batch = given[0] if given else 16
    while not given and (seconds := train(layers, width, 8, batch)) < _LEAST_SECONDS:
        batch = int(batch * min(16, 1.1 * _LEAST_SECONDS / seconds) / 16 + 1) * 16
    print(json.dumps({"batch": batch, "seconds": train(layers, width, steps, batch)}))


if __name__ == "__main__":
    main()
