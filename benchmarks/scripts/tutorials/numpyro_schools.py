"""A hierarchical model of eight groups, sampled by NUTS, with its predictions."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS, Predictive

rng = np.random.default_rng(0)
effects, errors = rng.normal(8, 10, 8).astype("f4"), rng.uniform(9, 18, 8).astype("f4")


def model(errors, effects=None):
    mean, scale = numpyro.sample("mean", dist.Normal(0, 5)), numpyro.sample("scale", dist.HalfCauchy(5))
    with numpyro.plate("groups", 8):
        offsets = numpyro.sample("offsets", dist.Normal())
        numpyro.sample("effects", dist.Normal(mean + scale * offsets, errors), obs=effects)


mcmc = MCMC(NUTS(model), num_warmup=30, num_samples=30, progress_bar=False)
mcmc.run(jax.random.key(0), errors, effects)
print(Predictive(model, mcmc.get_samples())(jax.random.key(1), errors)["effects"].mean())
