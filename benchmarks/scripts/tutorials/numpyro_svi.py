"""Bayesian logistic regression by stochastic variational inference."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import SVI, Trace_ELBO, autoguide

rng = np.random.default_rng(0)
x = rng.standard_normal((60, 3), np.float32)
y = (x @ [1.5, -1.0, 0.3] + rng.logistic(size=60) > 0).astype("f4")


def model(x, y):
    w = numpyro.sample("w", dist.Normal(0, 2).expand([3]).to_event())
    with numpyro.plate("rows", len(x)):
        numpyro.sample("y", dist.Bernoulli(logits=x @ w), obs=y)


svi = SVI(model, autoguide.AutoNormal(model), numpyro.optim.Adam(0.05), Trace_ELBO())
print(svi.run(jax.random.key(0), 200, x, y, progress_bar=False).params["w_auto_loc"])
