"""One transformer layer in bf16, trained with clipping, a warmup and AdamW."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax


class LanguageModel(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        x = nn.Embed(50, 32, dtype=jnp.bfloat16)(tokens)
        attention = nn.MultiHeadDotProductAttention(4, dtype=jnp.bfloat16)
        x += attention(nn.LayerNorm(dtype=jnp.bfloat16)(x), mask=nn.make_causal_mask(tokens))
        x += nn.Dense(32, dtype=jnp.bfloat16)(nn.gelu(nn.Dense(64, dtype=jnp.bfloat16)(x)))
        return nn.Dense(50)(x)


model, schedule = LanguageModel(), optax.warmup_cosine_decay_schedule(1e-4, 3e-3, 5, 50)
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule))


@jax.jit
def train_step(params, state, tokens):
    def loss_of(params):
        logits = model.apply(params, tokens[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    loss, grads = jax.value_and_grad(loss_of)(params)
    updates, state = optimizer.update(grads, state, params)
    return optax.apply_updates(params, updates), state, loss


tokens = np.random.default_rng(0).integers(0, 50, (4, 17))
params = model.init(jax.random.key(0), tokens[:, :-1])
state = optimizer.init(params)
for _ in range(10):
    params, state, loss = train_step(params, state, tokens)
print(loss)
