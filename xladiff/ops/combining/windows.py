"""The windows of reduce_window, and select_and_scatter."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import (
    Op,
    Shape,
    Value,
    WindowAxis,
    computed_once,
    integers,
    window_attributes,
    window_counts,
    window_of,
)
from xladiff.ops.builder import Builder, scalars
from xladiff.ops.combining.accumulation import TermGroups
from xladiff.ops.combining.combiners import combined_types, differing, monoids, promoted
from xladiff.ops.combining.region_errors import allow_region_errors
from xladiff.ops.combining.scatter import scatter_flat
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.op_def import ANY, OpDef, Role, expect
from xladiff.ops.precision import in_common_dtype, widen
from xladiff.ops.sampling import data
from xladiff.ops.sampling.operands import some
from xladiff.ops.sampling.regions import any_monoid, combiner, identity, precedes
from xladiff.ops.sampling.sampler import Rejected, Sampler
from xladiff.ops.sampling.windows import draw_windows
from xladiff.ops.step import Step, as_double
from xladiff.ops.structure.slicing import pad

_MOST_WINDOW_ELEMENTS = 1 << 27


def window_size(op: Op) -> int:
    return math.prod(axis.size for axis in window_of(op))


def windows_shape(op: Op) -> Shape:
    """How many windows fit along each axis of the op's first operand."""
    shape, window = op.operands[0].type.shape, window_of(op)
    expect(op, len(window) == len(shape), "a window of its own rank")
    return window_counts(window, shape)


def _view(op: Op, x: Array, fill: Array, shape: tuple[int, ...]) -> Array:
    """A view of all windows in one padded copy of `x`: first the axes within a window, then `shape`."""
    window = window_of(op)
    low, high = [axis.low for axis in window], [axis.high for axis in window]
    padded = pad(x, fill, low, high, [axis.base_dilation - 1 for axis in window])
    sizes = tuple(axis.size for axis in window)
    steps = [axis.dilation for axis in window] + [axis.stride for axis in window]
    strides = [step * stride for step, stride in zip(steps, padded.strides * 2, strict=True)]
    # as_strided cannot describe the types of ml_dtypes.
    return as_strided(padded.view(f"V{padded.itemsize}"), sizes + shape, strides, writeable=False).view(
        padded.dtype
    )


def table(op: Op, x: Array, fill: Array, shape: tuple[int, ...]) -> Array:
    """The windows of `x`, with the elements of each along the first axis. `fill` pads them."""
    count = window_size(op)
    if count * math.prod(shape) > _MOST_WINDOW_ELEMENTS:
        raise Unsupported(f"the windows of {op.name} hold more elements than the reference takes")
    return _view(op, x, fill, shape).reshape(count, *shape)


def window_at(op: Op, x: Array, fill: Array, place: tuple[int, ...]) -> Array:
    """The elements of the one window of a `reduce_window` that gives the result at `place`."""
    places = (slice(None),) * x.ndim + tuple(slice(at, at + 1) for at in place)
    return _view(op, x, fill, op.results[0].type.shape)[places].reshape(-1)


def groups(op: Op, x: Array, fill: Array) -> TermGroups:
    """The windows of a `reduce_window` as groups of terms."""
    sizes, shape = integers(op, "window_dimensions"), op.results[0].type.shape
    if (running := _cumulative_axis(op)) is not None and fill + fill == fill:
        return prefixes(x, *running)

    def totals(ufunc: np.ufunc, of: Callable[[Array], Array]) -> Array:
        view = _view(op, np.asarray(of(x)), np.asarray(of(fill)), shape)
        if math.prod(sizes) > math.prod(shape):
            return np.asarray(ufunc.reduce(view, tuple(range(x.ndim)), initial=None))
        # For many small windows, a pass for each of their elements is quicker.
        first, *others = (view[place] for place in np.ndindex(sizes))
        return np.asarray(functools.reduce(ufunc, others, first.copy()))

    return TermGroups(totals, math.prod(sizes), [x])


@computed_once
def _cumulative_axis(op: Op) -> tuple[int, bool] | None:
    """If the op is a cumulative sum as jax lowers it, its axis and whether it runs backwards."""
    moving = [(at, axis) for at, axis in enumerate(window_of(op)) if axis != WindowAxis()]
    if len(moving) != 1:
        return None
    ((at, axis),) = moving
    length = op.operands[0].type.shape[at]
    is_cumulative = axis in (WindowAxis(length, low=length - 1), WindowAxis(length, high=length - 1))
    return (at, axis.high > 0) if is_cumulative and length > 1 else None


