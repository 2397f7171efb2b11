"""The elements of the inputs that no output reads, such as the slots of a cache past its length."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, TensorType, element_named
from xladiff.ir.editing import captured, pruned
from xladiff.ir.graph import Block, Graph, Op, Value
from xladiff.oracle.evaluation.evaluator import evaluate
from xladiff.oracle.kernels.axes import parallel_axes

# For the ops that may leave some of their data out, how many operands hold data; None for all.
_SELECTIVE = {
    "concatenate": None,
    "dynamic_slice": 1,
    "dynamic_update_slice": 2,
    "gather": 1,
    "pad": 2,
    "reverse": 1,
    "slice": 1,
}


def may_have_unused(graph: Graph) -> bool:
    return any(op.kind == "select" or op.kind in _SELECTIVE for op in graph.main.ops)


def unused_elements(graph: Graph, inputs: Sequence[Array]) -> list[Array]:
    """A mask for each input of a graph without calls. An element that is multiplied by zero is used."""
    main = graph.main
    steering = list({value: None for op in main.ops for value in _steering(op)})
    alone = pruned(Graph(replace(main, returns=tuple(steering)), graph.functions))
    known = dict(
        zip(steering, evaluate(alone, inputs, keep_values=False, track_freedoms=False).outputs, strict=True)
    )
    used = {value: np.ones(value.type.shape, np.bool_) for value in main.returns}
    for op in reversed(main.ops):
        if wanted := [used.pop(value) for value in op.results if value in used]:
            whole = [(value, np.asarray(True)) for value in (captured(op) if op.regions else ())]
            for value, mask in [*zip(op.operands, _read(op, wanted, known), strict=True), *whole]:
                used[value] = np.broadcast_to(mask | used.get(value, False), value.type.shape)
    return [~np.broadcast_to(used.get(value, False), value.type.shape) for value in main.arguments]


def _steering(op: Op) -> Sequence[Value]:
    """The operands that say which elements of the others are read."""
    if op.kind == "select":
        return op.operands[:1]
    return op.operands[_SELECTIVE[op.kind] or len(op.operands) :] if op.kind in _SELECTIVE else ()


def _read(op: Op, wanted: list[Array], known: Mapping[Value, Array]) -> list[Array]:
    """For each operand, the elements that the wanted elements of the results come from."""
    if op.kind == "select":
        choice = known[op.operands[0]]
        return [
            wanted[0] if choice.ndim else np.asarray(wanted[0].any()),
            wanted[0] & choice,
            wanted[0] & ~choice,
        ]
    if op.kind == "reshape":
        return [wanted[0].reshape(op.operands[0].type.shape)]
    if op.kind in _SELECTIVE:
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
    """The op is run on the numbers of its data's elements, which shows where each one lands."""
    steering, index = _steering(op), element_named("i64")
    data = op.operands[: len(op.operands) - len(steering)]
    ends = np.cumsum([value.type.size for value in data])
    numbers = [
        np.arange(end - v.type.size, end).reshape(v.type.shape) for v, end in zip(data, ends, strict=True)
    ]
    inputs = [*numbers, *(known[value] for value in steering)]
    arguments = tuple(Value(TensorType.of(each)) for each in inputs)
    numbered = replace(op, operands=arguments, results=(Value(TensorType(op.result.type.shape, index)),))
    (landed,) = evaluate(
        Graph(Block(arguments, (numbered,), numbered.results)), inputs, track_freedoms=False
    ).outputs
    read = np.zeros(ends[-1], np.bool_)
    read[landed[wanted]] = True
    return [*(np.asarray(read[each]) for each in numbers), *[np.asarray(True)] * len(steering)]
