"""The StableHLO module that takes checksums on a device. `arrays.py` defines them."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax._src.interpreters import mlir
from jaxlib.mlir import ir

INDEX_FACTOR = 0x9E3779B1
ROUNDS = ((0x85EBCA6B, 15), (0xC2B2AE35, 13))  # the factor and the shift of each round of mixing
WORD = 0xFFFFFFFF


class ArrayBlock(NamedTuple):
    """The part of an array that one device holds."""

    dtype: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # of the whole array
    start: int  # the index of its first element in the whole array

    @property
    def is_contiguous(self) -> bool:
        return all(n == math.prod(self.shape[axis + 1 :]) for axis, n in enumerate(self.strides))

    @property
    def bits(self) -> int:
        return int(jax.dtypes.itemsize_bits(self.dtype))


def summing_module(blocks: Sequence[ArrayBlock]) -> str:
    """Returns the text of a module whose `main` gives a sum and a NaN flag for each block."""
    names = {block: f"@sum{number}" for number, block in enumerate(dict.fromkeys(blocks))}
    types = {block: _tensor(block.shape, _element(block.dtype)) for block in names}
    main = _FunctionText([types[block] for block in blocks])
    pairs = [
        main.op("func.call", "tensor<2xui32>", argument, properties=f"callee = {names[block]}")
        for argument, block in zip(main.arguments, blocks, strict=True)
    ]
    joined = main.op("stablehlo.concatenate", _tensor([2 * len(pairs)]), *pairs, properties=_FIRST_AXIS)
    functions = [_summing_function(block).text(f"private {name}") for block, name in names.items()]
    return "\n".join([main.text("@main", joined), *functions])


_FIRST_AXIS = "dimension = 0 : i64"
_ADD_AND_OR = """({^bb0(%a: tensor<ui32>, %b: tensor<ui32>, %c: tensor<ui32>, %d: tensor<ui32>):
  %sum = stablehlo.add %a, %c : tensor<ui32>
  %any = stablehlo.or %b, %d : tensor<ui32>
  stablehlo.return %sum, %any : tensor<ui32>, tensor<ui32>})"""


def _summing_function(block: ArrayBlock) -> "_FunctionText":
    shape, element = (math.prod(block.shape),), _element(block.dtype)
    body, words = _FunctionText([_tensor(block.shape, element)]), _tensor(shape)

    def apply(name: str, left: str, right: str | int, type: str = words) -> str:
        operand = body.constant(right & WORD, type) if isinstance(right, int) else right
        return body.op(f"stablehlo.{name}", type, left, operand)

    flat = body.op("stablehlo.reshape", _tensor(shape, element), body.arguments[0])
    mixed = apply("multiply", apply("add", _indices(body, block), block.start), INDEX_FACTOR)
    parts, bits = [flat], block.bits
    if element.startswith("complex"):
        bits //= 2
        parts = [body.op(f"stablehlo.{name}", _tensor(shape, f"f{bits}"), flat) for name in ("real", "imag")]
    for part in parts:
        unsigned = _tensor(shape, f"ui{bits}")
        raw = part if element == "i1" else body.op("stablehlo.bitcast_convert", unsigned, part)
        for half in [raw, apply("shift_right_logical", raw, 32, unsigned)] if bits == 64 else [raw]:
            mixed = apply("add", mixed, body.op("stablehlo.convert", words, half))
            for factor, shift in ROUNDS:
                mixed = apply("multiply", mixed, factor)
                mixed = apply("xor", mixed, apply("shift_right_logical", mixed, shift))
    unequal = "comparison_direction = #stablehlo<comparison_direction NE>"
    is_nan = body.op("stablehlo.compare", _tensor(shape, "i1"), flat, flat, properties=unequal)
    nans, zero = body.op("stablehlo.convert", words, is_nan), body.constant(0, _tensor(()))
    # XLA's CPU runs one reduction of two operands as a single loop, and a plain sum four times slower.
    body.lines.append(
        f'%total, %nan = "stablehlo.reduce"({mixed}, {nans}, {zero}, {zero}) '
        f"<{{dimensions = array<i64: 0>}}> {_ADD_AND_OR} "
        f": ({words}, {words}, tensor<ui32>, tensor<ui32>) -> (tensor<ui32>, tensor<ui32>)"
    )
    body.types |= {"%total": _tensor(()), "%nan": _tensor(())}
    pair = [body.op("stablehlo.reshape", _tensor([1]), name) for name in ("%total", "%nan")]
    body.op("stablehlo.concatenate", _tensor([2]), *pair, properties=_FIRST_AXIS)
    return body


def _indices(body: "_FunctionText", block: ArrayBlock) -> str:
    """Emits the index in the whole array of each element of the block, less `block.start`."""
    flat, shaped = _tensor([math.prod(block.shape)]), _tensor(block.shape)
    if block.is_contiguous:
        return body.op("stablehlo.iota", flat, properties="iota_dimension = 0 : i64")
    index = body.constant(0, shaped)
    for axis, stride in enumerate(block.strides):
        along = body.op("stablehlo.iota", shaped, properties=f"iota_dimension = {axis} : i64")
        scaled = body.op("stablehlo.multiply", shaped, along, body.constant(stride & WORD, shaped))
        index = body.op("stablehlo.add", shaped, index, scaled)
    return body.op("stablehlo.reshape", flat, index)


class _FunctionText:
    """Builds the text of one function, in MLIR's generic syntax."""

    def __init__(self, types: Sequence[str]) -> None:
        self.types = {f"%x{index}": type for index, type in enumerate(types)}
        self.arguments = list(self.types)
        self.lines: list[str] = []

    def op(self, name: str, type: str, *operands: str, properties: str = "") -> str:
        result, types = f"%{len(self.lines)}", ", ".join(self.types[operand] for operand in operands)
        self.lines.append(
            f'{result} = "{name}"({", ".join(operands)}) <{{{properties}}}> : ({types}) -> {type}'
        )
        self.types[result] = type
        return result

    def constant(self, value: int, type: str) -> str:
        return self.op("stablehlo.constant", type, properties=f"value = dense<{value}> : {type}")

    def text(self, name: str, result: str = "") -> str:
        result = result or next(reversed(self.types))
        arguments = ", ".join(f"{argument}: {self.types[argument]}" for argument in self.arguments)
        lines = "\n".join([*self.lines, f"return {result} : {self.types[result]}"]).replace(" <{}>", "")
        return f"func.func {name}({arguments}) -> {self.types[result]} {{\n{lines}\n}}"


def _tensor(shape: Sequence[int], element: str = "ui32") -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


@functools.cache
def _element(dtype: Any) -> str:
    with ir.Context():
        return str(mlir.dtype_to_ir_type(dtype))


def type_of(array: Any) -> str:
    """Returns the array's type as StableHLO writes it, as in 2x3xf32."""
    return _tensor(array.shape, _element(dtype_of(array))).removeprefix("tensor<").removesuffix(">")


def dtype_of(array: Any) -> Any:
    """jax's float0, the type of an integer's gradient, reaches XLA as booleans."""
    return np.dtype(bool if array.dtype == jax.dtypes.float0 else array.dtype)
