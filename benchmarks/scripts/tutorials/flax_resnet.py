"""A residual block with batch norm and pooling, trained with momentum."""

import flax.linen as nn
import jax
import numpy as np
import optax


class Net(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.relu(nn.BatchNorm(use_running_average=False)(nn.Conv(8, (3, 3))(x)))
        y = nn.BatchNorm(use_running_average=False)(nn.Conv(8, (3, 3), use_bias=False)(x))
        x = nn.max_pool(nn.relu(x + y), (2, 2), (2, 2))
        return nn.Dense(10)(x.mean((1, 2)))


model, optimizer = Net(), optax.sgd(0.05, momentum=0.9)


@jax.jit
def train_step(params, statistics, state, images, labels):
    def loss_of(params):
        logits, changed = model.apply(
            {"params": params, "batch_stats": statistics}, images, mutable=["batch_stats"]
        )
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), changed["batch_stats"]

    (loss, statistics), grads = jax.value_and_grad(loss_of, has_aux=True)(params)
    updates, state = optimizer.update(grads, state)
    return optax.apply_updates(params, updates), statistics, state, loss


rng = np.random.default_rng(0)
images, labels = rng.standard_normal((8, 12, 12, 3), np.float32), rng.integers(0, 10, 8)
variables = model.init(jax.random.key(0), images)
params, statistics, state = variables["params"], variables["batch_stats"], optimizer.init(variables["params"])
for _ in range(10):
    params, statistics, state, loss = train_step(params, statistics, state, images, labels)
print(loss)
