"""XLA through PJRT: on the CPU, on any platform that jax can see, or in a library of its own."""

import os
import re
import tempfile
from collections.abc import Sequence
from typing import Any

from xladiff.backends.protocol import Backend, Executable
from xladiff.backends.xla import pjrt
from xladiff.backends.xla.devices import Devices
from xladiff.backends.xla.errors import translated
from xladiff.backends.xla.executable import XlaExecutable
from xladiff.backends.xla.options import compile_options
from xladiff.base import CompileError, Unsupported
from xladiff.mlir import at_highest_precision
from xladiff.model import HIGHEST_PRECISION, BackendProfile, BackendSpec, Program

# The prefixes of the custom call targets that exist on only one platform.
_PLATFORM_CALLS = {
    "cpu": r"lapack_|blas_",
    "cuda": r"cu(solver|sparse|hybrid|blas|dnn|_)|__cu(blas|dnn)",
    "tpu": r"tpu_",
}
# XLA has these built in. The code of any other custom call is registered when jax is imported.
_BUILT_IN_CALLS = re.compile(r"Sharding$|SPMD|xla\.sdy\.|mhlo\.|LayoutConstraint$")
_DUMP_NAME = re.compile(r"\.(?P<number>[0-9]{4})\..*?\.after_(?P<name>.+)\.before_.*\.txt")


class XlaBackend(Backend):
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        self._devices = Devices(spec, profile, slot)
        self.identity = self._devices.identity

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        devices, options = self._prepare(program, spec)
        if not all(type.is_static for type in program.outputs):
            raise Unsupported(
                "XLA pads an output whose size depends on the data, and does not say where it ends"
            )
        is_highest = HIGHEST_PRECISION in (*program.compile_options, *spec.options)
        code = at_highest_precision(program) if is_highest else program.code
        with translated(CompileError, program.label):
            return XlaExecutable(pjrt.compile_and_load(code, devices, options), devices, program)

    def deserialize(self, data: bytes, program: Program, spec: BackendSpec) -> Executable:
        devices, options = self._prepare(program, spec)
        return XlaExecutable(
            devices[0].client.deserialize_executable(data, devices, options), devices, program
        )

    def passes(self, program: Program, spec: BackendSpec) -> list[str]:
        with tempfile.TemporaryDirectory(prefix="xladiff-") as folder:
            self.compile(program, spec.with_options(("xla_dump_to", folder), ("xla_dump_hlo_pass_re", ".*")))
            dumps = filter(None, map(_DUMP_NAME.search, os.listdir(folder)))
        names = (dump["name"] for dump in sorted(dumps, key=lambda dump: dump["number"]))
        return list(dict.fromkeys(name for name in names if name != "pipeline-start"))

    def _prepare(self, program: Program, spec: BackendSpec) -> tuple[Sequence[Any], Any]:
        """Registers the program's custom calls, and returns its devices and compile options."""
        platform = self._devices.platform
        for target in sorted(program.custom_calls):
            owners = [owner for owner, pattern in _PLATFORM_CALLS.items() if re.match(pattern, target)]
            if owners and platform not in owners:
                raise Unsupported(f"the custom call {target} exists only on {owners[0]}")
            if owners and spec.path:
                raise Unsupported(f"the custom call {target} is a part of jax, and not of a PJRT library")
            if platform == "cpu" and not _BUILT_IN_CALLS.match(target):
                pjrt.register_cpu_custom_calls(with_lapack=bool(owners), with_sparse="_sparse_" in target)
            elif re.match("(cu|hip)hybrid_", target):
                pjrt.initialize_hybrid_calls()
        devices = self._devices.take(program.devices)
        own = [option for option in spec.options if option not in spec.create_options]
        overrides = dict([*program.compile_options, *own])
        return devices, compile_options(devices, program.replicas, not program.uses_gspmd, overrides)
