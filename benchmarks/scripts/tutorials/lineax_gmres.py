"""A convection-diffusion equation solved by GMRES, without its matrix."""

import jax
import jax.numpy as jnp
import lineax as lx


def stencil(u):
    padded = jnp.pad(u, 1)
    return 2.5 * u - 1.2 * padded[:-2] - 0.8 * padded[2:]


source = jnp.sin(jnp.linspace(0, 3, 40))
operator = lx.FunctionLinearOperator(stencil, jax.eval_shape(lambda: source))
print(lx.linear_solve(operator, source, lx.GMRES(rtol=1e-4, atol=1e-4)).value.max())
