"""A Flax transformer of two million parameters, trained in bf16 on random text."""

from typing import Any

import flax.linen as nn  # type: ignore[import-not-found, unused-ignore]
import jax
import jax.numpy as jnp
import numpy as np
import optax  # type: ignore[import-not-found, unused-ignore]

WIDTH, HEADS, WORDS, HALF = 256, 4, 1024, jnp.bfloat16


class Transformer(nn.Module):  # type: ignore[misc, unused-ignore]
    @nn.compact  # type: ignore[untyped-decorator, unused-ignore]
    def __call__(self, tokens: Any) -> Any:
        table = nn.Embed(WORDS, WIDTH, dtype=HALF)
        state, causal = table(tokens), nn.make_causal_mask(tokens)
        for _ in range(2):
            attention = nn.MultiHeadDotProductAttention(HEADS, dtype=HALF)
            state += attention(nn.LayerNorm(dtype=HALF)(state), mask=causal)
            wide = nn.gelu(nn.Dense(4 * WIDTH, dtype=HALF)(nn.LayerNorm(dtype=HALF)(state)))
            state += nn.Dense(WIDTH, dtype=HALF)(wide)
        return table.attend(state).astype(jnp.float32)


MODEL = Transformer()
OPTIMIZER = optax.adamw(3e-4)


def train_step(weights: Any, moments: Any, text: Any) -> Any:
    def loss_of(weights: Any) -> Any:
        guesses = MODEL.apply(weights, text[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(guesses, text[:, 1:]).mean()

    loss, slopes = jax.value_and_grad(loss_of)(weights)
    changes, moments = OPTIMIZER.update(slopes, moments, weights)
    return optax.apply_updates(weights, changes), moments, loss


def main() -> None:
    texts, step = np.random.default_rng(0).integers(0, WORDS, (3, 4, 129), np.int32), jax.jit(train_step)
    weights = MODEL.init(jax.random.key(0), texts[0, :, :-1])
    moments = OPTIMIZER.init(weights)
    for text in texts:
        weights, moments, loss = step(weights, moments, text)
        print(float(loss))


if __name__ == "__main__":
    main()
