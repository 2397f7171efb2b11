"""Converting a module to a `Graph`."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from xladiff.base import Array, BadInput, TensorType, Unsupported
from xladiff.ir import GSPMD_KEY, KEY, Attributes, Block, Graph, Mesh, Op, Signature, Value, parse_dense
from xladiff.mlir import bindings
from xladiff.mlir.entry import leaves, members
from xladiff.mlir.locations import line_and_location

# These attributes describe the buffers of tuples, which a graph takes apart, or have no effect on values.
_LEFT_OUT = re.compile(r"xla_shape$|result_layout$|source_layout$|mhlo\.original_value$")
_STRUCTURE = re.compile(r"sym_name$|sym_visibility$|function_type$|(arg|res)_attrs$")


def to_graph(module: Any) -> Graph:
    """The module as a graph. Raises `Unsupported` for dynamic shapes and for types that xladiff lacks."""
    reader = _GraphReader()
    functions = bindings.functions(module)
    blocks = {name: reader.block(function.regions[0]) for name, function in functions.items()}
    signatures = {name: _signature(function, blocks[name]) for name, function in functions.items()}
    meshes = {
        bindings.string(op, "sym_name"): Mesh.parse(str(op.attributes["mesh"]))
        for op in bindings.children(module)
        if op.name == "sdy.mesh"
    }
    return Graph(blocks.pop("main"), blocks, _attributes(module.operation, _STRUCTURE), meshes, signatures)


def _attributes(op: Any, left_out: re.Pattern[str]) -> Attributes:
    return {key: str(op.attributes[key]) for key in op.attributes if not left_out.match(key)}


def _signature(function: Any, block: Block) -> Signature:
    def by_leaf(key: str, types: list[Any]) -> tuple[Attributes, ...]:
        listed = function.attributes[key] if key in function.attributes else [()] * len(types)
        found: list[Attributes] = []
        for type, given in zip(types, listed, strict=True):
            if leaves(type) == [type]:
                found.append({entry.name: str(entry.attr) for entry in given})
            else:  # a tuple's attributes do not apply to its leaves
                found += [{} for _ in leaves(type)]
        return tuple(found)

    inputs, results = bindings.signature(function)
    attributes = by_leaf("arg_attrs", inputs), by_leaf("res_attrs", results)
    return Signature(block.arguments, block.returns, *attributes, _attributes(function, _STRUCTURE))


def _shardings_of_constant(op: Any) -> Attributes:
    # By name, since the bindings cannot list the attributes of a complex constant.
    return {key: str(op.attributes[key]) for key in (KEY, GSPMD_KEY) if key in op.attributes}


def literal_of(constant: Any) -> Array:
    """The value of a constant op."""
    type = bindings.tensor_type(constant.results[0].type)
    if type.element.kind == "complex":  # the bindings cannot return its attribute
        printed = constant.get_asm(use_local_scope=True, assume_verified=True, print_generic_op_form=True)
        dense = re.search(r"dense<[^>]*>", printed)
        assert dense is not None
        return parse_dense(f"{dense[0]} : {type.mlir}")
    value = constant.attributes["value"]
    if type.element.is_native and type.element.kind != "bool" and type.size > 1 and not value.is_splat:
        return np.array(value).view(type.element.dtype).reshape(type.shape)
    return parse_dense(str(value))


class _GraphReader:
    def __init__(self) -> None:
        self._leaves: dict[Any, tuple[Value, ...]] = {}
        self._types: dict[Any, tuple[TensorType, ...]] = {}

    def block(self, region: Any) -> Block:
        if len(region.blocks) != 1:
            raise Unsupported("a region of several blocks cannot be taken apart")
        arguments = self._define(region.blocks[0].arguments)
        *body, terminator = (op.operation for op in region.blocks[0].operations)
        ops = tuple(op for op in map(self._op, body) if op is not None)
        return Block(arguments, ops, self._use(terminator.operands))

    def _op(self, op: Any) -> Op | None:
        name, operands = op.name, self._use(op.operands)
        if name in ("stablehlo.tuple", "stablehlo.create_token", "stablehlo.after_all"):
            self._leaves[op.results[0]] = operands
            return None
        if name == "stablehlo.get_tuple_element":
            counts = [len(leaves(member)) for member in members(op.operands[0].type)]
            index = op.attributes["index"].value
            self._leaves[op.results[0]] = operands[sum(counts[:index]) :][: counts[index]]
            return None
        regions = tuple(self.block(region) for region in op.regions)
        results = self._define(op.results)
        place = line_and_location(op)
        if name in ("stablehlo.constant", "sdy.constant", "chlo.constant"):
            return Op(name, (), results, _shardings_of_constant(op), (), literal_of(op), *place)
        return Op(name, operands, results, _attributes(op, _LEFT_OUT), regions, None, *place)

    def _define(self, values: Iterable[Any]) -> tuple[Value, ...]:
        values = list(values)
        for value in values:
            self._leaves[value] = tuple(map(Value, self._leaf_types(value.type)))
        return self._use(values)

    def _use(self, values: Iterable[Any]) -> tuple[Value, ...]:
        return tuple(leaf for value in values for leaf in self._leaves[value])

    def _leaf_types(self, type: Any) -> tuple[TensorType, ...]:
        if type not in self._types:
            try:
                self._types[type] = tuple(map(bindings.tensor_type, leaves(type)))
            except BadInput as error:
                raise Unsupported(f"the program cannot be taken apart: {error.message}") from None
            if not all(leaf.is_static for leaf in self._types[type]):
                raise Unsupported(f"the program cannot be taken apart: {type} has no static shape")
        return self._types[type]
