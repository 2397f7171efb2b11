"""A product that jax itself runs on eight virtual devices. Given a file, it writes its module there."""

import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

X = np.arange(256, dtype=np.int32).reshape(16, 16)


def jitted() -> Any:
    jax.config.update("jax_num_cpu_devices", 8)
    mesh = Mesh(np.array(jax.devices("cpu")).reshape(2, 4), ("a", "b"))
    shardings = [NamedSharding(mesh, PartitionSpec(*axes)) for axes in (("a", "b"), ("b", None), ("a", None))]
    return jax.jit(lambda x, y: x @ y, in_shardings=shardings[:2], out_shardings=shardings[2])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        Path(sys.argv[1]).write_text(jitted().lower(X, X).as_text())
    else:
        sys.exit(0 if np.array_equal(jitted()(X, X), X @ X) else 1)
