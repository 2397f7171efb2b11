"""IREE on the host's CPU."""

import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from xladiff.backends.fingerprint import fingerprint
from xladiff.backends.protocol import Backend, Executable, host_identity
from xladiff.backends.registry import IREE
from xladiff.base import (
    Array,
    BadInput,
    CompileError,
    Crash,
    Element,
    TensorType,
    Unsupported,
    bytes_of,
    clip,
    element_named,
    from_bytes,
    require,
)
from xladiff.mlir import as_plain_module, bindings, entry
from xladiff.model import BackendProfile, BackendSpec, Program
from xladiff.ops import collective_names

_RUNTIME_TYPES = dict(IREE.boundary_types)
_PACKAGES = "iree-base-compiler iree-base-runtime"


class IreeBackend(Backend):
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        self._runtime = require("iree.runtime", "the iree backend", _PACKAGES)
        self._compiler = _find_compiler()
        self._device = self._runtime.get_device("local-task")
        self._instance = self._runtime.VmInstance()
        version = _version(self._compiler)
        libraries = [self._compiler, *self._compiler.parent.glob("*.so*")]
        stamp = fingerprint(["iree._runtime_libs"], version, files=libraries)
        self.identity = host_identity(profile, version, stamp)

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        if program.custom_calls:
            raise Unsupported(f"IREE runs no custom calls of XLA, such as {min(program.custom_calls)}")
        if collectives := collective_names() & program.ops.keys():
            raise Unsupported(f"IREE's CPU runtime has no collectives, such as {min(collectives)}")
        if program.elements & {"quant", "?"}:
            raise Unsupported("IREE takes no quantized types, and no sizes that depend on the data")
        flags = [f"--{name}={value}" for name, value in dict([*IREE.default_options, *spec.options]).items()]
        done = subprocess.run([self._compiler, "-", *flags], input=_module_text(program), capture_output=True)
        if done.returncode:
            raise _failure(done.returncode, done.stderr.decode(errors="replace"))
        return self.deserialize(done.stdout, program, spec)

    def deserialize(self, data: bytes, program: Program, spec: BackendSpec) -> Executable:
        runtime = self._runtime
        try:
            module = runtime.VmModule.copy_buffer(self._instance, data)
            hal = runtime.create_hal_module(self._instance, self._device)
            context = runtime.VmContext(self._instance, modules=[hal, module])
        except (RuntimeError, ValueError) as error:
            raise CompileError(f"IREE could not load what it compiled: {clip(str(error), 400)}") from None
        return _IreeExecutable(
            runtime, self._device, context, module.lookup_function("main"), program.outputs, data
        )


def _find_compiler() -> Path:
    """The compiler runs as a program, so its large Python package is imported only as a last resort."""
    for root in require("iree", "the iree backend").__path__:
        if (path := Path(root, "compiler/_mlir_libs/iree-compile")).exists():
            return path
    return Path(
        require("iree.compiler.tools.binaries", "the iree backend", _PACKAGES).find_tool("iree-compile")
    )


def _version(compiler: Path) -> str:
    printed = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    version = re.search(r"compiler version ([0-9]\S*)", printed)
    return version[1] if version else "unknown"


def _failure(status: int, printed: str) -> Exception:
    lines = [line.strip() for line in printed.splitlines() if line.strip()] or [f"exit status {status}"]
    if refused := re.search(r"Unknown command line argument '[^']*'|for the --\S+ option: .*", printed):
        return BadInput(f"IREE refuses an option: {refused[0]}")
    telling = next((line for line in lines if "error:" in line or "Assertion" in line), lines[0])
    words = clip(telling.rpartition("error: ")[2], 400)
    if status < 0:
        return Crash(f"iree-compile died of signal {-status}: {words}")
    return CompileError(f"IREE could not compile it: {words}")


