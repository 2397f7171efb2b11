"""Forward passes of three models of the Hugging Face Hub, each under the Apache-2.0 licence.

With `random=True` the weights are drawn instead, and nothing is downloaded.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.models import transformers
from benchmarks.models.checkpoints import Checkpoint
from benchmarks.models.layers import attend, batch_norm, convolve, dense, layer_norm, max_pool, mlp
from benchmarks.models.model import GRADED_BUGS, NO_BUG, Bug, Model, Tensor, Tree, widened

SENTENCES = {
    "A dog is running across the field.": [101, 1037, 3899, 2003, 2770, 2408, 1996, 2492, 1012, 102],
    "A puppy runs over the grass.": [101, 1037, 17022, 3216, 2058, 1996, 5568, 1012, 102],
    "The bank raised its interest rates again.": [101, 1996, 2924, 2992, 2049, 3037, 6165, 2153, 1012, 102],
    "Loans have become more expensive.": [101, 10940, 2031, 2468, 2062, 6450, 1012, 102],
}
# "He was born in New York and grew up in Los Angeles, and later became the President of the United"
PROMPT = [
    1544, 373, 4642, 287, 968, 1971, 290, 6348, 510, 287,
    5401, 5652, 11, 290, 1568, 2627, 262, 1992, 286, 262, 1578,
]  # fmt: skip


def minilm(dtype: Any = np.float32, *, random: bool = False, tokens: int = 16, layers: int = 6) -> Model:
    """Embeds SENTENCES, each padded to `tokens`, with its first `layers`."""
    file, width = Checkpoint("sentence-transformers/all-MiniLM-L6-v2", dtype, random), 384

    def block(name: str) -> Tree:
        return {
            "qkv": [
                file.dense(f"{name}.attention.self.{x}", width, width) for x in ("query", "key", "value")
            ],
            "project": file.dense(f"{name}.attention.output.dense", width, width),
            "norm1": file.norm(f"{name}.attention.output.LayerNorm", width),
            "up": file.dense(f"{name}.intermediate.dense", width, 4 * width),
            "down": file.dense(f"{name}.output.dense", 4 * width, width),
            "norm2": file.norm(f"{name}.output.LayerNorm", width),
        }

    params = {
        "words": file.read("embeddings.word_embeddings.weight", 30522, width),
        "positions": file.read("embeddings.position_embeddings.weight", 512, width),
        "segments": file.read("embeddings.token_type_embeddings.weight", 2, width),
        "norm": file.norm("embeddings.LayerNorm", width),
        "blocks": [block(f"encoder.layer.{index}") for index in range(layers)],
    }
    ids = np.array([each + [0] * (tokens - len(each)) for each in SENTENCES.values()], np.int32)
    bugs = (*GRADED_BUGS, "other-gelu", "unbiased", "last-term")
    return Model("minilm", _embed, {"params": params, "tokens": ids}, bugs)


def _embed(inputs: Tree, bug: Bug) -> Tree:
    params, tokens = inputs["params"], inputs["tokens"]
    present = tokens != 0
    x = params["words"][tokens] + params["positions"][: tokens.shape[1]] + params["segments"][0]
    x = layer_norm(params["norm"], x, epsilon=1e-12)
    for index, block in enumerate(params["blocks"]):
        here = bug.only_if(index == len(params["blocks"]) // 2)
        with jax.named_scope(f"block{index}"):
            q, k, v = (dense(each, x) for each in block["qkv"])
            attended = dense(block["project"], attend(q, k, v, present[:, None, None], 12))
            x = layer_norm(block["norm1"], x + attended, here, 1e-12)
            x = layer_norm(block["norm2"], x + mlp(block, x, here, approximate=False), epsilon=1e-12)
    with jax.named_scope("pool"):
        pooled = (widened(x) * present[..., None]).sum(1) / present.sum(1, keepdims=True)
        embeddings = pooled / jnp.linalg.norm(pooled, axis=-1, keepdims=True)
    return {"embeddings": embeddings.astype(x.dtype), "hidden": x}


def distilgpt2(dtype: Any = np.float32, *, random: bool = False, tokens: int = len(PROMPT)) -> Model:
    """The logits after each token of PROMPT, which is cut or repeated to `tokens`."""
    file, width = Checkpoint("distilbert/distilgpt2", dtype, random), 768

    def block(name: str) -> Tree:
        return {
            "norm1": file.norm(f"{name}.ln_1", width),
            "qkv": file.dense(f"{name}.attn.c_attn", width, 3 * width, transposed=False),
            "project": file.dense(f"{name}.attn.c_proj", width, width, transposed=False),
            "norm2": file.norm(f"{name}.ln_2", width),
            "up": file.dense(f"{name}.mlp.c_fc", width, 4 * width, transposed=False),
            "down": file.dense(f"{name}.mlp.c_proj", 4 * width, width, transposed=False),
        }

    def predict(inputs: Tree, bug: Bug) -> Tree:
        return {"logits": transformers.forward(inputs["params"], inputs["tokens"], 12, bug)}

    params = {
        "words": file.read("transformer.wte.weight", 50257, width),
        "positions": file.read("transformer.wpe.weight", 1024, width),
        "blocks": [block(f"transformer.h.{index}") for index in range(6)],
        "norm": file.norm("transformer.ln_f", width),
    }
    ids = np.resize(np.array(PROMPT, np.int32), (1, tokens))
    return Model("distilgpt2", predict, {"params": params, "tokens": ids}, transformers.BUGS)


def resnet18(dtype: Any = np.float32, *, random: bool = False, side: int = 224) -> Model:
    """The logits of ImageNet's classes, for a drawing of a spiral."""
    file = Checkpoint("timm/resnet18.a1_in1k", dtype, random)

    def block(name: str, inputs: int, outputs: int) -> Tree:
        layers = {
            "first": file.convolution(f"{name}.conv1", f"{name}.bn1", 3, inputs, outputs),
            "second": file.convolution(f"{name}.conv2", f"{name}.bn2", 3, outputs, outputs),
        }
        if inputs != outputs:
            layers["skip"] = file.convolution(
                f"{name}.downsample.0", f"{name}.downsample.1", 1, inputs, outputs
            )
        return layers

    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    params = {
        "stem": file.convolution("conv1", "bn1", 7, 3, 64),
        "blocks": [block(f"layer{at // 2 + 1}.{at % 2}", *widths[at : at + 2]) for at in range(8)],
        "head": file.dense("fc", 512, 1000),
    }
    y, x = np.meshgrid(*[np.linspace(-1, 1, side)] * 2, indexing="ij")
    phase = 24 * np.sqrt(np.hypot(x, y)) + np.arctan2(y, x)
    images = (2 * np.sin(phase[None, ..., None] + np.array([0, 0.3, 0.6]))).astype(dtype)
    return Model(
        "resnet18", _classify, {"params": params, "images": images}, (*GRADED_BUGS, "last-term", "padding")
    )


def _classify(inputs: Tree, bug: Bug) -> Tree:
    def layer(p: Tree, x: Tensor, stride: int = 1, bug: Bug = NO_BUG) -> Tensor:
        return batch_norm(p["norm"], convolve(p["kernel"], x, stride, bug), bug)

    params = inputs["params"]
    with jax.named_scope("stem"):
        x = max_pool(jax.nn.relu(layer(params["stem"], inputs["images"], 2)))
    for index, block in enumerate(params["blocks"]):
        here, stride = bug.only_if(index == 3), 2 if "skip" in block else 1
        with jax.named_scope(f"block{index}"):
            inner = here.spoil(jax.nn.relu(layer(block["first"], x, stride)))
            skip = layer(block["skip"], x, stride) if "skip" in block else x
            x = jax.nn.relu(skip + layer(block["second"], inner, 1, here))
    with jax.named_scope("head"):
        return {"logits": dense(params["head"], x.mean((1, 2)))}
