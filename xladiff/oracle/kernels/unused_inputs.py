"""The elements of the inputs that no output reads, such as the slots of a cache past its length."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, TensorType, element_named
from xladiff.ir import Block, Graph, Op, Value, captured, pruned
from xladiff.ops import Role, definition
from xladiff.oracle.evaluation.evaluator import outputs_of
from xladiff.oracle.kernels.axes import parallel_axes


def may_have_unused(graph: Graph) -> bool:
    return any(op.kind == "select" or _is_selective(op) for op in graph.main.ops)


def unused_elements(graph: Graph, inputs: Sequence[Array]) -> list[Array]:
    """A mask for each input of a graph without calls. An element that is multiplied by zero is used."""
    main = graph.main
    selectors = tuple(dict.fromkeys(value for op in main.ops for value in _selectors(op)))
    of_selectors = pruned(Graph(replace(main, returns=selectors), graph.functions))
    known = dict(zip(selectors, outputs_of(of_selectors, inputs), strict=True))
    used = {value: np.ones(value.type.shape, np.bool_) for value in main.returns}
    for op in reversed(main.ops):
        if wanted := [used.pop(value) for value in op.results if value in used]:
            whole = [(value, np.asarray(True)) for value in captured(op)]
            for value, mask in [*zip(op.operands, _read(op, wanted, known), strict=True), *whole]:
                used[value] = np.broadcast_to(mask | used.get(value, False), value.type.shape)
    return [~np.broadcast_to(used.get(value, False), value.type.shape) for value in main.arguments]


def _is_selective(op: Op) -> bool:
    """Whether it copies elements to other places along their axes, and so may leave some out."""
    found = definition(op)
    copies = found.role is Role.COPYING and not found.is_discontinuous and len(op.results) == 1
    return copies or op.kind in ("slice", "reverse")


def _selectors(op: Op) -> Sequence[Value]:
    """The operands that say which elements of the others are read: a condition, or indices."""
    if op.kind == "select":
        return op.operands[:1]
    return op.operands[definition(op).operands or len(op.operands) :] if _is_selective(op) else ()


def _read(op: Op, wanted: list[Array], known: Mapping[Value, Array]) -> list[Array]:
    """For each operand, the elements that the wanted elements of the results come from."""
    if op.kind == "select":
        choice = known[op.operands[0]]
        of_choice = wanted[0] if choice.ndim else np.asarray(wanted[0].any())
        return [of_choice, wanted[0] & choice, wanted[0] & ~choice]
    if op.kind == "reshape":
        return [wanted[0].reshape(op.operands[0].type.shape)]
    if _is_selective(op):
        return _copied_from(op, wanted[0], known)
    axes = parallel_axes(op)
    if not axes:
        return [np.asarray(any(mask.any() for mask in wanted))] * len(op.operands)
    together, masks = np.logical_or.reduce(wanted), []
    for at, value in enumerate(op.operands):
        sources = {axis: source for axis, places in axes.items() for owner, source in places if owner == at}
        mask = together.any(axis=tuple(axis for axis in range(together.ndim) if axis not in sources))
        order = np.argsort([sources[axis] for axis in sorted(sources)])
        shape = [size if axis in sources.values() else 1 for axis, size in enumerate(value.type.shape)]
        masks.append(np.asarray(mask).transpose(order).reshape(shape))
    return masks


def _copied_from(op: Op, wanted: Array, known: Mapping[Value, Array]) -> list[Array]:
    """Runs the op on the indices of its data's elements, which shows where each element lands."""
    selectors = [known[value] for value in _selectors(op)]
    numbers, count = [], 0
    for value in op.operands[: len(op.operands) - len(selectors)]:
        numbers.append(np.arange(count, count + value.type.size).reshape(value.type.shape))
        count += value.type.size
    inputs = [*numbers, *selectors]
    arguments = tuple(Value(TensorType.of(each)) for each in inputs)
    result = Value(TensorType(op.result.type.shape, element_named("i64")))
    graph = Graph(Block(arguments, (replace(op, operands=arguments, results=(result,)),), (result,)))
    (landed,) = outputs_of(graph, inputs)
    is_read = np.zeros(count, np.bool_)
    is_read[landed[wanted]] = True
    return [*(np.asarray(is_read[each]) for each in numbers), *(np.asarray(True) for _ in selectors)]
