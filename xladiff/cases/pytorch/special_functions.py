"""Functions such as erf, carried through torch-mlir as the CHLO ops of their names.

torch-mlir lacks some, and expands the others into polynomials, whose errors would then count as the truth.
So each travels as an atan2, which torch-mlir leaves alone, and gets its name back afterwards.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from xladiff.mlir import bindings, ir

aten = torch.ops.aten

_FUNCTIONS = "acos acosh asin asinh atan atanh cosh digamma erf erfc erfinv lgamma sinh tan"
_CHLO = {
    getattr(aten, name).default: "chlo." + name.replace("erfinv", "erf_inv") for name in _FUNCTIONS.split()
}
_KEY = "xladiff_chlo"


def hide_special_functions(graph: fx.Graph) -> None:
    """Replace each special function in the graph by an atan2 of its operand and a marker."""
    for node in [each for each in graph.nodes if each.target in _CHLO]:
        value = node.args[0].meta["val"]
        if value.dtype in (torch.float32, torch.float64):
            # Each function has its own marker, so that CSE cannot merge two functions of one operand.
            number = 1000.5 + list(_CHLO).index(node.target)
            with graph.inserting_before(node):
                marker = graph.call_function(
                    aten.full.default, (list(value.shape), number), {"dtype": value.dtype}
                )
            marker.meta.update(node.meta)
            node.meta[_KEY] = _CHLO[node.target]
            node.target, node.args = aten.atan2.default, (node.args[0], marker)


def restore_special_functions(module: Any, nodes_of: Callable[[Any], Sequence[fx.Node]]) -> None:
    """Replace each such atan2 by its CHLO op. `nodes_of` gives the node that an op came from."""
    for op in [each for each in bindings.walk(module) if each.name == "stablehlo.atan2"]:
        for name in [node.meta[_KEY] for node in nodes_of(op) if _KEY in node.meta]:
            place = {"loc": op.location, "ip": ir.InsertionPoint(op)}
            named = ir.Operation.create(name, [op.results[0].type], [op.operands[0]], **place)
            op.results[0].replace_all_uses_with(named.results[0])
            op.erase()
    bindings.run_passes(module, "func.func(cse)")  # drops the unused markers
