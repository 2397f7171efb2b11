"""One op with its operands. A cell of the table is several of these in one program."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from xladiff.base import Array, TensorType
from xladiff.ir import Block, Graph, Op, Shape, Value, constant
from xladiff.model import Testcase


@dataclass(frozen=True, eq=False)
class Probe:
    label: str
    op: Op
    operands: tuple[Array, ...]
    constants: frozenset[int] = frozenset()  # the operands that are constants; the others are arguments
    functions: Mapping[str, Block] = field(default_factory=dict)

    def with_constants(self) -> "Probe":
        """The same probe with constant operands, which tests the compiler's constant folding."""
        label, every = f"{self.label}, as constants", frozenset(range(len(self.operands)))
        return replace(self.with_operands(self.operands), label=label, constants=every)

    def with_operands(self, operands: Sequence[Array], shape: Shape | None = None) -> "Probe":
        """A copy of the op on other operands. `shape` is that of its results, if they change it."""
        types = [x.type if shape is None else replace(x.type, shape=shape) for x in self.op.results]
        op = replace(self.op, operands=values_for(operands), results=tuple(map(Value, types)))
        return replace(self, op=op, operands=tuple(operands))


def values_for(arrays: Iterable[Array]) -> tuple[Value, ...]:
    return tuple(Value(TensorType.of(array)) for array in arrays)


def testcase_of(probes: Sequence[Probe]) -> Testcase:
    """One program that returns the results of all the probes, in order."""
    arguments: dict[Value, Array] = {}
    ops: list[Op] = []
    for probe in probes:
        for index, (value, array) in enumerate(zip(probe.op.operands, probe.operands, strict=True)):
            if index in probe.constants:
                ops.append(replace(constant(array), results=(value,)))
            else:
                arguments[value] = array
        ops.append(probe.op)
    main = Block(tuple(arguments), tuple(ops), tuple(value for probe in probes for value in probe.op.results))
    functions = {name: block for probe in probes for name, block in probe.functions.items()}
    return Testcase(Graph(main, functions), tuple(arguments.values()))
