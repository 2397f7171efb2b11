"""XLA through PJRT, on any platform that jax can see."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import jaxlib.version
import numpy as np

from xladiff.backends.fingerprint import cpu_architecture, cpu_name, fingerprint
from xladiff.backends.protocol import Backend, Cost, Executable
from xladiff.errors import (
    BadInput,
    CompileError,
    Crash,
    Unavailable,
    Unsupported,
    XladiffError,
    clip,
    counted,
)
from xladiff.model.backend import HIGHEST_PRECISION, XLA, BackendSpec, Identity
from xladiff.model.program import Program
from xladiff.program.forms import at_highest_precision
from xladiff.program.jaxlib import initialize_lapack, jit_options, stablehlo
from xladiff.values.types import Array, bits_of

_UNREGISTERED = re.compile(
    r"No FFI handler registered for (\S+)|custom call to (\S+) for platform|Custom call target (\S+) is not"
    r"|No registered implementation for untyped custom call to (\S+)"
)
_BAD_OPTION = re.compile(r"No such compile option.*|While setting option.*")
_PLATFORM_CALLS = {
    "cpu": r"lapack_|blas_",
    "cuda": r"cu(solver|sparse|blas|dnn|_)|__cu(blas|dnn)",
    "tpu": r"tpu_",
}
_ALIGNMENT = 64
_DUMP_NAME = re.compile(r"\.([0-9]{4})\..*?\.after_(.+)\.before_.*\.txt")


class XlaBackend(Backend):
    def __init__(self, spec: BackendSpec, slot: int) -> None:
        """`slot` spreads the workers of a backend with no device number over like devices."""
        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_platforms", spec.name)
        devices = _devices(spec.name)
        if (spec.index or 0) >= len(devices):
            raise Unavailable(
                f"{spec.bare} is absent: this machine has {counted(len(devices), f'{spec.name} device')}"
            )
        alike = [device for device in devices if device.device_kind == devices[0].device_kind]
        self._platform = spec.name
        self._device = alike[slot % len(alike)] if spec.index is None else devices[spec.index]
        self.identity = _identify(spec.name, self._device, len(devices))

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        spec = replace(spec, options=(*program.compile_options, *spec.options))
        self._prepare_custom_calls(program)
        if not all(type.is_static for type in program.outputs):
            raise Unsupported(
                "XLA pads an output whose size depends on the data, and does not say where it ends"
            )
        code = at_highest_precision(program) if HIGHEST_PRECISION in spec.options else program.code
        with _translated(CompileError, program.label):
            loaded = self._device.client.compile_and_load(code, [self._device], self._options(spec))
        return _Loaded(loaded, self._device, program.label)

    def deserialize(self, data: bytes, program: Program, spec: BackendSpec) -> Executable:
        self._prepare_custom_calls(program)
        loaded = self._device.client.deserialize_executable(data, [self._device], self._options(spec))
        return _Loaded(loaded, self._device, program.label)

    def passes(self, program: Program, spec: BackendSpec) -> list[str]:
        with tempfile.TemporaryDirectory(prefix="xladiff-") as folder:
            self.compile(program, spec.with_options(("xla_dump_to", folder), ("xla_dump_hlo_pass_re", ".*")))
            dumps = sorted(
                filter(None, (_DUMP_NAME.search(path.name) for path in Path(folder).iterdir())), key=_step
            )
        return list(dict.fromkeys(dump[2] for dump in dumps if dump[2] != "pipeline-start"))

    def _options(self, spec: BackendSpec) -> Any:
        truth = {"true": True, "false": False}
        options = [option for option in spec.options if option != HIGHEST_PRECISION]
        try:
            return jit_options(self._device, {name: truth.get(text.lower(), text) for name, text in options})
        except TypeError as error:
            raise BadInput(f"{spec} has an option that XLA does not take: {clip(str(error), 200)}") from None

    def _prepare_custom_calls(self, program: Program) -> None:
        for target in sorted(program.custom_calls):
            homes = [platform for platform, pattern in _PLATFORM_CALLS.items() if re.match(pattern, target)]
            if homes and self._platform not in homes:
                raise Unsupported(f"the custom call {target} exists only on {homes[0]}")
            if homes == ["cpu"]:
                initialize_lapack()


def _step(dump: re.Match[str]) -> str:
    return dump[1]


def _devices(platform: str) -> list[Any]:
    try:
        return list(jax.devices(platform))
    except (RuntimeError, AssertionError) as error:
        reason = (
            re.sub(r"\(set JAX_PLATFORMS.*", "", " ".join(str(error).split())) or "jax found no such device"
        )
        hint = (
            f'it needs the device, its driver and the extra "{platform}"'
            if platform in ("cuda", "tpu")
            else ""
        )
        raise Unavailable(f"{platform} is absent: {clip(reason.strip(), 300)}", hint) from None


def _identify(platform: str, device: Any, count: int) -> Identity:
    name, architecture = device.device_kind, device.device_kind
    if platform == "cpu":
        name, architecture = cpu_name(), cpu_architecture()
    elif capability := getattr(device, "compute_capability", None):
        architecture = f"sm_{capability.replace('.', '')}" if platform == "cuda" else capability
    version = jaxlib.version.__version__
    packages = ["jaxlib"] if platform == "cpu" else ["jaxlib", "jax_plugins", "libtpu", "nvidia"]
    facts = (jax.__version__, version, device.client.platform_version, name, architecture)
    stamp = fingerprint(packages, *facts)
    return Identity(
        XLA, version, name, architecture, stamp, stablehlo.get_current_version(), count, device.id
    )


@contextmanager
def _translated(failure: type[XladiffError], label: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        words = " ".join(str(error).split())
        if unregistered := _UNREGISTERED.search(words):
            target = next(group for group in unregistered.groups() if group)
            raise BadInput(
                f"{label} has the custom call {target}, which is not registered with XLA",
                "its code is not in the module; lower the function without it",
            ) from None
        if option := _BAD_OPTION.search(words):
            raise BadInput(f"XLA refuses an option: {clip(option[0], 300)}") from None
        doing = "compile" if failure is CompileError else "run"
        raise failure(f"XLA could not {doing} it: {clip(words, 600)}") from None


class _Loaded(Executable):
    def __init__(self, loaded: Any, device: Any, label: str) -> None:
        self._loaded, self._device, self._label = loaded, device, label

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return self.consume(list(inputs))

    def consume(self, inputs: list[Array]) -> Sequence[Array]:
        with _translated(Crash, self._label):
            return [np.asarray(output) for output in self._loaded.execute(self._put(inputs))]

    def stage(self, inputs: Sequence[Array]) -> Callable[[], object]:
        buffers, execute = self._put(list(inputs)), self._loaded.execute
        return lambda: [output.block_until_ready() for output in execute(buffers)]

    def cost(self) -> Cost:
        try:
            analysis = self._loaded.cost_analysis() or {}
        except RuntimeError:
            return Cost()
        # XLA reports a negative number for what it cannot count.
        known = {name: value for name, value in analysis.items() if isinstance(value, float) and value > 0}
        return Cost(known.get("flops"), known.get("bytes accessed"))

    def serialize(self) -> bytes | None:
        try:
            return bytes(self._device.client.serialize_executable(self._loaded))
        except RuntimeError:
            return None

    def _put(self, inputs: list[Array]) -> list[Any]:
        buffers = []
        while inputs:
            # A copy each time: a miscompiled program may write to its arguments.
            buffers.append(jax.device_put(_aligned_copy(inputs.pop()), self._device))
        return buffers[::-1]


def _aligned_copy(array: Array) -> Array:
    """XLA's CPU takes such memory as it is, and would copy any other once more."""
    memory = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    bits_of(copy)[...] = bits_of(array)
    return copy
