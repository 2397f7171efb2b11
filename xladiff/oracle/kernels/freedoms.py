"""What a kernel may do otherwise than its reference. Most are edits that add roundings to the reference.

The edited graph has the same precise value, and the envelope measures how far the added roundings move it.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from enum import StrEnum

import numpy as np

from xladiff.base.values.types import Element, TensorType
from xladiff.ir.editing import backward_slice, rewritten_graph
from xladiff.ir.graph import Graph, Op, Value, constant
from xladiff.ops.combining.combiners import may_round
from xladiff.ops.precision import format_of
from xladiff.ops.registry import definition


class KernelFreedom(StrEnum):
    FAST_EXP = "fast-exp"
    ONLINE_SOFTMAX = "online-softmax"
    REGROUPING = "regrouping"
    NARROW_FACTORS = "narrow-factors"
    SCALED_FACTORS = "scaled-factors"
    SAVED_VALUES = "narrow-saved-values"
    TRUNCATION = "truncation"
    TF32 = "tf32"
    NARROW_ACCUMULATOR = "narrow-accumulator"
    NARROW_INTERMEDIATES = "narrow-intermediates"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    KernelFreedom.FAST_EXP: "fast exp, and other functions that are built from it or approximated",
    KernelFreedom.ONLINE_SOFTMAX: "online softmax, which subtracts another number than the maximum",
    KernelFreedom.REGROUPING: "regrouping, as of (x - m) * r to x * r - m * r",
    KernelFreedom.NARROW_FACTORS: "narrow factors in a product",
    KernelFreedom.SCALED_FACTORS: "a scale folded into a narrow factor",
    KernelFreedom.SAVED_VALUES: "narrow values saved for the backward pass",
    KernelFreedom.TRUNCATION: "truncation in place of rounding to nearest",
    KernelFreedom.TF32: "TF32 factors in an f32 product",
    KernelFreedom.NARROW_INTERMEDIATES: "narrow intermediates",
    KernelFreedom.NARROW_ACCUMULATOR: "a narrow accumulator",
}
# What good kernels do, and what a kernel must ask for. The mildest come first.
ORDINARY, ON_REQUEST = tuple(KernelFreedom)[:6], tuple(KernelFreedom)[6:]

_PASSING_ON = ("broadcast_in_dim", "convert", "reshape", "transpose")
# Hardware, or the usual formula, gives these to within a few roundings of 1, however small the result.
_ABSOLUTE = ("chlo.erfc", "cosine", "log", "sine", "tanh")


def with_roundings(
    graph: Graph, freedoms: Collection[KernelFreedom], narrow: Element | None, forward_outputs: int
) -> Graph:
    """Of a graph without calls. It is the same object if none of the freedoms applies to it."""
    edited = graph
    for freedom, edit in _EDITS.items():
        if freedom in freedoms:
            editor = _Editor(edited, narrow, forward_outputs)
            changed = rewritten_graph(edited, editor.rewrite_by(edit))
            edited = edited if changed.main is edited.main else changed
    return edited


class _Editor:
    def __init__(self, graph: Graph, narrow: Element | None, forward_outputs: int) -> None:
        self.narrow = narrow
        self._sources = {value: op for op in graph.walk() for value in op.results}
        self._readers: dict[Value, list[Op]] = {}
        for op in graph.walk():
            for value in op.operands:
                self._readers.setdefault(value, []).append(op)
        combiners = [region for op in graph.walk() if not definition(op).is_control for region in op.regions]
        self._in_combiners = {value for region in combiners for op in region.walk() for value in op.results}
        main = graph.main
        outputs = main.returns[:forward_outputs]
        self.forward = {
            result for value in outputs for op in backward_slice(main, value) for result in op.results
        }
        self.backward = {value for op in main.ops for value in op.results} - self.forward
        self._ops: list[Op] = []

    def rewrite_by(
        self, edit: Callable[["_Editor", Op], Value | None]
    ) -> Callable[[Op], tuple[list[Op], list[Value]] | None]:
        def rewrite(op: Op) -> tuple[list[Op], list[Value]] | None:
            self._ops = []
            is_float = len(op.results) == 1 and op.result.type.element.kind == "float"
            result = edit(self, op) if is_float and op.result not in self._in_combiners else None
            return None if result is None or not self._ops[1:] else (self._ops, [result])

        return rewrite

    def source(self, value: Value, through: Collection[str] = _PASSING_ON) -> Op | None:
        op = self._sources.get(value)
        while op is not None and op.kind in through:
            op = self._sources.get(op.operands[0])
        return op

    def readers(self, value: Value) -> list[Op]:
        """Looks past the ops that only pass a value on."""
        return [
            reader
            for op in self._readers.get(value, ())
            for reader in (self.readers(op.result) if op.kind in _PASSING_ON else [op])
        ]

    def is_wide(self, value: Value) -> bool:
        element = value.type.element
        return self.narrow is not None and element.kind == "float" and element.bits > self.narrow.bits

    def is_product(self, op: Op) -> bool:
        """A contraction, or a product with a vector that is spelled as a multiply and a sum."""
        if op.kind != "multiply":
            return definition(op).is_contraction or op.kind == "chlo.ragged_dot"
        spread = [self._sources.get(value) for value in op.operands]
        return any(map(_is_sum, self.readers(op.result))) and any(
            each is not None and each.kind == "broadcast_in_dim" and each.operands[0].type.size > 1
            for each in spread
        )

    def emit(self, op: Op) -> Value:
        self._ops.append(op)
        return op.result

    def redone(self, op: Op, operands: Sequence[Value]) -> Value:
        """In the op's place, with the same result."""
        return self.emit(replace(op, operands=(*operands, *op.operands[len(operands) :])))

    def copied(self, op: Op, operands: Sequence[Value]) -> Value:
        """Beside the op, with a result of its own."""
        return self.redone(replace(op, results=(Value(op.result.type),)), operands)

    def narrowed(self, value: Value) -> Value:
        """Rounded to the narrow type, which changes nothing where it fits that type already."""
        if self.narrow is None or not self.is_wide(value):
            return value
        short = self._convert(value, self.narrow)
        return self._convert(short, value.type.element)

    def rescaled(self, value: Value, narrowing: bool = False) -> Value:
        """Scaled and rounded, and scaled back. Even a value that fits its type is rounded so."""
        scaled = self._with_number("multiply", value, math.log(2))
        return self._with_number("divide", self.narrowed(scaled) if narrowing else scaled, math.log(2))

    def beside_two(self, value: Value) -> Value:
        """With the error that a number of the size of 2 has."""
        return self._with_number("subtract", self.rescaled(self._with_number("add", value, 2)), 2)

    def _convert(self, value: Value, element: Element) -> Value:
        return self.emit(Op("stablehlo.convert", (value,), (Value(TensorType(value.type.shape, element)),)))

    def _with_number(self, kind: str, value: Value, number: float) -> Value:
        literal = np.broadcast_to(np.asarray(number, value.type.element.dtype), value.type.shape)
        return self.emit(Op(f"stablehlo.{kind}", (value, self.emit(constant(literal))), (Value(value.type),)))


