"""A neural ODE, trained by differentiating through an adaptive solver."""

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import optax

times, optimizer = jnp.linspace(0, 2, 10), optax.adam(1e-2)
target = jnp.stack([jnp.cos(times), jnp.sin(times)], 1)


def loss_of(model):
    term, controller = diffrax.ODETerm(lambda t, y, _: model(y)), diffrax.PIDController(rtol=1e-3, atol=1e-6)
    solution = diffrax.diffeqsolve(
        term,
        diffrax.Tsit5(),
        0,
        2,
        0.1,
        target[0],
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=controller,
    )
    return jnp.mean((solution.ys - target) ** 2)


@eqx.filter_jit
def make_step(model, state):
    loss, grads = eqx.filter_value_and_grad(loss_of)(model)
    updates, state = optimizer.update(grads, state)
    return eqx.apply_updates(model, updates), state, loss


model = eqx.nn.MLP(2, 2, 16, 1, jax.nn.softplus, key=jax.random.key(0))
state = optimizer.init(eqx.filter(model, eqx.is_array))
for _ in range(10):
    model, state, loss = make_step(model, state)
print(loss)
