"""A test of `interpreter.run_parallel`, turned into a module for that many replicas."""

import re
from typing import Any

import numpy as np

from xladiff.base import Array, Unsupported
from xladiff.ir import REPLICAS
from xladiff.mlir import bindings, devices, entry
from xladiff.mlir.self_checks.own_checks import lift_own_checks
from xladiff.model import OwnChecks

_RUN_PARALLEL = "interpreter.run_parallel"


def lift_parallel_test(module: Any, label: str) -> OwnChecks | None:
    """Make the replicas' function `main`. Each of its inputs and goldens gets an axis for the replicas."""
    runs = [
        op for op in bindings.children(bindings.main_of(module)) if bindings.call_target(op) == _RUN_PARALLEL
    ]
    if len(runs) != 1 or "infeed" in runs[0].attributes or "programs" not in runs[0].attributes:
        return None
    (run,) = runs
    grid = [re.findall(r"@([\w$.-]+)", row) for row in str(run.attributes["programs"]).split("],")]
    if len(grid[0]) != 1 or any(row != grid[0] for row in grid):
        raise Unsupported(
            f"{label} gives {_RUN_PARALLEL} several partitions or functions, and xladiff runs replicas of one"
        )
    if (checks := lift_own_checks(module, label)) is None:
        return None
    main, replicas = bindings.main_of(module), len(grid)
    given = dict(zip(bindings.arguments(main), checks.inputs, strict=True))
    checked = bindings.returned(main)
    checks_each_once = len(checked) == len(run.results) and set(checked) == set(run.results)
    if not checks_each_once or not given.keys() >= set(run.operands):
        raise Unsupported(
            f"{label} does more than give constants to {_RUN_PARALLEL} and check each result once"
        )
    inputs = [given[operand] for operand in run.operands]
    order = list(map(checked.index, run.results))
    expected, tolerances = [checks.expected[at] for at in order], [checks.tolerances[at] for at in order]
    types = [[value.type for value in values] for values in (run.operands, run.results)]
    entry.choose_function(module, grid[0][0], label)
    taken, returned = bindings.signature(bindings.main_of(module))
    if (
        types != [taken * replicas, returned * replicas]
        or tolerances != tolerances[: len(returned)] * replicas
    ):
        raise Unsupported(f"{label} does not give each replica values of the same types, and the same checks")
    devices.set_count(module, REPLICAS, replicas)
    return OwnChecks(
        _stacked(inputs, replicas), _stacked(expected, replicas), tuple(tolerances[: len(returned)])
    )


def _stacked(arrays: list[Any], replicas: int) -> tuple[Array, ...]:
    """`arrays` has all values of the first replica, then those of the second, and so on."""
    count = len(arrays) // replicas
    return tuple(np.stack(arrays[at::count]) if replicas > 1 else arrays[at] for at in range(count))
