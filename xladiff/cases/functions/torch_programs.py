"""A PyTorch module, function or exported program, with its arguments, as a case."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from xladiff.base import Array, BadInput, Unsupported
from xladiff.cases.functions.pytrees import goldens_of, is_function, key_faults
from xladiff.cases.functions.torch_calls import TorchCall
from xladiff.cases.functions.torch_eager import eager_run, provenance_of
from xladiff.cases.pytorch.lowering import Lowerer
from xladiff.cases.pytorch.recognition import callable_of, is_compiled, is_exported, is_model
from xladiff.cases.pytorch.tensors import as_array, named_tensors
from xladiff.cases.pytorch.tracing import trace
from xladiff.cases.pytorch.user_state import modules_in
from xladiff.hook.programs.signature import dotted
from xladiff.model import Case, Source


def torch_case(program: Any, inputs: Sequence[Any], keywords: Mapping[str, Any], expected: Any) -> Case:
    """The program as a case. If the program cannot be lowered, the case's `refusal` says why."""
    if is_compiled(program):
        raise BadInput(
            "the program comes from torch.compile, whose code this function would never run",
            "pass the plain model; xladiff.verify(compiled, model, x) checks what torch.compile made",
        )
    label = f"<{getattr(program, '__name__', type(program).__name__)}>"
    if is_exported(program) and not (inputs or keywords):
        inputs, keywords = program.example_inputs or ((), {})
    function, call = callable_of(program), TorchCall(inputs, keywords)
    names: list[str] = []

    def flat(*tensors: torch.Tensor) -> list[torch.Tensor]:
        results = named_tensors(call.apply(function, tensors))
        names[:] = results
        return list(results.values())

    try:
        try:
            traced = trace(flat, call.copies(), modules_in(function, call.static))
        except Unsupported as error:
            if error.__cause__ is not None:
                with call.running(function):  # so that an error of the program itself is raised as it is
                    pass
            raise
        if not names:
            raise BadInput(f"{label} returns no tensor to compare", "return the tensors that it computes")
        lowered = Lowerer().lower(traced, call.tensors, call.names(function), names)
        lowered.validate(call.arrays)
    except Unsupported as error:
        return Case(label, Source(label, b""), refusal=error)
    source = Source(label, lowered.code)
    case = Case(label, source, call.arrays, is_traced=True, closed_over=lowered.closed_over)
    if not (is_model(expected) or is_function(expected)):
        return replace(case, expected=_given_goldens(names, expected))
    goldens = _in_order(names, eager_run(expected, call, traced.closed_over))
    provenance = provenance_of((call.tensors, traced.closed_over), is_own_run=expected is program)
    return replace(case, expected=goldens, provenance=provenance)


def _given_goldens(names: Sequence[str], expected: Any) -> tuple[str | Array, ...]:
    if tensors := named_tensors(expected):
        return _in_order(names, {path: as_array(tensor) for path, tensor in tensors.items()})
    if isinstance(expected, Mapping) and all(len(goldens_of(each)) == 1 for each in expected.values()):
        return _in_order(names, {f"[{key!r}]": goldens_of(each)[0] for key, each in expected.items()})
    return goldens_of(expected)


def _in_order(names: Sequence[str], goldens: Mapping[str, str | Array]) -> tuple[str | Array, ...]:
    """The goldens in the order of the program's outputs: by name, unless they have only positions."""
    wanted, found = [dotted(name) for name in names], {dotted(path): each for path, each in goldens.items()}
    if set(wanted) == found.keys():
        return tuple(found[name] for name in wanted)
    if all(set(path) <= set("[]0123456789") for path in found):
        return tuple(found.values())
    raise BadInput(f"the keys of expected are not the program's: {key_faults(wanted, found, '(one tensor)')}")