def _is_sum(op: Op) -> bool:
    return op.kind == "reduce" and [each.kind for each in op.regions[0].ops] == ["add"]


def _fast_exp(editor: _Editor, op: Op) -> Value | None:
    """exp(x) is 2 ** (x * log2(e)), so the rounding of that product moves the result."""
    if op.result.type.element.bits < 32:
        return None
    if op.kind in ("exponential", "logistic"):
        return editor.redone(op, [editor.rescaled(op.operands[0])])
    inner = editor.source(op.operands[0]) if op.kind == "log_plus_one" else None
    if op.kind in _ABSOLUTE or (inner is not None and inner.kind == "exponential"):
        return editor.beside_two(editor.redone(op, ()))
    return None


def _online_softmax(editor: _Editor, op: Op) -> Value | None:
    """x - max is exact for close numbers. With a running, scaled or logarithmic offset it is not.

    The sum of the exponentials may have been taken with another offset, so its errors are its own.
    """
    if op.result.type.element.bits < 32:
        return None
    if _subtracts_maximum(editor, op):
        return editor.redone(op, [editor.rescaled(value) for value in op.operands])
    power = editor.source(op.operands[0], ()) if _is_sum(op) else None
    shift = editor.source(power.operands[0], ()) if power and power.kind == "exponential" else None
    if power is None or shift is None or not _subtracts_maximum(editor, shift):
        return None
    shifted = editor.copied(shift, [editor.rescaled(value) for value in shift.operands])
    return editor.redone(op, [editor.copied(power, [shifted])])


def _subtracts_maximum(editor: _Editor, op: Op) -> bool:
    pending = [op.operands[1]] if op.kind == "subtract" else []
    while pending:
        source = editor.source(pending.pop())
        if source is not None and source.kind in ("maximum", "select"):
            pending += source.operands[-2:]
        elif source is not None and source.kind == "reduce" and _takes_maximum(source):
            return True
    return False


