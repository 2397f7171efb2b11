"""Small helpers over MLIR's Python bindings, whose ops, values and types are all typed as `Any`."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from xladiff.base import Array, BadInput, TensorType, bits_of, bytes_of, clip
from xladiff.ir import format_dense
from xladiff.mlir.jaxlib import ir, new_context, passmanager

# Contexts are reused, since making one takes longer than parsing a small module. They never free memory,
# so each is replaced after this many bytes.
_BYTES_PER_CONTEXT = 4 << 20


class _Contexts:
    def __init__(self) -> None:
        self._context: Any = None
        self._held = 0

    @contextmanager
    def enter(self, size: int) -> Iterator[None]:
        """Enter a context in which to work on a module of about `size` bytes."""
        context = self._context or new_context()
        self._held += size + 4096
        self._context, self._held = (context, self._held) if self._held < _BYTES_PER_CONTEXT else (None, 0)
        with context, ir.Location.unknown():
            yield


context_for = _Contexts().enter


@contextmanager
def parsed(code: bytes) -> Iterator[Any]:
    """The module, inside a context that lasts as long as the `with` block."""
    with context_for(len(code)):
        yield ir.Module.parse(code)


def bytecode(module: Any) -> bytes:
    buffer = io.BytesIO()
    module.operation.write_bytecode(buffer)
    return buffer.getvalue()


def run_passes(module: Any, pipeline: str) -> None:
    passmanager.PassManager.parse(f"builtin.module({pipeline})").run(module.operation)


def children(op: Any) -> list[Any]:
    """The ops of the first block, as a list that stays valid while ops are erased."""
    blocks = op.operation.regions[0].blocks
    return [child.operation for child in blocks[0].operations] if len(blocks) else []


def walk(root: Any) -> list[Any]:
    """Every op below `root`, inner ones first."""
    found = []

    def visit(op: Any) -> Any:
        found.append(op)
        return ir.WalkResult.ADVANCE

    root.operation.walk(visit)
    return found[:-1]


def string(op: Any, name: str, default: str = "") -> str:
    """The value of a string or symbol attribute of the op."""
    return str(op.attributes[name].value) if name in op.attributes else default


def call_target(op: Any) -> str:
    """The target of a custom call, or the empty string for any other op."""
    return string(op, "call_target_name") if op.name == "stablehlo.custom_call" else ""


def callee(op: Any) -> str:
    """The function that a call runs, or the empty string for any other op."""
    return string(op, "callee") if op.name == "func.call" else ""


def is_used(op: Any) -> bool:
    return any(True for result in op.results for _ in result.uses)


def arguments(op: Any) -> list[Any]:
    """The arguments of a function, or of an op's first region."""
    return list(op.regions[0].blocks[0].arguments)


def returned(op: Any) -> list[Any]:
    """The values that a function, or an op's first region, returns."""
    return list(children(op)[-1].operands)


def functions(module: Any) -> dict[str, Any]:
    """The module's functions by name."""
    return {string(op, "sym_name"): op for op in children(module) if op.name == "func.func"}


def main_of(module: Any) -> Any:
    return functions(module)["main"]


def public_function(module: Any) -> Any:
    """The entry of a module from XLA's importer, which is its only public function."""
    (entry,) = (op for op in functions(module).values() if string(op, "sym_visibility") != "private")
    return entry


def signature(function: Any) -> tuple[list[Any], list[Any]]:
    """The types of a function's arguments, and those of its results."""
    type = ir.FunctionType(ir.TypeAttr(function.attributes["function_type"]).value)
    return list(type.inputs), list(type.results)


def set_signature(function: Any, inputs: Sequence[Any], results: Sequence[Any]) -> None:
    function.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(list(inputs), list(results)))


def build(name: str, results: Sequence[Any], operands: Sequence[Any] = (), **attributes: Any) -> list[Any]:
    """Add an op at the current insertion point, and return its results."""
    return list(ir.Operation.create(name, list(results), list(operands), attributes).results)


def replace(op: Any, values: Sequence[Any]) -> None:
    """Erase the op, and use these values in the place of its results."""
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()


def inline(op: Any, holder: Any) -> list[Any]:
    """Replace `op` by the ops in the region of `holder`, which then read its operands. Returns those ops."""
    for argument, operand in zip(arguments(holder), op.operands, strict=True):
        argument.replace_all_uses_with(operand)
    body = children(holder)[:-1]
    for inner in body:
        inner.move_before(op)
    replace(op, returned(holder))
    return body


def i32(number: int) -> Any:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(32), number)


def drop_attributes(op: Any, pattern: re.Pattern[str]) -> None:
    for name in [name for name in op.attributes if pattern.match(name)]:
        del op.attributes[name]


def tensor_type(type: Any) -> TensorType:
    """The `TensorType` of an MLIR type. Raises `BadInput` if it has none."""
    spelled = re.fullmatch(r"tensor<([^,]*)(,.*)?>", str(type))
    try:
        if spelled is not None:
            return TensorType.parse(spelled[1])
    except BadInput:
        pass
    raise BadInput(f"{clip(str(type))} is not a ranked tensor of integers, floats or complex numbers")


def mlir_type(type: TensorType) -> Any:
    return ir.Type.parse(type.mlir)


def dense_attribute(array: Array) -> Any:
    """The array as a `DenseElementsAttr`."""
    element = TensorType.of(array).element
    if element.bits < 8 or element.kind == "complex" or array.size <= 1:
        return ir.Attribute.parse(format_dense(array))
    bits = bytes_of(array).view(bits_of(array).dtype)
    return ir.DenseElementsAttr.get(bits, type=ir.Type.parse(element.name), shape=list(array.shape))


def first_diagnostic(error: Any) -> tuple[str, str]:
    """The `:line:column` and the words of an MLIR error."""
    if not error.error_diagnostics:
        return "", clip(str(error), 300)
    diagnostic = error.error_diagnostics[0]
    place = re.match(r'loc\("-"(:[1-9][0-9]*:[0-9]+)', str(diagnostic.location))
    return place[1] if place else "", clip(diagnostic.message.partition("\n")[0], 400)
