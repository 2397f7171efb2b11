"""Seeded integer programs with NumPy's answers. No two are alike, so none shares a compile."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from xladiff.base import Array, TensorType
from xladiff.cases import format_table, write_values

OPS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "and": np.bitwise_and,
    "xor": np.bitwise_xor,
}


def write_case(folder: Path, body: Sequence[str], inputs: Sequence[Array], outputs: Sequence[Array]) -> Path:
    """The body has the arguments %v0, %v1, ..., and ends with the names of its results."""
    arguments = ", ".join(f"%v{index}: {TensorType.of(array).mlir}" for index, array in enumerate(inputs))
    results = ", ".join(TensorType.of(array).mlir for array in outputs)
    lines = [
        f"func.func @main({arguments}) -> ({results}) {{",
        *body[:-1],
        f"return {body[-1]} : {results}",
        "}",
    ]
    table = {"inputs": write_values(inputs, folder, "in"), "expected": write_values(outputs, folder, "want")}
    (folder / "model.mlir").write_text("\n".join(lines))
    (folder / "case.toml").write_text(format_table(table))
    return folder


def small_case(folder: Path, seed: int) -> Path:
    """Two to six elementwise ops and a constant, and in every third case a product of matrices."""
    chance = random.Random(seed)
    shape, dtype = (
        (chance.randint(1, 24), chance.randint(1, 24)),
        chance.choice(["i1", "i2", "i4", "i8", "u4"]),
    )
    values = list(np.random.default_rng(seed).integers(0, 100, (2, *shape)).astype(dtype))
    values.append(np.full(shape, seed % 100, dtype))
    type = TensorType.of(values[0]).mlir
    body = [f"%v2 = stablehlo.constant dense<{seed % 100}> : {type}"]
    for _ in range(chance.randint(2, 6)):
        op, other = chance.choice(list(OPS)), chance.randrange(len(values) - 1)
        body.append(f"%v{len(values)} = stablehlo.{op} %v{len(values) - 1}, %v{other} : {type}")
        values.append(OPS[op](values[-1], values[other]))
    last, result = f"%v{len(values) - 1}", values[-1]
    if seed % 3 == 0:
        result = result @ values[1].T
        types = f"({type}, {type}) -> {TensorType.of(result).mlir}"
        body.append(f"%r = stablehlo.dot_general {last}, %v1, contracting_dims = [1] x [1] : {types}")
    return write_case(folder, [*body, "%r" if seed % 3 == 0 else last], values[:2], [result])


def corpus(folder: Path, count: int) -> list[Path]:
    return [small_case(folder / f"{seed:06}", seed) for seed in range(count)]
