"""From simple ATen ops to a StableHLO module, by torch-mlir."""

import bisect
import contextlib
import re
import resource
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from subprocess import PIPE
from typing import Any

import torch
import torch_mlir._mlir_libs
from torch import fx
from torch_mlir import ir as torch_ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras.fx_importer import ContextCache, FxImporter

from xladiff.base import Unsupported, clip
from xladiff.cases.pytorch.origins import ORIGIN, OpOrigin, op_name
from xladiff.cases.pytorch.special_functions import hide_special_functions, restore_special_functions
from xladiff.cases.pytorch.tracing import first_line, named_arguments
from xladiff.ir import HIGHEST
from xladiff.mlir import bindings, ir

# The passes run in a process of their own, since some abort, or take all memory, on what they do not expect.
_TOOL = Path(torch_mlir._mlir_libs.__file__).with_name("torch-mlir-opt")
_PASSES = "torchdynamo-export-to-torch-backend-pipeline,torch-backend-to-stablehlo-backend-pipeline"
_OPTIONS = (
    *("--mlir-disable-threading", "--mlir-print-debuginfo", "--mlir-print-local-scope"),
    *("--mlir-print-ir-after-failure", "--mlir-print-op-on-diagnostic=false"),
)
_SECONDS, _LEAST_BYTES, _BYTES_PER_CHARACTER = 600, 1 << 30, 200
_NODE_FILE, _IS_STABLE = "node", "xladiff_is_stable"
_NODE_LOCATION = re.compile(rf'"?{_NODE_FILE}"?:([0-9]+):')
_UNSIGNED = re.compile(r"i1|ui[0-9]+")
_ERROR = re.compile(r"^(\S+): error: (.*)", re.MULTILINE)
# An op of another dialect, with its location. A list or a constant only serves such an op.
_UNLOWERED = re.compile(r'= "?(?!stablehlo\.|chlo\.)[a-z_]+\.[\w.]+.* loc\((.*)\)$', re.MULTILINE)
_AFTER_FAILURE = re.compile(r'= "?torch\.(?:aten|operator|prims)\b.* loc\((.*)\)$', re.MULTILINE)


class NoLowering(Unsupported):
    ops: Sequence[Any] = ()  # the ATen ops that torch-mlir gave up on, as far as it tells


def to_stablehlo(graph: fx.Graph, input_names: Sequence[str], output_names: Sequence[str]) -> bytes:
    """The graph as MLIR bytecode. Raises `NoLowering` if torch-mlir cannot lower one of its ops."""
    hide_special_functions(graph)
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.sort.stable):
        given = named_arguments(node.target, node.args, node.kwargs)  # torch-mlir has only the plain sort
        node.meta[_IS_STABLE] = given["stable"]
        node.target, node.kwargs = torch.ops.aten.sort.default, {}
        node.args = given["self"], given["dim"], given["descending"]
    nodes = list(graph.nodes)
    imported = _imported(graph, nodes)
    done = _run_passes(imported)
    if done.returncode < 0 or (done.returncode and not _ERROR.search(done.stderr)):
        raise _no_lowering(_first_to_crash(nodes), "it crashes on this op")
    if done.returncode:
        raise _failure(done.stderr, nodes)
    text = _with_plain_constants(done.stdout, imported)
    if unlowered := _UNLOWERED.findall(text):
        raise _no_lowering(_nodes_at(unlowered, nodes), "")
    try:
        with bindings.parsed(text.encode()) as module:
            restore_special_functions(module, lambda op: _nodes_at([str(op.location)], nodes))
            _describe_ops(module, nodes)
            _name_signature(bindings.functions(module)["main"], input_names, output_names)
            return bindings.bytecode(module)
    except ir.MLIRError as error:
        raise _no_lowering([], f"this jaxlib cannot read it: {bindings.first_diagnostic(error)[1]}") from None


def _run_passes(module: str) -> subprocess.CompletedProcess[str]:
    command = [str(_TOOL), f"--pass-pipeline=builtin.module({_PASSES})", *_OPTIONS]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as process:
        if sys.platform == "linux":
            limit = _LEAST_BYTES + _BYTES_PER_CHARACTER * len(module)
            with contextlib.suppress(OSError):  # a lower limit is in force
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (limit, limit))
        try:
            printed = process.communicate(module, _SECONDS)
        except subprocess.TimeoutExpired:
            raise Unsupported(f"torch-mlir did not lower the program in {_SECONDS} s") from None
        finally:
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, *printed)


def _first_to_crash(nodes: Sequence[fx.Node]) -> Sequence[fx.Node]:
    """A crash names no op, so this bisects for the shortest prefix of the graph that crashes."""

    def crashes(count: int) -> bool:
        part, copies = fx.Graph(), dict[fx.Node, fx.Node]()
        for node in nodes[:count]:
            copies[node] = part.node_copy(node, copies.__getitem__)
        part.output([copy for copy in copies.values() if torch.is_tensor(copy.meta.get("val"))])
        return _run_passes(_imported(part, list(part.nodes))).returncode < 0

    count = bisect.bisect_left(range(len(nodes)), True, lo=1, key=crashes)
    return nodes[count - 1 : count] if count < len(nodes) else []


