"""Choosing the op of a model that the backend `planted` of tests/plugins is to get wrong."""

import importlib
import os
import random
import sys
from pathlib import Path
from types import ModuleType

from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir

from benchmarks.measuring import ROOT
from xladiff.mlir.bindings import walk

_FEEDERS = ("stablehlo.dot_general", "stablehlo.multiply")


def plugin() -> ModuleType:
    """Installs it, in this process and in those that it starts."""
    folder = str(ROOT / "tests" / "plugins")
    if folder not in sys.path:
        sys.path.insert(0, folder)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
    return importlib.import_module("planted")


def mark(source: Path, target: Path, fault: str, seed: int = 0) -> int | None:
    """Copy a module with one op marked for the fault. Gives that op's line, or None if none suits."""
    planted = plugin()
    with make_ir_context():
        module = ir.Module.parse(source.read_text())
        ops = walk(module)
        suited = [
            op
            for op in ops
            if op.name.removeprefix("stablehlo.") in planted.FAULTS[fault][0] and _suits(op, fault)
        ]
        if not suited:
            return None
        random.Random(f"{fault} {seed}").choice(suited).attributes[planted.MARK] = ir.UnitAttr.get()
        text = module.operation.get_asm(enable_debug_info=True)
    target.write_text(text)
    lines = text.split("\n")
    at = next(number for number, line in enumerate(lines) if planted.MARK in line)
    # An op with regions may have its attributes after them.
    indent = len(lines[at]) - len(lines[at].lstrip())
    return next(n for n in range(at, -1, -1) if lines[n].startswith(" " * indent + "%")) + 1


def _suits(op: ir.Operation, fault: str) -> bool:
    if op.name == "stablehlo.while":
        return True
    type = ir.RankedTensorType(op.results[0].type)
    is_float = "f" in str(type.element_type)
    if len(op.results) > 1 or sum(type.shape) < 4 or not (is_float or op.name == "stablehlo.compare"):
        return False
    if fault in ("beside-its-feeder", "fused-pair"):
        feeders = [each for each in op.operands if getattr(each.owner, "name", "") in _FEEDERS]
        return bool(feeders) and len(list(feeders[0].uses)) == 1
    if fault == "one-trip":
        function = op.parent
        return function.name != "func.func" or "closed_call" in str(function.attributes["sym_name"])
    if fault == "shifted-padding":
        return ("padding" in op.attributes and not op.attributes["padding"].is_splat) or "dense<1>" in str(op)
    return fault != "dropped-summand" or "stablehlo.add" in str(op)
