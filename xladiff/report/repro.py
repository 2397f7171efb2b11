"""A script that shows a fault without xladiff."""

import base64
import textwrap
import zlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from xladiff.errors import require
from xladiff.graph.literals import format_dense
from xladiff.model.backend import HIGHEST_PRECISION, INTERPRETER, IREE, IREE_FLAGS, IREE_TYPES, XLA
from xladiff.triage.causes import Cause
from xladiff.triage.culprit import preview
from xladiff.triage.reduce import Reduction
from xladiff.values.types import Array, TensorType, bytes_of

_MOST_INLINE = 1 << 18
_SECONDS = 60
_SECONDS_FOR_A_HANG = 15
_RUNS_FOR_NONDETERMINISM = 20


def repro_script(reduction: Reduction) -> str:
    backend, cause = reduction.backend, reduction.diagnosis.cause
    is_xla = reduction.identity.family == XLA and not reduction.identity.is_plugin
    family = XLA if is_xla else backend.name if backend.name in (IREE, INTERPRETER) else "plugin"
    inputs, expected = reduction.testcase.inputs, reduction.expected
    # Every piece of the user's goes in as a Python literal.
    pieces = {
        "family": family,
        "name": repr(backend.name),
        "index": backend.index or 0,
        "module": _literal(reduction.module),
        "options": repr(_options(reduction, family)),
        "inputs": _values(inputs, "in", family),
        "expected": _values(expected, "want", family) if reduction.has_golden else None,
        "dense_inputs": repr([format_dense(array) for array in inputs if family == INTERPRETER]),
        "dense_expected": repr([format_dense(array) for array in expected if family == INTERPRETER]),
        "uses_lapack": "lapack_" in reduction.module,
        "runs": _RUNS_FOR_NONDETERMINISM if cause is Cause.NONDETERMINISM else 1,
        "seconds": _SECONDS_FOR_A_HANG if cause is Cause.HANG else _SECONDS,
    }
    template = files("xladiff.report").joinpath("templates/repro.py.jinja").read_text("utf-8")
    jinja2 = require("jinja2", "writing repro.py")
    return str(jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(pieces))


def _literal(text: str) -> str:
    is_plain = "'''" not in text and "\\" not in text and text.replace("\n", "").isprintable()
    return f"'''\n{text.strip()}\n'''" if is_plain else repr(text)


def _options(reduction: Reduction, family: str) -> dict[str, Any]:
    options = dict(reduction.backend.options)
    if family == IREE:
        return IREE_FLAGS | options
    if family != XLA:
        return options
    truth = {"true": True, "false": False}
    return {
        name: truth.get(text.lower(), text)
        for name, text in options.items()
        if (name, text) != HIGHEST_PRECISION
    }


def _values(arrays: Sequence[Array], stem: str, family: str) -> list[dict[str, str]]:
    def entry(index: int, array: Array) -> dict[str, str]:
        element = TensorType.of(array).element
        data = base64.b64encode(zlib.compress(bytes_of(array).data)).decode()
        pieces = textwrap.wrap(data, 100) if len(data) <= _MOST_INLINE else [f"{stem}{index}.bin"]
        type = IREE_TYPES.get(element.name, "INT_8") if family == IREE else element.numpy_name
        return {
            "type": repr(type),
            "shape": repr(array.shape),
            "data": "\n     ".join(map(repr, pieces)),
            "comment": preview(array),
        }

    return [entry(index, array) for index, array in enumerate(arrays)]
