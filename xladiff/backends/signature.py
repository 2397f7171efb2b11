"""The signature of a program, as plugins and commands are told it. Its keys are a promise."""

from typing import Any

from xladiff.model.program import Program


def signature_of(program: Program) -> dict[str, list[dict[str, Any]]]:
    return {
        side: [
            {"shape": list(type.shape), "type": type.element.name, "dtype": type.element.numpy_name}
            for type in types
        ]
        for side, types in (("inputs", program.inputs), ("outputs", program.outputs))
    }
