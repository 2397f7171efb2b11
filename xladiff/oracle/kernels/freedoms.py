"""The ways in which a kernel may differ from its reference. Most are modelled by adding roundings to it.

The edited graph has the same precise value, and the envelope measures how far the added roundings move it.
"""

import functools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from enum import StrEnum

import numpy as np

from xladiff.base import Element
from xladiff.ir import Dataflow, Graph, Op, Value, backward_slice, rewritten_graph
from xladiff.ops import Builder, definition, format_of, may_round, monoids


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


Freedoms = frozenset[KernelFreedom]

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
# Good kernels take the ordinary freedoms. The others must be asked for. The mildest come first.
ORDINARY, ON_REQUEST = tuple(KernelFreedom)[:6], tuple(KernelFreedom)[6:]

# Hardware, or the usual formula, gives these functions an absolute error of a few roundings of 1.
_WITH_ABSOLUTE_ERROR = ("chlo.erfc", "cosine", "log", "sine", "tanh")


def with_roundings(
    graph: Graph, freedoms: Collection[KernelFreedom], narrow: Element | None, forward_outputs: int
) -> Graph:
    """A graph without calls, with the roundings that these freedoms add. The same object if they add none.

    `narrow` is the kernel's 16-bit type. The outputs after the first `forward_outputs` are gradients.
    """
    for freedom, edit in _EDITS.items():
        if freedom in freedoms:
            editor = _Editor(graph, narrow, forward_outputs)
            edited = rewritten_graph(graph, functools.partial(editor.rewrite, edit))
            graph = graph if edited.main is graph.main else edited
    return graph


class _Editor(Builder):
    """Builds the ops that take the place of one op of the graph."""

    def __init__(self, graph: Graph, narrow: Element | None, forward_outputs: int) -> None:
        super().__init__()
        self.narrow, self.flow = narrow, Dataflow(graph)
        combiners = [region for op in graph.walk() if not definition(op).is_control for region in op.regions]
        self._in_combiners = {value for region in combiners for op in region.walk() for value in op.results}
        main = graph.main
        forward = [op for value in main.returns[:forward_outputs] for op in backward_slice(main, value)]
        self.forward = {value for op in forward for value in op.results}
        self.backward = {value for op in main.ops for value in op.results} - self.forward

    def rewrite(self, edit: "_Edit", op: Op) -> tuple[list[Op], list[Value]] | None:
        is_float = len(op.results) == 1 and op.result.type.element.kind == "float"
        if not is_float or op.result in self._in_combiners:
            return None
        self.ops = []
        result = edit(self, op)
        return None if result is None or len(self.ops) < 2 else (self.ops, [result])

    def source(self, value: Value) -> Op | None:
        return self.flow.source(value, _passes_on)

    def is_product(self, op: Op) -> bool:
        """Whether it is a sum of products, or the multiply of one that is spelled with a broadcast vector."""
        if op.kind != "multiply":
            return definition(op).terms is not None and not definition(op).is_combining
        producers = filter(None, map(self.flow.producers.get, op.operands))
        has_vector = any(x.kind == "broadcast_in_dim" and x.operands[0].type.size > 1 for x in producers)
        return has_vector and any(map(_is_sum, self.flow.consumers(op, _passes_on)))

    def redone(self, op: Op, operands: Sequence[Value]) -> Value:
        """Add the op itself, with these in place of its first operands."""
        return self.add(replace(op, operands=(*operands, *op.operands[len(operands) :])))[0]

    def copied(self, op: Op, operands: Sequence[Value]) -> Value:
        """As `redone`, but with a new result, so that the op itself can stay."""
        return self.redone(replace(op, results=(Value(op.result.type),)), operands)

    def narrowed(self, value: Value) -> Value:
        """The value rounded to the narrow type, which changes nothing where it fits that type already."""
        element = value.type.element
        if self.narrow is None or element.kind != "float" or element.bits <= self.narrow.bits:
            return value
        return self.convert(self.convert(value, self.narrow), element)

    def rescaled(self, value: Value, narrowing: bool = False) -> Value:
        """The value scaled, rounded and scaled back, which rounds even one that fits its type."""
        scaled = self.scaled(value)
        return self.scaled_back(self.narrowed(scaled) if narrowing else scaled)

    def scaled(self, value: Value) -> Value:
        return self._with_number("multiply", value, math.log(2))

    def scaled_back(self, value: Value) -> Value:
        return self._with_number("divide", value, math.log(2))

    def with_absolute_error(self, value: Value) -> Value:
        """The value with the rounding error of a number near 2."""
        return self._with_number("subtract", self.rescaled(self._with_number("add", value, 2)), 2)

    def _with_number(self, kind: str, value: Value, number: float) -> Value:
        literal = np.broadcast_to(np.asarray(number, value.type.element.dtype), value.type.shape)
        return self.emit(kind, [value, self.constant(literal)])


# Adds the ops that take an op's place, and returns their result. None leaves the op as it is.
_Edit = Callable[[_Editor, Op], Value | None]


