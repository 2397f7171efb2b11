"""Which ops and attributes have to do with partitioning."""

import re
from collections.abc import Callable
from functools import cache

from xladiff.ir import MANUAL, Attributes, Graph, Op, attributes, call_target
from xladiff.ops.registry import definition

FULL_TO_SHARD, SHARD_TO_FULL = "SPMDFullToShardShape", "SPMDShardToFullShape"
_ANNOTATION_CALLS = re.compile(r"Sharding|xla\.sdy\.(FuncResultSharding|ShardingGroup|PropagationBarrier)")
_KEYS = re.compile(r"sdy\.|mhlo\.(sharding|num_|spmd_|is_same_data_across_replicas|use_auto_spmd)")


def is_boundary_call(op: Op) -> bool:
    """Whether the op is one of GSPMD's custom calls that take a value into or out of a manual region."""
    return call_target(op) in (FULL_TO_SHARD, SHARD_TO_FULL)


def is_annotation(op: Op) -> bool:
    """Whether the op only says how values are sharded, so that its results, if any, are its operands."""
    if op.name.startswith("sdy."):
        return not op.regions and op.literal is None
    return bool(_ANNOTATION_CALLS.fullmatch(call_target(op)))


def computing_ops(graph: Graph) -> list[Op]:
    """The top-level ops of main, without constants and annotations."""
    return [op for op in graph.main.ops if op.literal is None and not is_annotation(op)]


def is_per_device(op: Op) -> bool:
    """Whether the op's results depend on the devices that run it, not counting its regions and callees."""
    return op.name == MANUAL or definition(op).is_collective or is_boundary_call(op)


def communication_in(graph: Graph) -> Callable[[Op], bool]:
    """Make a predicate that applies `is_per_device` to an op and to all ops in its regions and callees."""

    @cache
    def of_function(name: str) -> bool:
        return any(map(communicates, graph.functions[name].ops))

    def communicates(op: Op) -> bool:
        if (name := attributes.callee(op)) is not None:
            return name in graph.functions and of_function(name)
        return is_per_device(op) or any(communicates(inner) for region in op.regions for inner in region.ops)

    return communicates


def without_shardings(given: Attributes) -> Attributes:
    """The attributes without those about partitioning. If there are none, it is the same object."""
    kept = {
        name: text
        for name, text in given.items()
        if not _KEYS.match(name) and not (name == "mhlo.frontend_attributes" and "xla.sdy." in text)
    }
    return given if len(kept) == len(given) else kept
