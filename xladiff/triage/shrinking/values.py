"""Plainer numbers in inputs and constants."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.editing import rewritten_graph
from xladiff.ir.graph import Op
from xladiff.model.testcase import Testcase
from xladiff.triage.shrinking.search import Search

_MOST_PIECES = 4


def simplify_inputs(search: Search) -> None:
    def candidates(search: Search, at: int) -> Iterator[Testcase]:
        inputs = search.testcase.inputs
        return (
            replace(search.testcase, inputs=(*inputs[:at], new, *inputs[at + 1 :]))
            for new in _plainer(inputs[at])
        )

    for at in range(len(search.testcase.inputs)):
        while search.attempt(candidates(search, at)):
            pass


def simplify_constants(search: Search) -> None:
    """Each try is a compile, so a constant changes only as a whole."""

    def with_literal(old: Op, literal: Array) -> Testcase:
        new = replace(old, literal=literal)
        graph = rewritten_graph(search.testcase.graph, lambda op: ([new], new.results) if op is old else None)
        return Testcase(graph, search.testcase.inputs)

    def candidates(search: Search) -> Iterator[Testcase]:
        for op in search.testcase.graph.walk():
            if op.literal is not None:
                yield from (with_literal(op, literal) for literal in _plain(op.literal))

    search.exhaust(candidates)


def _plain(array: Array) -> Iterator[Array]:
    yield np.zeros(array.shape, array.dtype)
    yield np.ones(array.shape, array.dtype)
    yield counting(TensorType.of(array))


def _plainer(array: Array) -> Iterator[Array]:
    yield from _plain(array)
    for piece in np.array_split(np.arange(array.size), _MOST_PIECES) if array.size > 1 else ():
        partly = np.array(array, order="C")
        partly.reshape(-1)[piece] = np.zeros((), array.dtype)
        yield partly


def counting(type: TensorType) -> Array:
    """1 to 7, over and over."""
    return np.resize(np.arange(1, 8), type.shape).astype(type.element.dtype)