def _carrier(type: TensorType) -> TensorType:
    """Returns the type in which a value enters or leaves IREE, whose runtime packs or lacks narrow types."""
    if type.element.name in _RUNTIME_TYPES:
        return type
    return TensorType(type.shape, element_named("ui8" if type.element.kind == "uint" else "i8"))


def _cross(value: Any, element: Element, target: TensorType) -> Any:
    """Converts a value of type `element` to its carrier or back, whichever `target` is."""
    if element.name in _RUNTIME_TYPES:
        return value
    if element.kind == "float" and element.bits < 8:
        raise Unsupported(f"IREE does not take or return {element.name}")
    op = "stablehlo.convert" if element.is_integer else "stablehlo.bitcast_convert"
    return bindings.build(op, [bindings.mlir_type(target)], [value])[0]


def _module_text(program: Program) -> bytes:
    def body(arguments: Sequence[Any], inner: entry.Call) -> list[Any]:
        results = inner(
            [_cross(v, type.element, type) for v, type in zip(arguments, program.inputs, strict=True)]
        )
        return [
            _cross(v, type.element, _carrier(type)) for v, type in zip(results, program.outputs, strict=True)
        ]

    with as_plain_module(program) as module:
        if any(_carrier(type) != type for type in program.inputs + program.outputs):
            entry.wrap_main(module, [bindings.mlir_type(_carrier(type)) for type in program.inputs], body)
        # IREE's MLIR is of another release than jaxlib's, and may be unable to read its bytecode.
        return bytes(module.operation.get_asm(binary=True))


@dataclass(frozen=True)
class _IreeExecutable(Executable):
    _runtime: Any
    _device: Any
    _context: Any
    _function: Any
    _outputs: Sequence[TensorType]
    _data: bytes

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        try:
            results = self._invoke(self._arguments(inputs))
            return [self._fetch(results, index, type) for index, type in enumerate(self._outputs)]
        except (RuntimeError, ValueError, IndexError) as error:
            raise Crash(f"IREE could not run it: {clip(' '.join(str(error).split()), 400)}") from None

    def stage(self, inputs: Sequence[Array]) -> Callable[[], object]:
        arguments = self._arguments(inputs)
        return lambda: self._invoke(arguments)

    def serialize(self) -> bytes:
        return self._data

    def _invoke(self, arguments: Any) -> Any:
        results = self._runtime.VmVariantList(len(self._outputs))
        self._context.invoke(self._function, arguments, results)
        return results

    def _arguments(self, inputs: Sequence[Array]) -> Any:
        """Copies the inputs to the device anew, since IREE may write to its arguments."""
        runtime = self._runtime
        arguments = runtime.VmVariantList(len(inputs))
        for array in inputs:
            type = TensorType.of(array)
            carrier = _carrier(type).element
            data = (
                array.astype(carrier.dtype) if type.element.is_integer and carrier != type.element else array
            )
            view = self._device.allocator.allocate_buffer_copy(
                memory_type=runtime.MemoryType.DEVICE_LOCAL,
                allowed_usage=runtime.BufferUsage.DEFAULT | runtime.BufferUsage.MAPPING,
                device=self._device,
                buffer=bytes_of(data).view(f"V{array.itemsize}").reshape(array.shape),
                element_type=getattr(runtime.HalElementType, _RUNTIME_TYPES[carrier.name]),
            )
            arguments.push_ref(view)
        return arguments

    def _fetch(self, results: Any, index: int, type: TensorType) -> Array:
        if type.size == 0:
            return np.empty(type.shape, type.element.dtype)
        view = results.get_as_object(index, self._runtime.HalBufferView)
        if view.byte_length != type.nbytes:
            raise Crash(f"IREE returned {view.byte_length:,} bytes for an output of {type}")
        data = np.array(view.map().asarray([type.nbytes], np.dtype(np.uint8)))
        if type.element.is_integer and type.element.bits < 8:
            data &= (1 << type.element.bits) - 1
        return from_bytes(data, type)
