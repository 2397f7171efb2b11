"""python -m benchmarks [NAME...] [-b cuda]: exits 1 if a figure misses its target."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

NAMES = (
    *("gate", "compare", "sweep", "scaling", "model", "reduce", "fuzz", "capture", "tutorials"),
    *("fuzz_sharded", "fuzz_float", "conform"),
    *("reference", "rounding", "rounding_models", "rounding_cost"),
    *("audit_faults", "audit_healthy", "audit_cost", "audit_speed", "audit_large"),
    *("stability", "stability_models", "kernels"),
)
# These need the extra `torch`, transformers and a C++ compiler, so they run only by name.
WITH_PYTORCH = ("torch_models", "torch_miscompiles")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"of {', '.join(NAMES)}, by default all; or {' and '.join(WITH_PYTORCH)}",
    )
    parser.add_argument("-b", "--backend", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*NAMES, *WITH_PYTORCH}:
        parser.error(f"there is no benchmark {min(unknown)}")
    missed = False
    for name in arguments.names or NAMES:
        with tempfile.TemporaryDirectory(prefix="xladiff-benchmark-") as folder:
            os.environ["XDG_STATE_HOME"] = os.environ["XLADIFF_CACHE_DIR"] = f"{folder}/state"
            for figure in importlib.import_module(f"benchmarks.{name}").measure(
                Path(folder), arguments.backend
            ):
                print(f"{name}: {figure}", flush=True)
                missed |= figure.is_missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
