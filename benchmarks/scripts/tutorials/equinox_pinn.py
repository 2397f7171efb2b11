"""A physics-informed network for u'' = -sin(x), which takes third derivatives."""

import equinox as eqx
import jax
import jax.numpy as jnp
import optax

optimizer = optax.adam(1e-2)


def loss_of(model, points):
    residuals = jax.vmap(jax.grad(jax.grad(model)))(points) + jnp.sin(points)
    return jnp.mean(residuals**2) + model(points[0]) ** 2 + model(points[-1]) ** 2


@eqx.filter_jit
def make_step(model, state, points):
    loss, grads = eqx.filter_value_and_grad(loss_of)(model, points)
    updates, state = optimizer.update(grads, state)
    return eqx.apply_updates(model, updates), state, eqx.error_if(loss, jnp.isnan(loss), "it diverged")


model = eqx.nn.MLP("scalar", "scalar", 16, 2, jnp.tanh, key=jax.random.key(0))
state, points = optimizer.init(eqx.filter(model, eqx.is_array)), jnp.linspace(0, jnp.pi, 32)
for _ in range(100):
    model, state, loss = make_step(model, state, points)
print(loss)
