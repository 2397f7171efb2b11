"""StableHLO's reference interpreter, which ships in jaxlib."""

from collections.abc import Iterator, Sequence
from typing import Any

import jaxlib.version
import numpy as np

from xladiff.backends.fingerprint import fingerprint
from xladiff.backends.protocol import Backend, Executable, FunctionExecutable, host_identity, refuse_options
from xladiff.base import Array, Crash, TensorType, Unsupported, bytes_of, clip, from_bytes
from xladiff.ir import parse_dense
from xladiff.mlir import as_plain_module, bindings, entry, ir, stablehlo
from xladiff.model import BackendProfile, BackendSpec, Program
from xladiff.ops import collective_names

_UNIMPLEMENTED_NAMES = """batch_norm_grad batch_norm_inference batch_norm_training cholesky einsum fft
real_dynamic_slice rng rng_bit_generator set_dimension_size torch_index_select triangular_solve
uniform_dequantize uniform_quantize"""
_UNIMPLEMENTED = frozenset(f"stablehlo.{name}" for name in _UNIMPLEMENTED_NAMES.split())


class InterpreterBackend(Backend):
    def __init__(self, spec: BackendSpec, profile: BackendProfile, slot: int) -> None:
        version = jaxlib.version.__version__
        stamp = fingerprint(["jaxlib"], version)
        self.identity = host_identity(profile, version, stamp)

    def compile(self, program: Program, spec: BackendSpec) -> Executable:
        refuse_options(spec)
        if program.custom_calls:
            raise Unsupported(f"the interpreter runs no custom calls, such as {min(program.custom_calls)}")
        if unimplemented := (_UNIMPLEMENTED | collective_names()) & program.ops.keys():
            raise Unsupported(f"the interpreter does not implement {min(unimplemented)}")
        if program.elements & {"quant", "?"}:
            raise Unsupported(
                "the interpreter takes no quantized types, and no sizes that depend on the data"
            )
        with as_plain_module(program) as module:
            if any(type.element.kind == "complex" for type in program.inputs + program.outputs):
                _take_and_return_parts(module, program.inputs)
            code = bindings.bytecode(module)
        return FunctionExecutable(lambda inputs: _evaluate(code, inputs, program.outputs))


def _part_types(type: TensorType) -> list[Any]:
    """Returns the MLIR types of a complex tensor's two parts, or of any other tensor itself."""
    part = bindings.mlir_type(TensorType(type.shape, type.element.part))
    return [part, part] if type.element.kind == "complex" else [part]


def _take_and_return_parts(module: Any, inputs: Sequence[TensorType]) -> None:
    """Passes complex inputs and outputs as two parts, since the interpreter cannot take or return them."""

    def join(type: TensorType, parts: Iterator[Any]) -> Any:
        if type.element.kind != "complex":
            return next(parts)
        return bindings.build("stablehlo.complex", [bindings.mlir_type(type)], [next(parts), next(parts)])[0]

    def split(value: Any) -> list[Any]:
        types = _part_types(bindings.tensor_type(value.type))
        if len(types) == 1:
            return [value]
        return [bindings.build(f"stablehlo.{op}", types[:1], [value])[0] for op in ("real", "imag")]

    def body(arguments: Sequence[Any], inner: entry.Call) -> list[Any]:
        parts = iter(arguments)
        return [part for value in inner([join(type, parts) for type in inputs]) for part in split(value)]

    entry.wrap_main(module, [part for type in inputs for part in _part_types(type)], body)


def _evaluate(code: bytes, inputs: Sequence[Array], types: Sequence[TensorType]) -> list[Array]:
    parts: list[Array] = []
    for array in inputs:
        parts += [array.real, array.imag] if array.dtype.kind == "c" else [array]
    size = len(code) + sum(array.nbytes for array in inputs) + sum(type.nbytes for type in types)
    with bindings.context_for(size):
        try:
            results = stablehlo.eval_module(ir.Module.parse(code), list(map(bindings.dense_attribute, parts)))
        except (ValueError, ir.MLIRError) as error:
            raise Crash(f"the interpreter could not run it: {clip(str(error), 400)}") from None
        if types and not results:
            raise Crash("the interpreter returned nothing")
        returned = (parse_dense(str(result)) for result in results)
        return [_joined(returned, type) for type in types]


def _joined(parts: Iterator[Array], type: TensorType) -> Array:
    if type.element.kind != "complex":
        return next(parts)
    return from_bytes(bytes_of(np.stack([next(parts), next(parts)], axis=-1)), type)
