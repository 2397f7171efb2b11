"""A graph convolution with segment sums, trained on two devices with pmap."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_num_cpu_devices", 2)
count, rng = jax.local_device_count(), np.random.default_rng(0)


def loss_of(weights, nodes, edges, labels):
    for w in weights:
        nodes = jnp.tanh((nodes + jax.ops.segment_sum(nodes[edges[0]], edges[1], 30) / 4) @ w)
    return jnp.mean((nodes[:, 0] - labels) ** 2)


@functools.partial(jax.pmap, axis_name="graphs")
def train_step(weights, *graph):
    loss, grads = jax.lax.pmean(jax.value_and_grad(loss_of)(weights, *graph), "graphs")
    return jax.tree.map(lambda w, grad: w - 0.1 * grad, weights, grads), loss


graphs = (
    rng.normal(size=(count, 30, 8)),
    rng.integers(0, 30, (count, 2, 120)),
    rng.uniform(-1, 1, (count, 30)),
)
weights = [np.stack([rng.normal(0, 0.3, (8, 8))] * count) for _ in range(2)]
for _ in range(20):
    weights, loss = train_step(weights, *graphs)
print(np.asarray(loss)[0])
