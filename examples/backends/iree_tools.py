#!/usr/bin/env python3
"""A backend over IREE's own programs: -b command@examples/backends/iree_tools.py

Each + option becomes a flag of iree-compile. It needs NumPy, and the two programs on the PATH.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

UNSUPPORTED, COMPILE_ERROR = 77, 65
FLAGS = {
    "iree-input-type": "stablehlo",
    "iree-hal-target-device": "local",
    "iree-hal-local-target-device-backends": "llvm-cpu",
    "iree-llvmcpu-target-cpu": "host",
    "iree-input-demote-f64-to-f32": "false",
}
# The types that iree-run-module reads from a raw file, with its names for them.
TYPES = {name: name for name in ("i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64")}
TYPES |= {f"ui{bits}": f"i{bits}" for bits in (8, 16, 32, 64)}
TYPES |= {"complex<f32>": "cf64", "complex<f64>": "cf128"}

module, inputs, outputs = map(Path, sys.argv[1:])
signature = json.loads((inputs / "signature.json").read_text())
for value in signature["inputs"] + signature["outputs"]:
    if value["type"] not in TYPES:
        print(f"iree-run-module does not take {value['type']}")
        sys.exit(UNSUPPORTED)

scratch = Path(os.environ["TMPDIR"])  # xladiff removes it afterwards
flags = [f"--{name}={value}" for name, value in (FLAGS | json.loads(os.environ["XLADIFF_OPTIONS"])).items()]
compiled = subprocess.run(["iree-compile", module, *flags, "-o", scratch / "module.vmfb"])
if compiled.returncode:
    sys.exit(COMPILE_ERROR if compiled.returncode == 1 else f"iree-compile ended with {compiled.returncode}")

command = ["iree-run-module", f"--module={scratch}/module.vmfb", "--device=local-task", "--function=main"]
for index, value in enumerate(signature["inputs"]):
    np.load(inputs / f"in{index}.npy").tofile(scratch / f"in{index}.bin")
    spelled = "x".join([*map(str, value["shape"]), TYPES[value["type"]]])
    command.append(f"--input={spelled}=@{scratch}/in{index}.bin")
command += [f"--output=@{scratch}/out{index}.bin" for index in range(len(signature["outputs"]))]
if status := subprocess.run(command).returncode:
    sys.exit(status if status > 0 else 128 - status)

for index, value in enumerate(signature["outputs"]):
    # NumPy has no bf16 of its own, so that goes back as its bits.
    array = np.fromfile(scratch / f"out{index}.bin", "uint16" if value["type"] == "bf16" else value["dtype"])
    np.save(outputs / f"out{index}.npy", array.reshape(value["shape"]))
