"""The compiles that it takes to reduce 3,000 ops, against those for 300."""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.cases import write_case
from benchmarks.measuring import Figure, python

_TYPE = "tensor<16xi32>"
_SEEDS = range(3)


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    compiles = {}
    for ops in (300, 3000):
        cases = [_haystack(folder / f"{ops}-{seed}", ops, seed) for seed in _SEEDS]
        runs = [
            python("-m", "xladiff", "reduce", case, "-b", backend, "-o", f"{case}-small", "--json")
            for case in cases
        ]
        compiles[ops] = mean(run.json["compiles"] for run in runs)
        detail = f"{compiles[ops]:.0f} compiles and {mean(run.seconds for run in runs):.0f} s on average"
        yield Figure(f"most ops left of {ops}", max(run.json["ops"] for run in runs), detail, at_most=8)
    yield Figure("compiles for 3,000 ops over those for 300", compiles[3000] / compiles[300], at_most=3)


def _haystack(folder: Path, ops: int, seed: int) -> Path:
    """A chain that loses no bits, and somewhere in it a division by ten, which XLA makes a product."""
    chance = random.Random(seed)
    values = list(np.random.default_rng(seed).integers(0, 1 << 20, (4, 16), np.int32))
    body, needle = [], chance.randrange(ops // 4, 3 * ops // 4)
    for step in range(ops):
        name, last, other = f"%v{len(values)}", f"%v{len(values) - 1}", chance.randrange(3)
        if step == needle:
            body += [
                "%ten = stablehlo.constant dense<10.0> : tensor<16xf32>",
                f"%float = stablehlo.convert {last} : ({_TYPE}) -> tensor<16xf32>",
                "%tenth = stablehlo.divide %float, %ten : tensor<16xf32>",
                f"{name} = stablehlo.bitcast_convert %tenth : (tensor<16xf32>) -> {_TYPE}",
            ]
            values.append((values[-1].astype(np.float32) / np.float32(10)).view(np.int32))
        elif step % 3 == 0:
            body.append(f"{name} = stablehlo.reverse {last}, dims = [0] : {_TYPE}")
            values.append(values[-1][::-1])
        else:
            op, apply = chance.choice([("xor", np.bitwise_xor), ("add", np.add), ("subtract", np.subtract)])
            body.append(f"{name} = stablehlo.{op} {last}, %v{other} : {_TYPE}")
            values.append(apply(values[-1], values[other]))
    return write_case(folder, [*body, f"%v{len(values) - 1}"], values[:4], values[-1:])
