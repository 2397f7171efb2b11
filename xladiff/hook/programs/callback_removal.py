"""Taking the Python callbacks out of a module. They live only in the command's process, so a case has none.

A callback that returns nothing is dropped. One that was never reached, such as the one that raises in
Equinox's `error_if`, gives zeros. One that ran is replaced by tables with a row for each invocation: its
results become inputs of the case, and its arguments become outputs, so that they are checked too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from .callbacks import Invocations, callback_index, callback_ops, has_token
from .mlir_ops import CannotKeep, copy_of, line_of, ops_of
from .signature import TOKEN

NamedArrays = dict[str, Any]


def without_prints(lowered: Any) -> Any:
    """Returns a copy without the callbacks whose results are unused, such as that of `jax.debug.print`."""
    module = copy_of(lowered)
    for op in callback_ops(module):
        if not any(list(result.uses) for result in _tensors(op.results)):
            _replace(op, [])
    return module


def without_callbacks(lowered: Any, invocations: Invocations | None) -> tuple[Any, NamedArrays, NamedArrays]:
    """Returns a copy with no callback at all, and the inputs and the outputs that it has gained."""
    if invocations is None:
        line = line_of(callback_ops(lowered)[0])
        raise CannotKeep(f"what its Python callback gave could not be recorded{line}")
    module = copy_of(lowered)
    inputs: NamedArrays = {}
    outputs: NamedArrays = {}
    with module.context:
        _inline_callers(module, invocations)
        indices = list(map(callback_index, callback_ops(module)))
        for op, index in zip(callback_ops(module), indices, strict=True):
            if index in invocations and (indices.count(index) > 1 or not _can_be_threaded(op)):
                raise CannotKeep(
                    f"it takes values from a Python callback in a way that a case cannot follow{line_of(op)}"
                )
        for index in dict.fromkeys(indices):
            # Threading a state through a loop makes a new loop, so the ops are looked up afresh.
            for op in [op for op in callback_ops(module) if callback_index(op) == index]:
                with op.location:
                    if index in invocations:
                        inputs |= _tables(
                            f"callback{index}.result", [run.results for run in invocations[index]]
                        )
                        outputs |= _tables(
                            f"callback{index}.argument", [run.arguments for run in invocations[index]]
                        )
                        _replace_with_tables(module, op, len(invocations[index]))
                    else:
                        _replace_with_zeros(op)
        module.operation.verify()
    return module, inputs, outputs


def _tables(prefix: str, rows: Sequence[Sequence[Any]]) -> NamedArrays:
    return {f"{prefix}{number}": np.stack(column) for number, column in enumerate(zip(*rows, strict=True))}


def _inline_callers(module: Any, invocations: Invocations) -> None:
    """Inlines functions until every callback that ran stands in `main`, once for each call site."""
    functions = ir.SymbolTable(module.operation)
    while True:
        sites = [op for op in callback_ops(module) if callback_index(op) in invocations]
        name = next((name for name in map(_function_of, sites) if name != "main"), None)
        calls = [
            op for op in ops_of(module) if op.name == "func.call" and op.attributes["callee"].value == name
        ]
        if not calls:
            return
        for call in calls:
            copy = functions[name].operation.clone(ip=False)
            block = copy.regions[0].blocks[0]
            for argument, operand in zip(block.arguments, call.operands, strict=True):
                argument.replace_all_uses_with(operand)
            *body, last = block.operations
            for op in body:
                op.move_before(call)
            for result, value in zip(call.results, last.operands, strict=True):
                result.replace_all_uses_with(value)
            call.erase()
            copy.erase()
        functions.erase(functions[name])


def _function_of(op: Any) -> str:
    while op.name != "func.func":
        op = op.parent
    return str(op.attributes["sym_name"].value)


def _tensors(values: Any) -> list[Any]:
    return [value for value in values if str(value.type) != TOKEN]


def _replace(op: Any, values: Sequence[Any]) -> None:
    if has_token(op):
        op.results[0].replace_all_uses_with(op.operands[0])
    for result, value in zip(_tensors(op.results), values, strict=False):
        result.replace_all_uses_with(value)
    op.erase()


def _integer(value: int) -> Any:
    return stablehlo.constant(ir.DenseElementsAttr.get(np.array(value, np.int32)))


def _zeros(type: Any) -> Any:
    zero = stablehlo.convert(ir.RankedTensorType.get([], type.element_type), _integer(0))
    return stablehlo.broadcast_in_dim(type, zero, ir.DenseI64ArrayAttr.get([]))


def _replace_with_zeros(op: Any) -> None:
    """The zeros stand behind a barrier, so that XLA keeps their branch apart as it does for a callback."""
    with ir.InsertionPoint(op):
        zeros = stablehlo.OptimizationBarrierOp([_zeros(result.type) for result in _tensors(op.results)])
    _replace(op, list(zeros.results))


def _can_be_threaded(op: Any) -> bool:
    """Whether a row counter can be carried from `main` to the op and back, on one device."""
    while op.parent.name in ("stablehlo.while", "stablehlo.case"):
        if op.parent.name == "stablehlo.while" and op.block == op.parent.regions[0].blocks[0]:
            return False  # the condition of a loop cannot update the loop's state
        op = op.parent
    if op.parent.name != "func.func" or _function_of(op) != "main":
        return False
    return int(op.parent.parent.attributes["mhlo.num_partitions"].value) == 1


def _stacked(type: Any, rows: int) -> Any:
    return ir.RankedTensorType.get([rows, *type.shape], type.element_type)


def _replace_with_tables(module: Any, op: Any, rows: int) -> None:
    """Makes the op read its results from new inputs of `main`, and log its arguments to new outputs."""
    main = ir.SymbolTable(module.operation)["main"].operation
    entry = main.regions[0].blocks[0]
    operands, results = _tensors(op.operands), _tensors(op.results)
    tables = [entry.add_argument(_stacked(result.type, rows), op.location) for result in results]
    with ir.InsertionPoint.at_block_begin(entry):
        first = [_integer(0), *(_zeros(_stacked(operand.type, rows)) for operand in operands)]

    def look_up(state: list[Any]) -> list[Any]:
        """The state is the number of the row, and the tables of the arguments logged so far."""
        row, *logs = state
        with ir.InsertionPoint(op):
            zero = _integer(0)
            values = []
            for table, result in zip(tables, results, strict=True):
                starts, sizes = [row, *[zero] * result.type.rank], [1, *result.type.shape]
                values.append(stablehlo.reshape(result.type, stablehlo.dynamic_slice(table, starts, sizes)))
            state = [stablehlo.add(row, _integer(1))]
            for log, operand in zip(logs, _tensors(op.operands), strict=True):
                update = stablehlo.reshape(_stacked(operand.type, 1), operand)
                state.append(stablehlo.dynamic_update_slice(log, update, [row, *[zero] * operand.type.rank]))
        _replace(op, values)
        return state

    blocks: list[Any] = []
    inner = op
    while inner.parent.name != "func.func":
        blocks.insert(0, inner.block)
        inner = inner.parent
    _, *logs = _thread_state(blocks, first, look_up)
    _return_also(entry, logs)
    old = main.attributes["function_type"].value
    type = ir.FunctionType.get(
        [argument.type for argument in entry.arguments], [*old.results, *(log.type for log in logs)]
    )
    main.attributes["function_type"] = ir.TypeAttr.get(type)
    for key, added in (("arg_attrs", tables), ("res_attrs", logs)):
        if key in main.attributes:
            main.attributes[key] = ir.ArrayAttr.get(
                [*main.attributes[key], *[ir.DictAttr.get()] * len(added)]
            )


def _thread_state(
    blocks: Sequence[Any], state: list[Any], look_up: Callable[[list[Any]], list[Any]]
) -> list[Any]:
    """Carries `state` through nested loops and branches, outermost first, to `look_up` in the innermost.

    Returns the values that the state has after the outermost op.
    """
    if not blocks:
        return look_up(state)
    old = blocks[0].owner.operation
    is_loop, types = old.name == "stablehlo.while", [value.type for value in state]
    for region in old.regions:
        block = region.blocks[0]
        inside = [block.add_argument(type, old.location) for type in types] if is_loop else state
        if block == blocks[0]:
            _return_also(block, _thread_state(blocks[1:], inside, look_up))
        elif not is_loop:
            _return_also(block, state)
    new = ir.Operation.create(
        old.name,
        results=[*(result.type for result in old.results), *types],
        operands=[*old.operands, *state] if is_loop else list(old.operands),
        regions=len(old.regions),
        loc=old.location,
        ip=ir.InsertionPoint(old),
    )
    for region, moved in zip(old.regions, new.regions, strict=True):
        region.blocks[0].append_to(moved)
    for result, value in zip(old.results, new.results, strict=False):
        result.replace_all_uses_with(value)
    old.erase()
    return list(new.results)[-len(state) :]


def _return_also(block: Any, values: Sequence[Any]) -> None:
    old = block.operations[len(block.operations) - 1].operation
    ir.Operation.create(
        old.name, operands=[*old.operands, *values], loc=old.location, ip=ir.InsertionPoint(old)
    )
    old.erase()
