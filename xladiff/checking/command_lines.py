"""Command lines that repeat a run, quoted for a shell."""

import json
import shlex
from collections.abc import Iterable

from xladiff.checking.preparing import Generation
from xladiff.model import Case


def command_for(
    verb: str, case: Case, backends: Iterable[object], *options: str, generation: Generation | None = None
) -> str:
    """The command that runs the case again, or nothing if the case exists only in memory."""
    words = [word for backend in backends for word in ("-b", str(backend))] + list(options)
    words += ["--exact"] if case.ignore_tolerances else case.tolerance.as_arguments()
    if generation is not None:
        words += ["--seed", str(generation.seed)]
        words += ["--shapes", json.dumps(generation.shapes)] if generation.shapes else []
    if case.path is not None:
        return shlex.join(["xladiff", verb, _operand(str(case.path)), *words])
    values = (*case.inputs, *case.expected)
    if isinstance(case.source.content, bytes) or not all(isinstance(value, str) for value in values):
        return ""
    subject = [
        _operand(case.source.label),
        case.source.function,
        *(_operand(str(spec)) for spec in case.inputs),
    ]
    expected = ["--", *map(str, case.expected)] if case.expected else []
    return shlex.join(["xladiff", verb, *subject, *words, *expected])


def _operand(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
