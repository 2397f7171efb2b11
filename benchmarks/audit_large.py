"""The time and memory of an audit of a bf16 transformer: a billion parameters on CUDA, else 30 million."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import MIB, Figure, python

_SIZES = {"cuda": (20, 2048), "cpu": (8, 512)}
_WRITE = """import sys, jax
from pathlib import Path
from benchmarks.models import transformer
from benchmarks.models.writing import write_case
jax.config.update("jax_platforms", "cpu")
layers, width = map(int, sys.argv[2:])
sizes = dict(layers=layers, width=width, heads=16, tokens=64, batch=1, vocabulary=8192)
model = transformer(jax.numpy.bfloat16, **sizes)
write_case(model, Path(sys.argv[1]), golden=())
print(sum(leaf.size for leaf in jax.tree.leaves(model.inputs["params"])))"""


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    # In a process of its own, which leaves its memory behind.
    parameters = int(python("-c", _WRITE, folder, *_SIZES[backend]).printed)
    run = python("-m", "xladiff", "audit", folder, "-b", backend, "--json", statuses=(0, 1, 3), weigh=True)
    (result,) = run.json["results"]
    detail = f"{parameters:,} parameters; {result['message']}; {result['compiles']} compiles"
    yield Figure("ops that are not cleared", len(result["faults"] + result["unchecked"]), detail, at_most=0)
    yield Figure("seconds", run.seconds, at_most=60)
    yield Figure(
        "peak memory of the host, in MiB", run.peak_bytes / MIB, f"the weights have {2 * parameters // MIB:,}"
    )
