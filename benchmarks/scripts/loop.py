"""1,000 steps so small that their dispatch is most of the time. Prints what all but the first ten took."""

import functools
import json
import time
from typing import Any

import jax
import jax.numpy as jnp


@functools.partial(jax.jit, donate_argnums=0)
def step(params: Any, x: Any) -> Any:
    slopes = jax.grad(lambda p: jnp.mean((jnp.tanh(x @ p["w"]) + p["b"] - x) ** 2))(params)
    return jax.tree.map(lambda value, slope: value - 0.1 * slope, params, slopes)


def main() -> None:
    params, x = {"w": jnp.eye(32), "b": jnp.zeros(32)}, jnp.ones((8, 32))
    for _ in range(10):
        params = jax.block_until_ready(step(params, x))
    started = time.process_time()
    for _ in range(990):
        params = jax.block_until_ready(step(params, x))
    print(json.dumps({"seconds": time.process_time() - started}))


if __name__ == "__main__":
    main()
