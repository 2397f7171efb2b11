"""Small queries on the ops of a module that jax lowered."""

import os
import re
from typing import Any

from jax._src.interpreters import mlir
from jaxlib.mlir import ir

_LINE = re.compile(r'"([^"]+\.py|<[^">]+>)":([0-9]+)')


class CannotKeep(Exception):
    """Says why a call cannot become a case."""


def ops_of(module: Any) -> list[Any]:
    """Returns all ops at any depth, the module's own included."""
    found = []

    def visit(op: Any) -> Any:
        found.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    return found


def target_of(op: Any) -> str:
    """Returns the target of a custom call, and for any other op an empty string."""
    return str(op.attributes["call_target_name"].value) if op.name == "stablehlo.custom_call" else ""


def line_of(op: Any) -> str:
    """Returns a suffix such as ` (at train.py:12)`, with the user's own line in preference to a library's."""
    lines = _LINE.findall(str(op.location))
    own = [line for line in lines if "site-packages" not in line[0]] or lines
    return f" (at {os.path.basename(own[0][0])}:{own[0][1]})" if own else ""


def copy_of(module: Any) -> Any:
    return ir.Module.parse(mlir.module_to_bytecode(module), module.context)