def _with_plain_constants(text: str, imported: str) -> str:
    """The text with each constant's data in place.

    The importer keeps that data at the end of its module, after four bytes of alignment.
    """
    data = dict(re.findall(r'^ +([\w.]+): "0x[0-9A-F]{8}([0-9A-F]*)"', imported, re.MULTILINE))
    text = re.sub(r"dense_resource<([\w.]+)>", lambda found: f'dense<"0x{data[found[1]]}">', text)
    return text.replace("= arith.constant dense", "= stablehlo.constant dense")


def _failure(printed: str, nodes: Sequence[fx.Node]) -> NoLowering:
    error = _ERROR.search(printed)
    assert error is not None
    # torch-mlir reports a leftover constant or list first, but the op that uses it is at fault.
    if "'torch.constant" in error[2] or "'torch.prim." in error[2]:
        return _no_lowering(_nodes_at(_AFTER_FAILURE.findall(printed), nodes), "")
    return _no_lowering(_nodes_at([error[1]], nodes), "" if "failed to legalize" in error[2] else error[2])


def _nodes_at(locations: Sequence[str], nodes: Sequence[fx.Node]) -> list[fx.Node]:
    return [nodes[int(found[1])] for each in locations if (found := _NODE_LOCATION.search(each))]


def _no_lowering(nodes: Sequence[fx.Node], reason: str) -> NoLowering:
    origin = (
        nodes[0].meta.get(ORIGIN, OpOrigin(op_name(nodes[0].target))) if nodes else OpOrigin("the program")
    )
    if nodes and not reason and op_name(nodes[0].target) != origin.op:
        reason = f"it needs {op_name(nodes[0].target)}"
    detail = f": {clip(reason, 200)}" if reason else ""
    error = NoLowering(f"{origin.op}{origin} cannot be lowered by torch-mlir{detail}")
    error.ops = [node.target for node in nodes]
    return error


def _imported(graph: fx.Graph, nodes: Sequence[fx.Node]) -> str:
    """The graph as text in torch-mlir's own dialect. Each op's line is the number of its node."""
    numbers, latest = {node: number for number, node in enumerate(nodes)}, [nodes[0]]

    class NumberedNodes(ContextCache):
        def get_node_location(self, node: fx.Node) -> Any:
            latest[0] = node
            return torch_ir.Location.file(_NODE_FILE, numbers.get(node, 0), 1, context=context)

    context = torch_ir.Context()
    torch_dialect.register_dialect(context)
    importer = FxImporter(context=context)
    importer._cc = NumberedNodes(context, py_attr_tracker=importer._py_attr_tracker)
    try:
        importer.import_stateless_graph(graph)
    except Exception as error:
        raise _no_lowering(latest, first_line(error)) from error
    return str(importer.module.operation.get_asm(enable_debug_info=True))


def _describe_ops(module: Any, nodes: Sequence[fx.Node]) -> None:
    """Give each op a location as jax writes one, and the attributes that torch-mlir gets wrong."""
    for op in bindings.walk(module):
        found = _NODE_LOCATION.search(str(op.location))
        node = nodes[int(found[1])] if found else nodes[-1]
        origin = node.meta.get(ORIGIN, OpOrigin())
        line = ir.Location.file(origin.file, origin.line, 0) if origin.file else ir.Location.unknown()
        op.location = ir.Location.name(origin.jax_name, line) if origin.op else line
        for block in (block for region in op.regions for block in region.blocks):
            for argument in block.arguments:
                argument.set_location(ir.Location.unknown())
        is_product = op.name in ("stablehlo.dot", "stablehlo.dot_general", "stablehlo.convolution")
        if is_product and not _may_round_factors(op.name, node):
            op.attributes["precision_config"] = ir.Attribute.parse(HIGHEST)
        if op.name == "stablehlo.sort" and node.meta.get(_IS_STABLE):
            op.attributes["is_stable"] = ir.BoolAttr.get(True)
        if op.name == "stablehlo.compare" and _UNSIGNED.fullmatch(str(op.operands[0].type.element_type)):
            op.attributes["compare_type"] = ir.Attribute.parse("#stablehlo<comparison_type UNSIGNED>")


def _may_round_factors(op: str, node: fx.Node) -> bool:
    """Whether the product may use TF32. By default cuDNN's convolutions may, and matrix products may not."""
    if not getattr(node.meta.get("val"), "is_cuda", False):
        return False
    settings = torch.backends.cudnn.conv if op == "stablehlo.convolution" else torch.backends.cuda.matmul
    return bool(settings.fp32_precision == "tf32")


def _name_signature(main: Any, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    for argument, name in zip(main.regions[0].blocks[0].arguments, inputs, strict=False):
        argument.set_location(ir.Location.name(name) if name else ir.Location.unknown())
    if outputs:
        paths = [{"jax.result_info": ir.StringAttr.get(f"result{name}")} for name in outputs]
        main.attributes["res_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(path) for path in paths])