def prefixes(x: Array, axis: int, backwards: bool) -> TermGroups:
    """The groups of a cumulative op. Padding is left out: unless it is an identity, the result is open."""

    def turned(array: Array) -> Array:
        return np.flip(array, axis) if backwards else array

    def totals(ufunc: np.ufunc, of: Callable[[Array], Array]) -> Array:
        return turned(ufunc.accumulate(turned(of(x)), axis))

    def peak() -> Array:
        return turned(np.maximum.accumulate(np.abs(np.cumsum(turned(as_double(widen(x))), axis)), axis))

    counts = turned(
        np.arange(1, x.shape[axis] + 1).reshape([-1 if at == axis else 1 for at in range(x.ndim)])
    )
    return TermGroups(totals, counts, [np.moveaxis(x, axis, -1)[(slice(1),) * (x.ndim - 1)]], peak)


def selected_places(step: Step, x: Array) -> Array:
    """The flat index in `x` of the element that each window selects, or -1 if it is all padding."""
    shape = step.op.operands[1].type.shape
    if not x.size or not math.prod(shape):
        return np.full(math.prod(shape), -1)
    places = table(step.op, np.arange(x.size).reshape(x.shape), np.array(-1), shape)
    places = places.reshape(len(places), -1)
    flat, prefers, chosen = x.reshape(-1), step.op.regions[0], places[0]
    for rival in places[1:]:
        (stays,) = step.run_region(prefers, [flat[chosen], flat[rival]])
        chosen = np.where((rival < 0) | ((chosen >= 0) & stays), chosen, rival)
    beaten = (places >= 0) & (places != chosen)
    winners, losers = flat[np.broadcast_to(chosen, places.shape)], flat[places]
    (wins,) = step.probe_region(prefers, [winners, losers])
    (loses,) = step.probe_region(prefers, [losers, winners])
    # A tie has the same outcome however the window is grouped. A pair that is not ordered may not.
    is_tied = (wins == loses) & ((winners == losers) | ~differing([winners], [losers]))
    for freedom, doubtful in (
        (SpecFreedom.LOOSER_IN_XLA, is_tied),
        (SpecFreedom.OPEN, ~(is_tied | (wins & ~loses))),
    ):
        touched = places[(places >= 0) & (beaten & doubtful).any(axis=0)]
        step.mark(freedom, np.bincount(touched, minlength=x.size).reshape(x.shape) > 0)
    return np.asarray(chosen)


def _select_and_scatter(step: Step, x: Array, *others: Array) -> list[Array]:
    results = [scatter_selected(step, selected_places(step, x), *others)]
    allow_region_errors(step, step.op.regions[0], results, lambda s: _select_and_scatter(s, x, *others))
    return results


def scatter_selected(step: Step, targets: Array, source: Array, initial: Array) -> Array:
    """The result of a `select_and_scatter`, given what `selected_places` returns."""
    body, shape = step.op.regions[1], step.op.result.type.shape
    source, initial = in_common_dtype([promoted(step, body, [array])[0] for array in (source, initial)])
    updates = source.reshape(-1)[targets >= 0]
    terms = np.append(updates, initial)
    (seeded,) = step.probe_region(body, [np.broadcast_to(initial, terms.shape), terms])
    is_identity = ((seeded == terms) | (terms != terms)).all()
    if (targets < 0).any() or not is_identity or monoids(body) is None:
        step.mark(SpecFreedom.OPEN)
    return scatter_flat(step, body, [np.broadcast_to(initial, shape)], targets[targets >= 0], [updates])[0]


def _types(op: Op) -> list[TensorType]:
    x, source, initial = (value.type for value in op.operands)
    expect(op, source == TensorType(windows_shape(op), x.element), "an element of the source for each window")
    expect(op, initial == TensorType((), x.element), "a scalar initial value")
    return combined_types(op, x.shape)


def _terms_at(step: Step, operands: Sequence[Array], result: int, places: Array) -> list[Array]:
    x, source, initial = operands
    targets = selected_places(step, x)
    return [np.append(initial, source.reshape(-1)[targets == place]) for place in places]


def _sample(s: Sampler, kind: str, x: Value) -> Sequence[Value]:
    element, window = x.type.element, draw_windows(s, x, may_dilate=False)
    if math.prod(axis.size for axis in window) > 32:
        raise Rejected
    source = some(s, TensorType(window_counts(window, x.type.shape), element))
    chooser, pair, monoid = Builder(), scalars([element] * 2), any_monoid(s, element)
    stays = precedes(chooser, [s.rng.choice(("GE", "GE", "LE", "GT", "LT"))], pair[:1], pair[1:])
    regions = chooser.block(pair, [stays]), combiner(s, [monoid], [element])
    rest = source, s.constant(identity(monoid, element))

    def over(operand: Value) -> Sequence[Value]:
        return s.emit_all(kind, [operand, *rest], window_attributes(window, dilated=False), regions)

    return s.attempt(lambda: over(x)) or over(s.leaf(data.distinct(s.rng, x.type.shape, element)))


OPS = [
    OpDef(
        "select_and_scatter",
        ANY,
        _select_and_scatter,
        role=Role.COMBINING,
        types=_types,
        sample=_sample,
        terms=window_size,
        terms_at=_terms_at,
        least_rank=1,
        is_discontinuous=True,
    )
]
