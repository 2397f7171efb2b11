"""Checks a lowering against PyTorch's own kernels in float64, since the lowering itself may be wrong."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import fx
from torch.utils._pytree import tree_map_only

from xladiff.base import Array, BadInput, Rounding, TensorType, Unsupported, element_named, element_of
from xladiff.cases.pytorch.aten.attention import fused_attention, is_fused_attention
from xladiff.cases.pytorch.origins import ORIGIN, op_name
from xladiff.cases.pytorch.tensors import as_array, as_tensor
from xladiff.cases.pytorch.tracing import first_line, named_arguments, quietly, replay
from xladiff.ir import Graph, Op, Value, retyped
from xladiff.ops import FloatModel, format_of, widen
from xladiff.oracle import Envelope, outputs_of

aten = torch.ops.aten
_STORES_A_NUMBER = re.compile(r"aten\.(\w*fill_?|(new_)?full(_like)?|scalar_tensor|constant_pad_nd)$")


def first_disagreement(traced: fx.Graph, lowered: Graph, inputs: Sequence[Array]) -> int | None:
    """The first output in which the two differ by more than the lowering's rounded constants explain."""
    wanted = _run_in_float64(traced, inputs)
    types = [value.type for value in lowered.main.returns]
    with np.errstate(all="ignore"):
        if any(op.kind == "bitcast_convert" for op in lowered.walk()):
            doubtful = list(range(len(types)))
        else:
            wide = [_widened(array) for array in inputs]
            found = outputs_of(_in_float64(lowered), wide, max_steps=None)
            triples = enumerate(zip(found, wanted, types, strict=True))
            doubtful = [at for at, triple in triples if not _is_close(*triple)]
    if not doubtful:
        return None
    # Constants are rounded to the program's types, and the envelope measures the effect of such roundings.
    asked = [array if at in doubtful else None for at, array in enumerate(wanted)]
    assessment = Envelope(lowered, inputs).judge(asked, FloatModel())
    if assessment.rounding is Rounding.WITHIN:
        return None
    return assessment.output if assessment.output in doubtful else doubtful[0]


def _is_close(found: Array, wanted: Array, type: TensorType) -> bool:
    if found.shape != wanted.shape or not type.element.is_inexact or not wanted.size:
        return bool(np.array_equal(found, wanted))
    sizes = np.abs(wanted[np.isfinite(wanted)])
    of_constants = 2.0**-23 if type.element.part.bits < 64 else 2.0**-51  # they are rounded to f32 or f64
    tolerance = max(format_of(type.element).roundoff / 16, of_constants)
    floor = tolerance * float(np.median(sizes)) if sizes.size else 0.0
    return bool(np.allclose(found, wanted, tolerance, floor, equal_nan=True))


def _widened(array: Array) -> Array:
    return widen(array) if element_of(array.dtype).is_inexact else array


def _in_float64(graph: Graph) -> Graph:
    def wide_type(value: Value) -> TensorType:
        wide = {"float": "f64", "complex": "complex<f64>"}.get(value.type.element.kind)
        return value.type if wide is None else replace(value.type, element=element_named(wide))

    def with_wide_literal(op: Op) -> Op:
        return op if op.literal is None else replace(op, literal=_widened(op.literal))

    return retyped(graph, wide_type, with_wide_literal)


def _run_in_float64(traced: fx.Graph, inputs: Sequence[Array]) -> list[Array]:
    """PyTorch's own outputs on the CPU, with every float widened, even where the program casts it."""
    with quietly(), torch.no_grad(), torch._C._DisableAutocast():
        tensors = [as_tensor(_widened(array)) for array in inputs]
        return [as_array(tensor) for tensor in replay(traced, tensors, _run_wide)]


def _run_wide(node: fx.Node, arguments: Any, keywords: Any) -> Any:
    op, origin = node.target, node.meta[ORIGIN]
    if op is aten.view.dtype:  # the one op that reads a float's bits
        return _wide(op(arguments[0].to(node.args[0].meta["val"].dtype), arguments[1]))
    if op is aten.view.default and not arguments[0].is_contiguous():
        op = aten.reshape
    if is_fused_attention(op_name(op)) and "for_cpu" not in op_name(op):  # a GPU's kernel has no float64
        return (*fused_attention(named_arguments(op, arguments, keywords)), *[None] * len(op._schema.returns))
    if op in (aten.sort.default, aten.topk.default):
        # The order of equal values is open, and the reference keeps them as they come.
        given = named_arguments(op, arguments, keywords)
        values, dim = given["self"], given["dim"]
        if given.get("sorted", True) and values.dim():
            found = values.sort(
                stable=True, dim=dim, descending=given.get("descending", given.get("largest"))
            )
            return [each.narrow(dim, 0, given.get("k", values.shape[dim])) for each in found]
    if _STORES_A_NUMBER.search(op_name(op)) and node.meta["val"].is_floating_point():
        stored = node.meta["val"].dtype  # the module has the number in that type
        arguments = tree_map_only(float, lambda x: torch.tensor(x, dtype=stored).item(), arguments)
    arguments, keywords = tree_map_only((torch.dtype, torch.device), _wide, (arguments, keywords))
    try:
        return tree_map_only(torch.Tensor, _wide, op(*arguments, **keywords))
    except IndexError as error:
        raise BadInput(f"PyTorch refuses these inputs in {origin.op}{origin}: {first_line(error)}") from error
    except (RuntimeError, ValueError) as error:
        raise Unsupported(
            f"the lowering cannot be checked, since {origin.op}{origin} fails in float64: {first_line(error)}"
        ) from error


def _wide(value: Any) -> Any:
    """A device as the CPU, and a float tensor or dtype in 64 bits."""
    if isinstance(value, torch.device):
        return torch.device("cpu")
    if isinstance(value, torch.Tensor):
        return value.to(_wide(value.dtype))
    if value.is_complex:
        return torch.complex128
    return torch.float64 if value.is_floating_point else value