def _takes_maximum(op: Op) -> bool:
    return any(each.kind in ("maximum", "compare") for each in op.regions[0].ops)


def _regrouping(editor: _Editor, op: Op) -> Value | None:
    """Terms that add up exactly in the reference leave a rounding error if they are scaled first."""
    is_scalable = definition(op).is_contraction and editor.narrow is None  # else narrow factors cover it
    count = 1 if _is_sum(op) else 2 if op.kind in ("add", "subtract") or is_scalable else 0
    if not count or any(
        value.type.element.kind != "float" or value.type.element.bits < 32 for value in op.operands[:count]
    ):
        return None
    return editor.redone(op, [editor.rescaled(value) for value in op.operands[:count]])


def _narrow_factors(editor: _Editor, op: Op) -> Value | None:
    if not editor.is_product(op):
        return None
    return editor.redone(op, [editor.narrowed(value) for value in op.operands[:2]])


def _scaled_factors(editor: _Editor, op: Op) -> Value | None:
    """(a @ b) * scale as (a * scale) @ b."""

    def is_scale(value: Value) -> bool:
        source = editor.source(value)
        return (
            source is not None and source.results[0].type.size == 1 and not definition(source).is_contraction
        )

    readers = editor.readers(op.result) if definition(op).is_contraction and editor.narrow else ()
    if not any(each.kind in ("multiply", "divide") and any(map(is_scale, each.operands)) for each in readers):
        return None
    return editor.redone(op, [_rounded_anyway(editor, value) for value in op.operands[:2]])


def _rounded_anyway(editor: _Editor, value: Value) -> Value:
    element = value.type.element
    return editor.rescaled(value, narrowing=True) if element.kind == "float" and element.bits >= 16 else value


def _saved_values(editor: _Editor, op: Op) -> Value | None:
    """A backward pass reads what the forward pass stored in the narrow type."""
    if editor.narrow is None or op.result not in editor.backward:
        return None
    if _is_sum(op) and (regrouped := _with_narrow_product(editor, op.operands[0])) is not None:
        return editor.redone(op, [regrouped])
    # It may be another value than the reference keeps, so even one that fits the type is rounded.
    saved = [_rounded_anyway(editor, value) if value in editor.forward else value for value in op.operands]
    return editor.redone(op, saved) if may_round(op) else None


def _with_narrow_product(editor: _Editor, value: Value, depth: int = 8) -> Value | None:
    """A sum of p * (do @ v) may be do * (p @ v), where p @ v is a stored output, as in flash attention."""
    op = editor.source(value, ())
    if op is None or not depth or op.results[0] not in editor.backward:
        return None
    if definition(op).is_contraction:
        return editor.copied(op, [_rounded_anyway(editor, each) for each in op.operands[:2]])
    for at, operand in enumerate(op.operands if op.kind in ("multiply", "negate", *_PASSING_ON) else ()):
        if (changed := _with_narrow_product(editor, operand, depth - 1)) is not None:
            return editor.copied(op, [*op.operands[:at], changed])
    return None


def _narrow_intermediates(editor: _Editor, op: Op) -> Value | None:
    if not may_round(op) or op.kind == "convert":
        return None
    return editor.narrowed(editor.redone(op, ()))


_EDITS: dict[KernelFreedom, Callable[[_Editor, Op], Value | None]] = {
    KernelFreedom.SAVED_VALUES: _saved_values,
    KernelFreedom.NARROW_INTERMEDIATES: _narrow_intermediates,
    KernelFreedom.SCALED_FACTORS: _scaled_factors,
    KernelFreedom.NARROW_FACTORS: _narrow_factors,
    KernelFreedom.ONLINE_SOFTMAX: _online_softmax,
    KernelFreedom.REGROUPING: _regrouping,
    KernelFreedom.FAST_EXP: _fast_exp,
}


def narrow_type(graph: Graph) -> Element | None:
    """The 16-bit type that a kernel works in: that of its inputs, or with quantized inputs its outputs'."""
    inputs = [value.type.element for value in graph.main.arguments if value.type.shape]
    is_quantized = any(1 < each.bits < 16 for each in inputs)
    outputs = [value.type.element for value in graph.main.returns] if is_quantized else []
    found = [each for each in (*inputs, *outputs) if each.kind == "float" and each.bits == 16]
    return min(found, key=lambda each: format_of(each).digits, default=None)
