"""Writes sharded functions of jax in every form: python -m tests.sharded_programs FOLDER

It is a process of its own, since jax fixes its number of devices when it starts.
"""

import sys
from pathlib import Path

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

X = np.arange(16, dtype=np.int64).reshape(4, 4) << 33


def expected(x, y):
    return [x + y, x[:2] + x[2:], np.roll(y, 2, 1)]


def main(folder):
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_enable_x64", True)
    mesh = Mesh(np.array(jax.devices())[[2, 0, 3, 1]].reshape(2, 2), ("a", "b"))

    def on(*axes):
        return NamedSharding(mesh, P(*axes))

    @jax.shard_map(mesh=mesh, in_specs=(P("a"), P(None, "b")), out_specs=(P(), P(None, "b")))
    def by_hand(x, y):
        return jax.lax.psum(x, "a"), jax.lax.ppermute(y, "b", [(0, 1), (1, 0)])

    def function(x, unused, y):
        return jax.lax.with_sharding_constraint(x + y, on("b")), *by_hand(x, y)

    factor = jax.jit(jax.numpy.linalg.cholesky, in_shardings=on("a"))
    (folder / "lapack.hlo").write_text(factor.lower(np.ones((2, 1, 1), np.float32)).as_text("hlo"))
    shardings = (on("a", "b"), on(), on(None, "a")), (on("a", "b"), on(), on("b"))
    for partitioner in ("shardy", "gspmd"):
        jax.config.update("jax_use_shardy_partitioner", partitioner == "shardy")
        jitted = jax.jit(function, in_shardings=shardings[0], out_shardings=shardings[1], donate_argnums=2)
        lowered, exported = jitted.lower(X, X, X), jax.export.export(jitted)(X, X, X)
        with (folder / f"{partitioner}.bytecode").open("wb") as file:
            lowered.compiler_ir().operation.write_bytecode(file)
        (folder / f"{partitioner}.text").write_text(lowered.as_text())
        (folder / f"{partitioner}.hlo").write_text(lowered.as_text("hlo"))
        (folder / f"{partitioner}.artifact").write_bytes(exported.mlir_module_serialized)
        (folder / f"{partitioner}.export").write_bytes(exported.serialize())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
