"""One op with its operands. A cell of the table is several of these in one program."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from xladiff.base.values.types import Array, TensorType
from xladiff.ir.graph import Block, Graph, Op, Value, constant
from xladiff.model.testcase import Testcase


@dataclass(frozen=True, eq=False)
class Probe:
    label: str
    op: Op
    operands: tuple[Array, ...]
    constants: frozenset[int] = frozenset()  # the operands that stand in the module; the others are arguments
    functions: Mapping[str, Block] = field(default_factory=dict)
    known: tuple[Array, ...] | None = None  # its results, where they follow from how it is built
    is_open: bool = False  # whether the spec leaves all its results open, though the reference has some

    def with_constants(self) -> "Probe":
        label, every = f"{self.label}, as constants", frozenset(range(len(self.operands)))
        return replace(self.retyped(self.operands), label=label, constants=every)

    def retyped(self, operands: Sequence[Array], shape: tuple[int, ...] | None = None) -> "Probe":
        """The same op on other operands, which give its results this shape."""
        types = [
            value.type if shape is None else replace(value.type, shape=shape) for value in self.op.results
        ]
        op = replace(self.op, operands=values_for(operands), results=tuple(map(Value, types)))
        return replace(self, op=op, operands=tuple(operands))


def values_for(arrays: Iterable[Array]) -> tuple[Value, ...]:
    return tuple(Value(TensorType.of(array)) for array in arrays)


def testcase_of(probes: Sequence[Probe]) -> Testcase:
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
