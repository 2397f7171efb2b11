"""A script that shows a fault without xladiff."""

import base64
import os
import shutil
import textwrap
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from xladiff.auditing import preview
from xladiff.backends import PLUGIN_GROUP
from xladiff.base import Array, TensorType, bytes_of, require
from xladiff.ir import Graph, Op, Value, at_highest_precision, rewritten_graph, to_text
from xladiff.model import HIGHEST_PRECISION, BackendProfile, command_environment, create_value, xla_options
from xladiff.ops import definition
from xladiff.oracle import Cause
from xladiff.report.bug_reports.op_by_op import OpByOp
from xladiff.sharding import unsharded, uses_gspmd
from xladiff.triage import Reduction

_MOST_INLINE = 1 << 18  # characters of an encoded array; a longer one is read from the case's file
_SECONDS = 60
_SECONDS_FOR_A_HANG = 15
_RUNS_FOR_NONDETERMINISM = 20


def repro_script(reduction: Reduction) -> str:
    backend, cause, profile = reduction.backend, reduction.diagnosis.cause, reduction.identity.profile
    graph, notes = _as_compiled(reduction, profile)
    arrays = reduction.testcase.inputs
    values = [*graph.main.arguments, *(value for op in graph.walk() for value in op.results)]
    # Whatever comes from the user goes into the script as a Python literal.
    pieces: dict[str, Any] = {
        "template": profile.repro_template,
        "needs": profile.repro_requirement,
        "notes": notes,
        "name": repr(backend.name),
        "path": backend.path and repr(_absolute(backend.path)),
        "index": backend.index or 0,
        "plugin_group": repr(PLUGIN_GROUP),
        "module": _literal(reduction.module if graph is reduction.testcase.graph else to_text(graph)),
        "eager": _op_by_op(graph, profile) if backend.eager else None,
        "inputs": _values(arrays, "in", profile),
        "outputs": _types(map(TensorType.of, reduction.expected), profile),
        "expected": _values(reduction.expected, "want", profile) if reduction.has_golden else None,
        "mlir_names": repr({value.type.element.numpy_name: value.type.element.name for value in values}),
        "runs": _RUNS_FOR_NONDETERMINISM if cause is Cause.NONDETERMINISM else 1,
        "seconds": _SECONDS_FOR_A_HANG if cause is Cause.HANG else _SECONDS,
    }
    if profile.partitions:
        pieces |= _for_xla(reduction, graph)
    else:
        options = dict([*profile.default_options, *backend.options])
        pieces |= {"options": repr(options), "environment": repr(command_environment(options))}
    jinja2 = require("jinja2", "writing repro.py")
    loader = jinja2.PackageLoader("xladiff.report", "templates/repro")
    templates = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    return str(templates.get_template("script.py.jinja").render(pieces))


def _absolute(path: str) -> str:
    """The path of a file, or of a program on PATH, as it will be valid from any directory."""
    path = os.path.expanduser(path)
    return os.path.abspath(path) if os.path.exists(path) else shutil.which(path) or path


def _as_compiled(reduction: Reduction, profile: BackendProfile) -> tuple[Graph, list[str]]:
    """The program as the backend's options rewrite it, and a sentence for each such change."""
    backend, graph, notes = reduction.backend, reduction.testcase.graph, []
    gets_no_placement = backend.eager or not profile.partitions
    if backend.runs_unsharded(profile) and (whole := unsharded(graph)) is not graph:
        graph, notes = whole, ["The program is unsharded, so that it runs on one device."]
    if gets_no_placement and any(graph.signature.argument_attributes + graph.signature.result_attributes):
        graph = replace(graph, signatures={})
    if profile.partitions and HIGHEST_PRECISION in (*reduction.compile_options, *backend.options):
        graph = rewritten_graph(graph, _at_highest_precision)
        notes.append("Its products are at the highest precision.")
    if backend.eager:
        notes.append("Each op is compiled alone.")
    return graph, notes


def _at_highest_precision(op: Op) -> tuple[list[Op], Sequence[Value]] | None:
    return ([at_highest_precision(op)], op.results) if definition(op).is_contraction else None


def _for_xla(reduction: Reduction, graph: Graph) -> dict[str, Any]:
    backend, signature = reduction.backend, graph.signature
    own = [option for option in backend.options if option not in backend.create_options]
    build, flags = xla_options(dict([*reduction.compile_options, *own]))
    return {
        "options": repr(flags),
        "build_options": [(name, repr(value)) for name, value in build.items()],
        "create_options": repr({name: create_value(text) for name, text in backend.create_options}),
        "partitions": graph.partitions,
        "replicas": graph.replicas,
        "devices": graph.devices,
        "uses_shardy": not uses_gspmd(graph),
        "uses_lapack": "lapack_" in reduction.module,
        "has_layouts": any(
            given.get("mhlo.layout_mode", '"default"') != '"default"'
            for given in signature.argument_attributes
        ),
    }


def _op_by_op(graph: Graph, profile: BackendProfile) -> dict[str, Any]:
    program = OpByOp(graph)
    modules = [
        (_literal(text), _types((value.type for value in results), profile))
        for text, results in program.modules.items()
    ]
    return {"modules": modules, "lines": program.lines}


def _literal(text: str) -> str:
    """The text as a Python literal, over several lines where nothing in it needs escaping."""
    is_plain = "'''" not in text and "\\" not in text and text.replace("\n", "").isprintable()
    return f"'''\n{text.strip()}\n'''" if is_plain else repr(text)


def _type_name(type: TensorType, profile: BackendProfile) -> str:
    """NumPy's name for the element type, or the backend's own. A type that the backend lacks counts as i8."""
    own_names = dict(profile.boundary_types)
    return own_names.get(type.element.name, own_names["i8"]) if own_names else type.element.numpy_name


def _types(types: Iterable[TensorType], profile: BackendProfile) -> str:
    return repr([(_type_name(type, profile), type.shape) for type in types])


def _values(arrays: Sequence[Array], stem: str, profile: BackendProfile) -> list[dict[str, str]]:
    def entry(index: int, array: Array) -> dict[str, str]:
        data = base64.b64encode(zlib.compress(bytes_of(array).data)).decode()
        pieces = textwrap.wrap(data, 100) if len(data) <= _MOST_INLINE else [f"{stem}{index}.bin"]
        return {
            "type": repr(_type_name(TensorType.of(array), profile)),
            "shape": repr(array.shape),
            "data": "\n     ".join(map(repr, pieces)),
            "comment": preview(array),
        }

    return [entry(index, array) for index, array in enumerate(arrays)]
