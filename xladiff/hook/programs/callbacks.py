"""Python callbacks live only in the command's process, so a case has to do without them.

One that returns nothing is dropped. One that was not reached, as the one that raises in Equinox's `error_if`,
gives zeros. One that ran becomes a pair of arrays, with a row for each time that it did: the results that it
gave are an input of the case, and the arguments that it got are an output, so that they are checked too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from .mlir_ops import Obstacle, copy_of, line_of, ops_of, target_of
from .signature import TOKEN

_MOST_BYTES = 1 << 28
_BYTES_OF_AN_ANSWER = 1000  # beside its arrays

Answer = tuple[list[Any], list[Any]]  # a callback's arguments and results, without tokens
Answers = dict[int, list[Answer]]  # by the callback's index in its module


class CallbackWatcher:
    """Of the callbacks of one lowering."""

    def __init__(self, module: Any, callbacks: Sequence[Callable[..., Any]]) -> None:
        sites = {_index(op): op for op in ops_of(module) if is_callback(op)}
        self.callbacks = [
            self._watched(callback, index, _has_token(sites[index])) if index in sites else callback
            for index, callback in enumerate(callbacks)
        ]
        self.gives_values = bool(sites)
        self.has_answered = False
        self._answers: Answers | None = None
        self._bytes = 0

    def start(self) -> None:
        self._answers, self._bytes = {}, 0

    def stop(self) -> Answers | None:
        """None if they were too many."""
        answers, self._answers = self._answers, None
        return answers

    def _watched(self, callback: Callable[..., Any], index: int, tokens: int) -> Callable[..., Any]:
        def watched(*arguments: Any) -> Any:
            self.has_answered = True
            if (answers := self._answers) is None:
                return callback(*arguments)
            given = [np.array(each) for each in arguments[tokens:]]
            results = callback(*arguments)
            answer = given, [np.array(each) for each in results[tokens:]]
            answers.setdefault(index, []).append(answer)
            self._bytes += _BYTES_OF_AN_ANSWER + sum(each.nbytes for part in answer for each in part)
            if self._bytes > _MOST_BYTES:
                self._answers = None
            return results

        return watched


def is_callback(op: Any) -> bool:
    target = target_of(op)
    return "python" in target and target.endswith("callback")


def without_prints(lowered: Any) -> Any:
    """A copy with no callback that gives nothing back, as that of `jax.debug.print`."""
    module = copy_of(lowered)
    for op in list(filter(is_callback, ops_of(module))):
        if not any(list(result.uses) for result in _tensors(op.results)):
            _replace(op, [])
    return module


def with_answers(lowered: Any, answers: Answers | None) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """A copy with no callback at all, and the inputs and outputs that it gained, by name."""
    module = copy_of(lowered)
    inputs: dict[str, Any] = {}
    outputs: dict[str, Any] = {}
    with module.context:
        if answers:
            _inline_callers(module, answers)
        sites = list(filter(is_callback, ops_of(module)))
        indices = list(map(_index, sites))
        for op, index in zip(sites, indices, strict=True):
            if answers is None:
                raise Obstacle(f"what its Python callback gave could not be recorded{line_of(op)}")
            if index in answers and (indices.count(index) > 1 or not _can_be_threaded(op)):
                raise Obstacle(
                    f"it takes values from a Python callback in a way that a case cannot follow{line_of(op)}"
                )
        for index in dict.fromkeys(indices):
            assert answers is not None
            # Threading makes new loops, so the ops are looked up afresh.
            for op in [op for op in ops_of(module) if is_callback(op) and _index(op) == index]:
                with op.location:
                    if index not in answers:
                        _give_zeros(op)
                        continue
                    arguments, results = (
                        map(np.stack, zip(*part, strict=True)) for part in zip(*answers[index], strict=True)
                    )
                    inputs |= {f"callback{index}.result{n}": each for n, each in enumerate(results)}
                    outputs |= {f"callback{index}.argument{n}": each for n, each in enumerate(arguments)}
                    _give_rows(module, op, len(answers[index]))
        module.operation.verify()
    return module, inputs, outputs


def _inline_callers(module: Any, answers: Answers) -> None:
    """So that each callback that answered stands in `main`, once for each place that calls it."""
    functions = ir.SymbolTable(module.operation)
    while True:
        sites = [op for op in ops_of(module) if is_callback(op) and _index(op) in answers]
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


def _index(op: Any) -> int:
    return int(op.attributes["mhlo.backend_config"]["index"].value)


def _has_token(op: Any) -> bool:
    return any(str(operand.type) == TOKEN for operand in op.operands)


def _tensors(values: Any) -> list[Any]:
    return [value for value in values if str(value.type) != TOKEN]


def _replace(op: Any, values: Sequence[Any]) -> None:
    if _has_token(op):
        op.results[0].replace_all_uses_with(op.operands[0])
    for result, value in zip(_tensors(op.results), values, strict=False):
        result.replace_all_uses_with(value)
    op.erase()


def _integer(value: int) -> Any:
    return stablehlo.constant(ir.DenseElementsAttr.get(np.array(value, np.int32)))


def _zeros(type: Any) -> Any:
    zero = stablehlo.convert(ir.RankedTensorType.get([], type.element_type), _integer(0))
    return stablehlo.broadcast_in_dim(type, zero, ir.DenseI64ArrayAttr.get([]))


def _give_zeros(op: Any) -> None:
    """Behind a barrier, so that XLA keeps the branch apart, as it does for a callback."""
    with ir.InsertionPoint(op):
        zeros = stablehlo.OptimizationBarrierOp([_zeros(result.type) for result in _tensors(op.results)])
    _replace(op, list(zeros.results))


def _can_be_threaded(op: Any) -> bool:
    while op.parent.name in ("stablehlo.while", "stablehlo.case"):
        if op.parent.name == "stablehlo.while" and op.block == op.parent.regions[0].blocks[0]:
            return False  # a loop's condition can hand nothing on
        op = op.parent
    if op.parent.name != "func.func" or _function_of(op) != "main":
        return False
    return int(op.parent.parent.attributes["mhlo.num_partitions"].value) == 1


def _stacked(type: Any, rows: int) -> Any:
    return ir.RankedTensorType.get([rows, *type.shape], type.element_type)


def _give_rows(module: Any, op: Any, rows: int) -> None:
    main = ir.SymbolTable(module.operation)["main"].operation
    entry = main.regions[0].blocks[0]
    operands, results = _tensors(op.operands), _tensors(op.results)
    tables = [entry.add_argument(_stacked(result.type, rows), op.location) for result in results]
    with ir.InsertionPoint.at_block_begin(entry):
        first = [_integer(0), *(_zeros(_stacked(operand.type, rows)) for operand in operands)]

    def answer(state: list[Any]) -> list[Any]:
        """The state is the number of the row, and the arguments so far."""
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
    _, *logs = _threaded(blocks, first, answer)
    _return_also(entry, logs)
    old = main.attributes["function_type"].value
    type = ir.FunctionType.get(
        [each.type for each in entry.arguments], [*old.results, *(log.type for log in logs)]
    )
    main.attributes["function_type"] = ir.TypeAttr.get(type)
    for key, added in (("arg_attrs", tables), ("res_attrs", logs)):
        if key in main.attributes:
            main.attributes[key] = ir.ArrayAttr.get(
                [*main.attributes[key], *[ir.DictAttr.get()] * len(added)]
            )


def _threaded(blocks: Sequence[Any], state: list[Any], answer: Callable[[list[Any]], list[Any]]) -> list[Any]:
    """Carries a state into nested blocks, from the outermost, and gives what it is after them."""
    if not blocks:
        return answer(state)
    old = blocks[0].owner.operation
    is_loop, types = old.name == "stablehlo.while", [value.type for value in state]
    for region in old.regions:
        block = region.blocks[0]
        inside = [block.add_argument(type, old.location) for type in types] if is_loop else state
        if block == blocks[0]:
            _return_also(block, _threaded(blocks[1:], inside, answer))
        elif not is_loop:
            _return_also(block, state)
    new = ir.Operation.create(
        old.name,
        results=[*(result.type for result in old.results), *types],
        operands=[*old.operands, *state * is_loop],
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
