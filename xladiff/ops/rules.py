"""The rule for each op that is no loop, branch or call."""

import re
from dataclasses import replace

from xladiff.ir.attributes import unquote
from xladiff.ir.graph import Op, computed_once
from xladiff.ops.annotations import call_target, is_annotation
from xladiff.ops.combining import indexing, reductions, scans, sorting, windows
from xladiff.ops.elementwise import chlo, comparisons
from xladiff.ops.linalg import batch_norms, contractions, einsums, fourier, lapack, solves
from xladiff.ops.step import Rule
from xladiff.ops.structure import movement, random_bits

RULES: dict[str, Rule] = {
    kind: rule
    for module in (
        batch_norms,
        chlo,
        contractions,
        einsums,
        comparisons,
        fourier,
        indexing,
        lapack,
        movement,
        random_bits,
        reductions,
        scans,
        solves,
        sorting,
        windows,
    )
    for kind, rule in module.RULES.items()
}
_NAMING_KEYS = {"composite": "name", "custom_call": "call_target_name"}
# They say where or how a value is kept, and give it back.
_ANNOTATIONS = ("LayoutConstraint", "annotate_device_placement")


def meaning(op: Op) -> Op:
    """A composite or a custom call that names a function of CHLO means that function, not its expansion."""
    return _renamed(op) or op


@computed_once
def _renamed(op: Op) -> Op | None:
    if len(op.results) == 1 and is_annotation(op):  # it only says where a value lives
        return replace(op, name="stablehlo.reshape", attributes={})
    if op.kind not in _NAMING_KEYS:
        return None
    if call_target(op) in _ANNOTATIONS:
        return replace(op, name="stablehlo.optimization_barrier")
    name = re.sub(r"^mhlo\.", "chlo.", unquote(op.attributes.get(_NAMING_KEYS[op.kind], "")))
    name = re.sub(r"^(?:cpu|cu|hip)_(\w+)_ffi$", r"chlo.\1", name)
    name = {"chlo.topk": "chlo.top_k"}.get(name, name)
    return replace(op, name=name) if name.startswith("chlo.") and name in RULES else None
