#!/usr/bin/env python3
"""A StableHLO optimizer, then XLA on the CPU: -b cpu -b command@examples/backends/optimized_xla.py

The optimizer is the folders and rewrites that jaxlib ships, or a program that filters a module, as in
'command+optimizer=iree-opt --canonicalize --cse@examples/backends/optimized_xla.py'. It needs jax.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_compile_options
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

COMPILE_ERROR = 65
PASSES = "canonicalize,stablehlo-canonicalize-dynamism,cse"


def optimize(text):
    if optimizer := os.environ.get("XLADIFF_OPTION_OPTIMIZER"):
        done = subprocess.run(shlex.split(optimizer), input=text, stdout=subprocess.PIPE, encoding="utf-8")
        return sys.exit(COMPILE_ERROR) if done.returncode else done.stdout
    stablehlo.register_stablehlo_passes()
    with make_ir_context():
        module = ir.Module.parse(text)
        passmanager.PassManager.parse(f"builtin.module(func.func({PASSES}))").run(module.operation)
        return str(module)


module, inputs, outputs = map(Path, sys.argv[1:])
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
device = jax.devices()[0]
try:
    optimized = optimize(module.read_text(encoding="utf-8"))
    executable = device.client.compile_and_load(optimized, [device], get_compile_options(1, 1))
except (ValueError, RuntimeError, ir.MLIRError) as error:
    print(*str(error).split())
    sys.exit(COMPILE_ERROR)

# The signature names the types that a .npy file cannot, such as bf16.
types = json.loads((inputs / "signature.json").read_text())["inputs"]
arrays = [np.load(inputs / f"in{index}.npy").view(value["dtype"]) for index, value in enumerate(types)]
for index, result in enumerate(executable.execute([jax.device_put(array) for array in arrays])):
    np.save(outputs / f"out{index}.npy", np.asarray(result))
