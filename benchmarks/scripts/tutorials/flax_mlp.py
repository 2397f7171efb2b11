"""A Flax classifier with dropout, trained with Adam through a TrainState."""

import flax.linen as nn
import jax
import numpy as np
import optax
from flax.training import train_state


class Classifier(nn.Module):
    @nn.compact
    def __call__(self, x, training):
        x = nn.Dropout(0.1, deterministic=not training)(nn.relu(nn.Dense(64)(x)))
        return nn.Dense(4)(nn.relu(nn.Dense(32)(x)))


@jax.jit
def train_step(state, x, labels, key):
    def loss_of(params):
        logits = state.apply_fn(params, x, True, rngs={"dropout": jax.random.fold_in(key, state.step)})
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    loss, grads = jax.value_and_grad(loss_of)(state.params)
    return state.apply_gradients(grads=grads), loss


@jax.jit
def accuracy(state, x, labels):
    return (state.apply_fn(state.params, x, False).argmax(-1) == labels).mean()


x = np.random.default_rng(0).standard_normal((128, 16), np.float32)
labels, model = x[:, :4].argmax(1), Classifier()
params = model.init(jax.random.key(0), x, False)
state = train_state.TrainState.create(apply_fn=model.apply, params=params, tx=optax.adam(1e-2))
for _ in range(50):
    state, loss = train_step(state, x, labels, jax.random.key(1))
print(loss, accuracy(state, x, labels))
