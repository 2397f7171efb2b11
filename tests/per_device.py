"""Functions whose result depends on which device holds what, lowered for a mesh that needs no devices."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import AbstractMesh, AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

MESH = AbstractMesh((2, 4), ("a", "b"), (AxisType.Auto,) * 2)
BOTH = P("a", "b")
X = (np.arange(8 * 16, dtype=np.int32).reshape(8, 16) * 37) % 23 - 9


def lowered(function, *inputs, mesh=MESH):
    whole = NamedSharding(mesh, P())
    types = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=whole), inputs)
    return jax.jit(function).trace(*types).lower(lowering_platforms=("cpu",))


def mapped(body, ins=BOTH, outs=BOTH, mesh=MESH, **options):
    return jax.shard_map(body, mesh=mesh, in_specs=ins, out_specs=outs, check_vma=False, **options)


def collectives(x):
    def body(x):
        return (
            lax.psum(x, "a"),
            lax.psum(x.astype(np.float32), ("b", "a")),
            lax.pmax(x, "b"),
            lax.pmin(x, "b", axis_index_groups=[[0, 3], [2, 1]]),
            lax.all_gather(x, ("b", "a"), axis=1, tiled=True),
            lax.psum_scatter(x, "b", scatter_dimension=1, tiled=True),
            lax.all_to_all(x, "b", 0, 1, tiled=True),
            lax.all_to_all(x, "a", 1, 1, tiled=True),
            lax.ppermute(x, "b", [(0, 2), (2, 1), (3, 0)]),
            x * lax.axis_index(("b", "a")),
        )

    return mapped(body)(x), mapped(lambda x: lax.psum(x, "b") + 1, P(None, ("b", "a")), P("a"))(x)


def local_ops(x):
    def body(x, shared):
        at, floats = lax.axis_index("b"), x.astype(np.float32)
        rows = (
            x @ shared,
            shared @ x.T,
            jnp.einsum("ij,ik->ijk", x, shared),
            jnp.einsum("ij,ik->ijk", shared, x),
            jnp.einsum("ij,ik->ijk", x, x + 1),
            jnp.sort(x)[::-1, 1::2],
            lax.pad(x, 7, [(1, -1, 1), (0, 2, 0)]),
            lax.pad(x, at, [(1, 0, 0), (0, 1, 0)]),
            jnp.argmax(x, 0),
            jnp.cumsum(x, 1),
            lax.dynamic_slice(x, (at % 3, 1), (2, 2)),
            lax.dynamic_slice(x, (shared[0, 0] % 3, 1), (2, 2)),
            lax.dynamic_update_slice(x, shared[:1], (shared[1, 1], 0)),
            x[x[0] % 4],
            x.at[x[1] % 4].add(shared),
            lax.clamp(at, x, 5),
            lax.select(at > 1, x, shared),
            lax.bitcast_convert_type(x, np.int8).astype(np.int32),
            lax.conv(floats[None, None], floats[None, None, :2], (1, 1), "SAME").astype(np.int32),
        )
        return [row.reshape(1, -1).astype(np.int32) for row in rows]

    return mapped(body, (BOTH, P()))(x, x[:4, :4])


def control_flow(x):
    def ring(x):
        def step(total, _):
            return lax.ppermute(total, "b", [(i, (i + 1) % 4) for i in range(4)]) * 2 + x, total

        return lax.scan(step, jnp.zeros_like(x), length=3)[1].reshape(-1, 4)

    def body(x):
        a, b = lax.axis_index("a"), lax.axis_index("b")
        return (
            ring(x),
            lax.fori_loop(0, b, lambda i, y: y * 3 + i, x),
            lax.fori_loop(0, 1 + 2 * a, lambda i, y: lax.psum(y, "b") - x, x),
            lax.switch(b - 1, [jnp.negative, jnp.square, jnp.abs], x),
            lax.switch(a, [lambda y: lax.psum(y, "b"), lambda y: lax.pmax(y, "b")], x),
            lax.cond(lax.psum(x.sum(), ("a", "b")) > 0, lambda: lax.psum(x, "a"), lambda: jnp.ones_like(x)),
        )

    shifted = mapped(lambda y: lax.ppermute(y, "a", [(0, 1), (1, 0)]) + lax.axis_index("b"))
    return mapped(body)(x), lax.fori_loop(0, 3, lambda _, y: shifted(y), x)


def nested(x):
    def inner(y):
        return lax.psum(y, "b") * y

    def outer(y):
        y = jax.shard_map(
            inner, in_specs=P(None, "b"), out_specs=P(None, "b"), axis_names={"b"}, check_vma=False
        )(y)
        return lax.psum(lax.with_sharding_constraint(y, P(None, "b")), "a")

    return mapped(outer, P("a"), P(), axis_names={"a"})(x)


PROGRAMS = [collectives, local_ops, control_flow, nested]


def misread_inside(x):
    """XLA's partitioner gets the slice wrong, in a region that leaves the axis b to it."""

    def body(y):
        y = lax.with_sharding_constraint((lax.psum(y, "a") + 1)[0, :2], P("b"))
        return lax.with_sharding_constraint(y[1:2:3], P("b")) * 3

    return mapped(body, P("a"), P("a"), axis_names={"a"})(x + 1) - 2


def forgets_a_psum(x):
    return mapped(lambda y: (y * 2).sum(0), P("b"), P())(x)
