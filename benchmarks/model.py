"""The peak memory of a check of a model with 100 MB of weights, against the size of its files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import MIB, Figure, python

WIDTH, LAYERS = 2048, 24
_PLAIN = """import sys, jax, numpy as np, jaxlib.xla_client as xla
platform, path, *files = sys.argv[1:]
device, code = jax.devices(platform)[0], open(path, "rb").read()
code = jax.export.deserialize(code).mlir_module_serialized if path.endswith("export") else code
executable = device.client.compile_and_load(code, [device], xla.CompileOptions())
arrays = (array for file in files for array in (np.load(file).values() if "npz" in file else [np.load(file)]))
np.asarray(executable.execute([jax.device_put(array, device) for array in arrays])[0])"""


def measure(folder: Path, backend: str) -> Iterator[Figure]:
    python("-c", f"from benchmarks.model import *; export(Path({str(folder)!r}), {backend!r})")
    forms = {
        "weights in the text": ["constants.mlir", "x.npy"],
        "weights in a jax.export file": ["constants.jaxexport", "x.npy"],
        "weights as inputs": ["arguments.mlir", "weights.npz", "x.npy"],
    }
    for name, names in forms.items():
        module, *inputs = (folder / each for each in names)
        check = python(
            "-m", "xladiff", "check", backend, module, "main", *inputs, "--", folder / "y.npy", weigh=True
        )
        size = sum(file.stat().st_size for file in (module, *inputs))
        detail = f"{check.peak_bytes // MIB} MiB for {size // MIB} MiB, in {check.seconds:.1f} s"
        yield Figure(f"{name}: peak memory over the files' size", check.peak_bytes / size, detail, at_most=4)
        plain = python("-c", _PLAIN, backend, module, *inputs, weigh=True).peak_bytes
        yield Figure(f"{name}: peak memory over plain jax's", check.peak_bytes / plain, f"{plain // MIB} MiB")


def export(folder: Path, platform: str) -> None:
    """An int8 MLP with residuals, and NumPy's answer. It gets its own process, since it imports jax."""
    import jax

    def model(weights: Any, x: Any) -> Any:
        for layer in weights:
            product = jax.lax.dot(x, layer, preferred_element_type=np.int32)
            x = (x + (product >> 11)).clip(-127, 127).astype(np.int8)
        return x

    chance = np.random.default_rng(0)
    weights = list(chance.integers(-127, 128, (LAYERS, WIDTH, WIDTH), np.int8))
    y = x = chance.integers(-127, 128, (4, WIDTH), np.int8)
    for layer in weights:
        y = (y + (y.astype(np.int32) @ layer.astype(np.int32) >> 11)).clip(-127, 127).astype(np.int8)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    np.savez(folder / "weights.npz", *weights)
    closed = jax.jit(lambda x: model(weights, x))
    (folder / "constants.mlir").write_text(closed.lower(x).as_text())
    (folder / "constants.jaxexport").write_bytes(
        jax.export.export(closed, platforms=[platform])(x).serialize()
    )
    (folder / "arguments.mlir").write_text(jax.jit(model).lower(weights, x).as_text())
