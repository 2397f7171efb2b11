"""A small convolutional network with batch norm and dropout, trained with Flax and Adam."""

from typing import Any

import numpy as np
import optax  # type: ignore[import-not-found, unused-ignore]
from flax import nnx  # type: ignore[import-not-found, unused-ignore]


def make_model(rngs: Any) -> Any:
    return nnx.Sequential(
        nnx.Conv(1, 8, (3, 3), rngs=rngs),
        nnx.BatchNorm(8, rngs=rngs),
        nnx.relu,
        lambda x: x.reshape(len(x), -1),
        nnx.Dropout(0.1, rngs=rngs),
        nnx.Linear(8 * 8 * 8, 2, rngs=rngs),
    )


def train_step(model: Any, optimizer: Any, images: Any, labels: Any) -> Any:
    def loss_of(model: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(model(images), labels).mean()

    loss, slopes = nnx.value_and_grad(loss_of)(model)
    optimizer.update(model, slopes)
    return loss


def main() -> None:
    model, rng, step = make_model(nnx.Rngs(0)), np.random.default_rng(0), nnx.jit(train_step)
    optimizer = nnx.Optimizer(model, optax.adam(1e-2), wrt=nnx.Param)
    for _ in range(50):
        images = rng.standard_normal((16, 8, 8, 1), np.float32)
        loss = step(model, optimizer, images, (images.mean((1, 2, 3)) > 0).astype(np.int32))
    print(float(loss).hex())


if __name__ == "__main__":
    main()
