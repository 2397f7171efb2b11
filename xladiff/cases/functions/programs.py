"""What a Python caller can hand over as a program, turned into a case."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xladiff.backends import profile_of
from xladiff.base import Array, BadInput
from xladiff.cases.case_file import read_case
from xladiff.cases.functions.pytrees import goldens_of, is_function, values_of
from xladiff.cases.pytorch.recognition import holds_tensors, is_pytorch_program, require_lowering
from xladiff.cases.self_checking import file_of
from xladiff.model import BackendSpec, Case, Source

_MODULE_TEXT = re.compile(r"\n|func\.func|^\s*(HloModule |module\s*[@{]|module attributes)")


@dataclass(frozen=True)
class Subject:
    """A program with its values, as the public functions take them."""

    program: Any
    inputs: Sequence[Any] = ()
    expected: Any = None
    function: str | None = None
    kwargs: Mapping[str, Any] | None = None
    x64: bool | None = None


def case_of(subject: Subject, backends: Sequence[BackendSpec]) -> tuple[Case, tuple[str, ...]]:
    """The subject as a case, and notes for the report on how it was made."""
    if isinstance(subject.program, Case):
        return subject.program, ()
    case, notes = _new_case(subject, backends)
    return case if case.provenance else _with_origin(case, subject), notes


def _new_case(subject: Subject, backends: Sequence[BackendSpec]) -> tuple[Case, tuple[str, ...]]:
    program = subject.program
    if isinstance(program, str) and _MODULE_TEXT.search(program) and not os.path.exists(program):
        program = program.encode()
    if not isinstance(program, str | os.PathLike | bytes | bytearray):
        return _traced(subject, backends)
    if subject.kwargs or subject.x64 is not None or is_function(subject.expected):
        raise BadInput(
            "kwargs, x64 and a function as expected go with a function, and the program is a module"
        )
    inputs, goldens = values_of(subject.inputs, "input"), goldens_of(subject.expected)
    if isinstance(program, bytes | bytearray):
        source = Source("<module>", bytes(program), subject.function or "main")
        return Case(source.label, source, inputs, goldens), ()
    return _from_path(Path(program), subject.function, inputs, goldens), ()


def _traced(subject: Subject, backends: Sequence[BackendSpec]) -> tuple[Case, tuple[str, ...]]:
    if subject.function not in (None, "main"):
        raise BadInput(f"function={subject.function!r} is for a module, and the program is no module")
    program, expected, call = subject.program, subject.expected, (subject.inputs, subject.kwargs or {})
    if not isinstance(call[1], Mapping) or subject.x64 not in (None, False, True):
        raise BadInput("kwargs takes a dictionary of keyword arguments, and x64 True or False")
    if is_pytorch_program(program, holds_tensors(call)):
        require_lowering()
        from xladiff.cases.functions.torch_programs import torch_case

        return torch_case(program, *call, expected), ()
    from xladiff.cases.functions.jax_programs import traced_case  # it imports jax

    if expected is not program and is_pytorch_program(expected):
        from xladiff.cases.functions.torch_eager import eager_arrays

        expected = eager_arrays(expected, *call)
    platform = profile_of(backends[0]).jax_platform if len(backends) == 1 else None
    return traced_case(program, call, expected, subject.x64, platform or "cpu")


def _with_origin(case: Case, subject: Subject) -> Case:
    """Notes in the provenance that PyTorch made the golden, so that PyTorch's arithmetic applies to it."""
    if not case.expected or not (holds_tensors(subject.expected) or is_pytorch_program(subject.expected)):
        return case
    from xladiff.cases.functions.torch_eager import provenance_of

    return replace(case, provenance=provenance_of((subject.inputs, subject.kwargs, subject.expected)))


def _from_path(
    path: Path, function: str | None, inputs: tuple[str | Array, ...], goldens: tuple[str | Array, ...]
) -> Case:
    is_bare = function is None and not inputs and not goldens
    if not (os.path.isdir(path) or path.suffix.lower() == ".toml"):
        if is_bare and file_of(path).is_file():
            return read_case(path)
        source = Source.of_file(path, function or "main")
        return Case(str(path), source, inputs, goldens, path=path if is_bare else None)
    if not is_bare:
        raise BadInput(f"{path} is a case, which brings its own function, inputs and expected outputs")
    return read_case(path)
