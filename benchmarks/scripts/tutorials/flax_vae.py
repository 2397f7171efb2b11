"""A variational autoencoder, with its noise drawn inside the step."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax


class Autoencoder(nn.Module):
    @nn.compact
    def __call__(self, x, key):
        mean, log_variance = jnp.split(nn.Dense(8)(nn.relu(nn.Dense(32)(x))), 2, -1)
        z = mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape)
        logits = nn.Dense(x.shape[-1])(nn.relu(nn.Dense(32)(z)))
        divergence = -0.5 * (1 + log_variance - mean**2 - jnp.exp(log_variance)).sum(-1)
        return (optax.sigmoid_binary_cross_entropy(logits, x).sum(-1) + divergence).mean()


model, optimizer = Autoencoder(), optax.adam(1e-3)


@jax.jit
def train_step(params, state, x, key):
    loss, grads = jax.value_and_grad(model.apply)(params, x, key)
    updates, state = optimizer.update(grads, state)
    return optax.apply_updates(params, updates), state, loss


x, key = (np.random.default_rng(0).random((32, 64)) > 0.5).astype("f4"), jax.random.key(0)
params = model.init(key, x, key)
state = optimizer.init(params)
for subkey in jax.random.split(key, 30):
    params, state, loss = train_step(params, state, x, subkey)
print(loss)
