"""How each op of a partitioned program becomes ops on stacks."""

from collections.abc import Sequence
from dataclasses import replace

from xladiff.base import Unsupported
from xladiff.ir import MANUAL, Block, Op, Value, attributes, call_target, captured, copied, uses
from xladiff.ops import canonical_op, definition, is_annotation, is_boundary_call, without_shardings
from xladiff.sharding.unsharding import control, manual
from xladiff.sharding.unsharding.batching import batched
from xladiff.sharding.unsharding.collectives import collective
from xladiff.sharding.unsharding.stacks import Stack, aligned, common_rows, stacked_value
from xladiff.sharding.unsharding.translation import Translation


class OpTranslation(Translation):
    def _op(self, op: Op, operands: Sequence[Stack]) -> Sequence[Stack]:
        if is_annotation(op):
            return operands[: len(op.results)]
        if op.name == MANUAL:
            return manual.manual_computation(self, op, operands)
        if op.name.startswith("sdy.") and op.regions:
            return self.run(op.regions[0], operands)
        if is_boundary_call(op):
            return manual.boundary_call(self, op, operands)
        if "has_dynamic_root" in op.attributes:
            raise Unsupported(f"{op.name} with has_dynamic_root cannot be unsharded")
        if definition(op).is_collective:
            return collective(self.build, self.graph, op, operands, self.combine)
        if any("replica_groups" in name + text for name, text in op.attributes.items()):
            raise Unsupported(f"{call_target(op) or op.name} is a collective that the spec does not define")
        if not self.communicates(op) and all(stack.rows is None for stack in self._look_up(uses(op))):
            self.build.ops.append(self._plain(op, [stack.value for stack in operands]))
            return list(map(Stack, op.results))
        return self._on_stacks(op, operands)

    def _on_stacks(self, op: Op, operands: Sequence[Stack]) -> Sequence[Stack]:
        if definition(op).is_loop:
            return control.loop(self, op, operands)
        if definition(op).is_branch:
            return control.branch(self, op, operands[0])
        if op.kind == "optimization_barrier":
            results = [Stack(Value(stack.value.type), stack.rows) for stack in operands]
            self.build.copy_of(op, [stack.value for stack in operands], [stack.value for stack in results])
            return results
        if name := attributes.callee(op):
            return self._call(op, copied(self.graph.functions[name]), operands)
        if self.communicates(op):
            raise Unsupported(f"a region of {op.name} has a collective in it")
        rows = common_rows(stack.rows for stack in operands)
        if rows is not None and all(stack.rows is None for stack in self._look_up(captured(op))):
            values = batched(self.build, self._plain(op, op.operands), operands, rows)
            if values is not None:
                return [Stack(value, rows) for value in values]
        return self.each_row(op)

    def _call(self, op: Op, body: Block, operands: Sequence[Stack]) -> Sequence[Stack]:
        """Inline a call. A composite that stands for a CHLO op stays a composite, to keep that meaning."""
        rows = common_rows(stack.rows for stack in operands)
        if canonical_op(op) is op or self.communicates(op):
            return self.run(body, operands)
        build, inner = self.build, [Stack(stacked_value(value, rows), rows) for value in body.arguments]
        name = f"{attributes.callee(op)}.stacked.{len(self.functions)}"
        self.functions[name] = body  # reserves the name while the body is translated
        outer, self.broken = self.broken, []
        self.functions[name] = build.region(
            [stack.value for stack in inner],
            lambda: [aligned(build, stack, rows) for stack in self.run(body, inner)],
        )
        self.broken = outer
        given = {"decomposition": attributes.symbol(name)}
        values = [aligned(build, stack, rows) for stack in operands]
        results = build.copy_of(op, values, [stacked_value(result, rows) for result in op.results], given)
        return [Stack(result, rows) for result in results]

    def _plain(self, op: Op, operands: Sequence[Value]) -> Op:
        """The op without its annotations. It is the same object if it had none."""
        for name in attributes.functions_named(op):
            if name not in self.functions:
                self.functions[name] = self._plain_block(self.graph.functions[name])
        name = op.name if op.literal is None else "stablehlo.constant"
        given, regions = without_shardings(op.attributes), tuple(map(self._plain_block, op.regions))
        if (name, tuple(operands), given, regions) == (op.name, op.operands, op.attributes, op.regions):
            return op
        return replace(op, name=name, operands=tuple(operands), attributes=given, regions=regions)

    def _plain_block(self, block: Block) -> Block:
        arguments = list(map(Stack, block.arguments))
        new = self.build.region(
            block.arguments, lambda: [stack.value for stack in self.run(block, arguments)]
        )
        return block if (new.ops, new.returns) == (block.ops, block.returns) else new
