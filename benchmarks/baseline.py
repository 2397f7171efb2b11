"""python baseline.py PLATFORM CASE: what one does without xladiff. A process for a case, and equal bytes."""

import sys
import tomllib
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxlib import xla_client

DTYPES = {"i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "ui8": "u1", "ui32": "u4", "f32": "f4"}


def read(case: Path, spec: str) -> Any:
    type, _, name = spec.partition("=@")
    *shape, element = type.split("x")
    return np.fromfile(case / name, DTYPES[element]).reshape(tuple(map(int, shape)))


def is_exact(platform: str, case: Path) -> bool:
    jax.config.update("jax_enable_x64", True)
    table, device = tomllib.loads((case / "case.toml").read_text()), jax.devices(platform)[0]
    module = (case / "model.mlir").read_text()
    executable = device.client.compile_and_load(module, [device], xla_client.CompileOptions())
    results = executable.execute([jax.device_put(read(case, spec), device) for spec in table["inputs"]])
    return [np.asarray(each).tobytes() for each in results] == [
        read(case, s).tobytes() for s in table["expected"]
    ]


if __name__ == "__main__":
    sys.exit(0 if is_exact(sys.argv[1], Path(sys.argv[2])) else 1)
