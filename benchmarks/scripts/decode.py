"""distilgpt2 goes on from a prompt, a token for each call. With --random it downloads no weights."""

import sys
from typing import Any

import jax
import numpy as np

from benchmarks.models.pretrained import PROMPT, distilgpt2

_NEW_TOKENS = 10


def main() -> None:
    model = distilgpt2(random="--random" in sys.argv)

    def decode_step(params: Any, tokens: Any, length: Any) -> Any:
        logits = model({"params": params, "tokens": tokens})["logits"][0, length - 1]
        return {"tokens": tokens.at[0, length].set(logits.argmax()), "logits": logits}

    params, step = jax.device_put(model.inputs["params"]), jax.jit(decode_step)
    tokens = np.array([PROMPT + [0] * _NEW_TOKENS], np.int32)
    for length in range(len(PROMPT), len(PROMPT) + _NEW_TOKENS):
        tokens = step(params, tokens, length)["tokens"]
    print(tokens[0, len(PROMPT) :].tolist())


if __name__ == "__main__":
    main()