def _passes_on(op: Op) -> bool:
    """Whether the op keeps every element of its operand, and changes only its place or type."""
    keeps_all = definition(op).is_rearranging and op.result.type.size >= op.operands[0].type.size
    return keeps_all or op.kind == "convert"


def _is_sum(op: Op) -> bool:
    return op.kind == "reduce" and monoids(op.regions[0]) == ["add"]


def _fast_exp(editor: _Editor, op: Op) -> Value | None:
    """exp(x) is 2 ** (x * log2(e)), so the rounding of that product moves the result."""
    if op.result.type.element.bits < 32:
        return None
    if op.kind in ("exponential", "logistic"):
        return editor.redone(op, [editor.rescaled(op.operands[0])])
    inner = editor.source(op.operands[0]) if op.kind == "log_plus_one" else None
    if op.kind in _WITH_ABSOLUTE_ERROR or (inner is not None and inner.kind == "exponential"):
        return editor.with_absolute_error(editor.redone(op, ()))
    return None


def _online_softmax(editor: _Editor, op: Op) -> Value | None:
    """x - max is exact for close numbers. With a running, scaled or logarithmic offset it is not.

    The sum of the exponentials may use yet another offset, so it gets independent errors.
    """
    if op.result.type.element.bits < 32:
        return None
    if _subtracts_maximum(editor, op):
        return editor.redone(op, [editor.rescaled(value) for value in op.operands])
    power = editor.flow.producers.get(op.operands[0]) if _is_sum(op) else None
    shift = editor.flow.producers.get(power.operands[0]) if power and power.kind == "exponential" else None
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
    is_wide_product = definition(op).is_contraction and editor.narrow is None  # else narrow factors cover it
    if _is_sum(op):
        terms = op.operands[:1]
    elif op.kind in ("add", "subtract") or is_wide_product:
        terms = op.operands[:2]
    else:
        return None
    if any(value.type.element.kind != "float" or value.type.element.bits < 32 for value in terms):
        return None
    if op.kind in ("add", "subtract"):
        return editor.redone(op, [editor.rescaled(value) for value in terms])
    # A long sum stays scaled to its end, since each of its partial sums rounds too.
    second = editor.scaled if _is_sum(op) else editor.rescaled  # the initial value, or the other factor
    return editor.scaled_back(editor.copied(op, [editor.scaled(op.operands[0]), second(op.operands[1])]))


def _narrow_factors(editor: _Editor, op: Op) -> Value | None:
    if not editor.is_product(op):
        return None
    return editor.redone(op, [editor.narrowed(value) for value in op.operands[:2]])


def _scaled_factors(editor: _Editor, op: Op) -> Value | None:
    """A kernel may compute (a @ b) * scale as (a * scale) @ b, and so round a factor again."""

    def is_scale(value: Value) -> bool:
        source = editor.source(value)
        return (
            source is not None and source.results[0].type.size == 1 and not definition(source).is_contraction
        )

    if not definition(op).is_contraction or editor.narrow is None:
        return None
    scalings = [each for each in editor.flow.consumers(op, _passes_on) if each.kind in ("multiply", "divide")]
    if not any(is_scale(value) for each in scalings for value in each.operands):
        return None
    return editor.redone(op, [_rounded_anyway(editor, value) for value in op.operands[:2]])


def _rounded_anyway(editor: _Editor, value: Value) -> Value:
    """The value with a rounding to the narrow type, even if it has that type already."""
    element = value.type.element
    return editor.rescaled(value, narrowing=True) if element.kind == "float" and element.bits >= 16 else value


def _saved_values(editor: _Editor, op: Op) -> Value | None:
    """A backward pass reads what the forward pass stored in the narrow type."""
    if editor.narrow is None or op.result not in editor.backward:
        return None
    if _is_sum(op) and (regrouped := _with_narrow_product(editor, op.operands[0])) is not None:
        return editor.redone(op, [regrouped])
    # The kernel may save other values than the reference does, so even one that fits the type is rounded.
    saved = [_rounded_anyway(editor, value) if value in editor.forward else value for value in op.operands]
    return editor.redone(op, saved) if may_round(op) else None


def _with_narrow_product(editor: _Editor, value: Value, depth: int = 8) -> Value | None:
    """A sum of p * (do @ v) may be do * (p @ v), where p @ v is a stored output, as in flash attention."""
    op = editor.flow.producers.get(value)
    if op is None or not depth or op.results[0] not in editor.backward:
        return None
    if definition(op).is_contraction:
        return editor.copied(op, [_rounded_anyway(editor, each) for each in op.operands[:2]])
    if op.kind not in ("multiply", "negate") and not _passes_on(op):
        return None
    for at, operand in enumerate(op.operands):
        if (changed := _with_narrow_product(editor, operand, depth - 1)) is not None:
            return editor.copied(op, [*op.operands[:at], changed])
    return None


def _narrow_intermediates(editor: _Editor, op: Op) -> Value | None:
    if not may_round(op) or op.kind == "convert":
        return None
    return editor.narrowed(editor.redone(op, ()))


_EDITS: dict[KernelFreedom, _Edit] = {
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
