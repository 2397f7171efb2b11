"""A function under construction. Each value carries its data, so the golden grows along with the text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import scalars, seeded
from .elements import Array, Shape, element_of, is_complex, is_integer, narrow, parse, whole_range, widen
from .syntax import commas, dense


@dataclass(frozen=True)
class Case:
    name: str
    description: str
    module: str
    inputs: tuple[Array, ...]
    outputs: tuple[Array, ...]
    tags: tuple[str, ...] = ()
    source: str = ""
    allow: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Value:
    graph: Graph
    name: str
    data: Array

    @property
    def shape(self) -> Shape:
        return self.data.shape

    @property
    def element(self) -> str:
        return element_of(self.data)

    @property
    def wide(self) -> Array:
        return widen(self.data)

    @property
    def type(self) -> str:
        return self.graph.type_of(self.data)

    def splat(self, number: float) -> Value:
        return self.graph.constant(np.full(self.shape, number, dtype=object), self.element)

    def apply(self, op: str, *others: Value | float) -> Value:
        """An elementwise op whose operands and result all have this type."""
        operands = [self, *(other if isinstance(other, Value) else self.splat(other) for other in others)]
        result = self.graph.store(scalars.evaluate(op, *(x.data for x in operands)), self.element)
        return self.graph.define(f"stablehlo.{op} {names(operands)} : {self.type}", result)[0]

    def __add__(self, other: Value | float) -> Value:
        return self.apply("add", other)

    def __sub__(self, other: Value | float) -> Value:
        return self.apply("subtract", other)

    def __mul__(self, other: Value | float) -> Value:
        return self.apply("multiply", other)

    def __and__(self, other: Value | int) -> Value:
        return self.apply("and", other)

    def __or__(self, other: Value | int) -> Value:
        return self.apply("or", other)

    def __xor__(self, other: Value | int) -> Value:
        return self.apply("xor", other)

    def __lshift__(self, other: Value | int) -> Value:
        return self.apply("shift_left", other)

    def __rshift__(self, other: Value | int) -> Value:
        return self.apply(
            "shift_right_logical" if self.element[0] == "u" else "shift_right_arithmetic", other
        )


Body = Callable[..., Sequence[Value]]


def names(values: Sequence[Value]) -> str:
    return commas(value.name for value in values)


def types(values: Sequence[Value]) -> str:
    return commas(value.type for value in values)


def parameters(values: Sequence[Value]) -> str:
    return commas(f"{value.name}: {value.type}" for value in values)


class Graph:
    """A case's function. A result that overflows or rounds is an error unless `lossy`.

    Dimensions whose size is in `dynamic` are written as `?`.
    """

    def __init__(self, *name: object, lossy: bool = False, dynamic: Sequence[int] = ()) -> None:
        self.name = re.sub(r"[^a-z0-9]+", "-", "-".join(map(str, name)).lower()).strip("-")
        self.helpers: list[str] = []
        self._lossy = lossy
        self._dynamic = dynamic
        self._arguments: list[Value] = []
        self._lines: list[str] = []
        self._values = 0
        self._draws = 0

    def type_of(self, data: Array) -> str:
        sizes = ["?" if size in self._dynamic else str(size) for size in data.shape]
        return f"tensor<{'x'.join([*sizes, element_of(data)])}>"

    def store(self, values: Any, element: str) -> Array:
        """The values as an array of that element type."""
        return narrow(values, element, self._lossy)

    def numbers(self, shape: Shape, low: int, high: int, nonzero: bool = False) -> Array:
        """Seeded whole numbers from `low` to `high`, which differ from one call to the next."""
        self._draws += 1
        draw = seeded.nonzero_integers if nonzero else seeded.integers
        return draw(f"{self.name}/{self._draws}", shape, low, high)

    def given(self, values: Any, element: str) -> Value:
        """Add an argument that holds these values."""
        self._arguments.append(Value(self, f"%arg{len(self._arguments)}", self.store(values, element)))
        return self._arguments[-1]

    def drawn(self, spec: str, limit: int | None = None, step: float = 1) -> Value:
        """Add an argument of seeded multiples of `step`, at most `limit` steps from zero.

        Floats are never zero, because the sign of a sum of zeros depends on the order of evaluation.
        """
        shape, element = parse(spec)
        low, high = whole_range(element)
        if limit is not None:
            low, high = max(low, -limit), min(high, limit)
        values = self.numbers(shape, low, high, nonzero=not is_integer(element))
        if is_complex(element):
            values = values + 1j * self.numbers(shape, low, high, nonzero=True)
        return self.given(values * step, element)

    def constant(self, values: Any, element: str) -> Value:
        data = self.store(values, element)
        return self.define(f"stablehlo.constant {dense(data)} : {self.type_of(data)}", data)[0]

    def statement(self, text: str, results: int = 1) -> str:
        """Append an op and return the name of its result."""
        name = self._fresh_name()
        self._lines.append(f"{name}:{results} = {text}" if results > 1 else f"{name} = {text}")
        return name

    def define(self, text: str, *results: Array) -> list[Value]:
        """Append an op whose results hold these arrays, and return the results."""
        name = self.statement(text, len(results))
        suffixes = [f"#{index}" for index in range(len(results))] if len(results) > 1 else [""]
        return [Value(self, name + s, np.asarray(data)) for s, data in zip(suffixes, results, strict=True)]

    def pretty(self, text: str, operands: Sequence[Value], result: Array) -> Value:
        """Append an op in its custom syntax, to which this adds the function type."""
        return self.define(f"stablehlo.{text} : {self.signature(operands, [result])}", result)[0]

    def generic(
        self,
        op: str,
        operands: Sequence[Value],
        results: Sequence[Array],
        regions: Sequence[str] = (),
        **attributes: object,
    ) -> list[Value]:
        """Append an op in MLIR's generic form."""
        parts = [f'"stablehlo.{op}"({names(operands)})']
        if regions:
            parts.append(f"({commas(regions)})")
        if attributes:
            parts.append("{" + commas(f"{key} = {value}" for key, value in attributes.items()) + "}")
        return self.define(f"{' '.join(parts)} : {self.signature(operands, results)}", *results)

    def signature(self, operands: Sequence[Value], results: Sequence[Array]) -> str:
        returned = commas(map(self.type_of, results))
        return f"({types(operands)}) -> " + (returned if len(results) == 1 else f"({returned})")

    def region(self, body: Body, *samples: Array) -> str:
        """The text of a region, traced from `body` on arguments with the types of `samples`."""
        arguments, lines, results = self._trace(body, samples)
        label = f"^bb0({parameters(arguments)}):\n" if arguments else ""
        return "{\n" + label + _block(lines, "stablehlo.return", results) + "}"

    def function(self, name: str, body: Body, *samples: Array) -> None:
        """Add a private function, traced from `body` as in `region`."""
        self.helpers.append(_function(f"private @{name}", *self._trace(body, samples)))

    def evaluate(self, body: Body, *data: Array) -> list[Array]:
        """What `body` returns for this data, leaving no text behind."""
        before = self._values
        _, _, results = self._trace(body, data)
        self._values = before
        return [result.data for result in results]

    def finish(self, description: str, *outputs: Value, tags: Sequence[str] = (), source: str = "") -> Case:
        """The case whose `main` has all the ops so far, and returns these outputs."""
        module = "\n".join([_function("@main", self._arguments, self._lines, outputs), *self.helpers])
        inputs = tuple(argument.data for argument in self._arguments)
        return Case(
            self.name, description, module, inputs, tuple(x.data for x in outputs), tuple(tags), source
        )

    def _fresh_name(self) -> str:
        self._values += 1
        return f"%{self._values - 1}"

    def _trace(self, body: Body, data: Sequence[Array]) -> tuple[list[Value], list[str], Sequence[Value]]:
        outer, self._lines = self._lines, []
        arguments = [Value(self, self._fresh_name(), np.asarray(item)) for item in data]
        results = body(*arguments)
        inner, self._lines = self._lines, outer
        return arguments, inner, results


def _block(lines: Sequence[str], terminator: str, results: Sequence[Value]) -> str:
    return textwrap.indent("\n".join([*lines, f"{terminator} {names(results)} : {types(results)}\n"]), "  ")


def _function(symbol: str, arguments: Sequence[Value], lines: Sequence[str], results: Sequence[Value]) -> str:
    returned = types(results) if len(results) == 1 else f"({types(results)})"
    body = _block(lines, "return", results)
    return f"func.func {symbol}({parameters(arguments)}) -> {returned} {{\n{body}}}\n"
