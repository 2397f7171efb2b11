"""A reduced case as a folder: the case, a script that shows the fault, and a report for a tracker."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from xladiff import __version__
from xladiff.auditing.findings import preview
from xladiff.base.errors import clip
from xladiff.base.files import write_file, writing_folder
from xladiff.base.values.specs import inline_spec
from xladiff.base.values.types import Array
from xladiff.cases.case_file import CASE_FILE, FORMAT
from xladiff.cases.case_writer import files_of_case, format_table, write_values
from xladiff.model.compile_options import is_storable
from xladiff.ops.annotations import computing_ops
from xladiff.oracle.causes import Cause
from xladiff.report import text
from xladiff.report.bug_reports.repro import repro_script
from xladiff.report.triage import explanations
from xladiff.triage.reduce import Reduction

_MOST_LISTED = 128
_MOST_MODULE_CHARACTERS = 30_000
_WHAT_HAPPENS = {
    Cause.MISCOMPILE: "gives a wrong result for",
    Cause.CRASH: "fails on",
    Cause.HANG: "does not finish",
    Cause.NONDETERMINISM: "changes from run to run on",
}


def files_of_report(folder: Path) -> set[str]:
    """Those that `file_case` wrote there."""
    files = files_of_case(folder, "cause:")
    return files and files | {"repro.py", "report.md"}


def file_case(folder: Path, reduction: Reduction, provenance: Mapping[str, Any]) -> None:
    """It takes the place of an earlier one at `folder`, all at once."""
    identity = reduction.identity
    with writing_folder(folder, files_of_report(folder).__contains__) as draft:
        table = {
            "format": FORMAT,
            "module": "model.mlir",
            "function": "main",
            "description": title(reduction)
            + ("" if reduction.has_golden else " The goldens are only zeros."),
            "tags": [f"cause:{reduction.diagnosis.cause}"],
            "inputs": write_values(reduction.testcase.inputs, draft, "in"),
            "expected": write_values(reduction.expected, draft, "want"),
            "tolerance": {name: value for name, value in asdict(reduction.tolerance).items() if value},
            "compile_options": {
                name: text for name, text in reduction.compile_options if is_storable(name, text)
            },
            "provenance": {
                "xladiff": __version__,
                "version": identity.version,
                "device": identity.device,
                **provenance,
            },
        }
        write_file(draft / "model.mlir", reduction.module)
        write_file(draft / CASE_FILE, format_table(table))
        write_file(draft / "repro.py", repro_script(reduction))
        write_file(draft / "report.md", "\n".join(_report(reduction)))


def title(reduction: Reduction) -> str:
    cause = reduction.diagnosis.cause
    happens = _WHAT_HAPPENS.get(cause, f"gives other bits ({cause}) for")
    ops = clip(", ".join(dict.fromkeys(op.kind for op in computing_ops(reduction.testcase.graph))), 120)
    devices = reduction.testcase.graph.devices
    where = f" on {devices} devices" * (devices > 1)
    return f"{reduction.identity.profile.title} {happens} {ops or 'a program with no ops'}{where}."


def _report(reduction: Reduction) -> Iterator[str]:
    identity, explanation = reduction.identity, reduction.explanation
    package = identity.profile.package or identity.family
    yield f"# {re.sub(r'[^-0-9A-Za-z_ :,.()]', ' ', title(reduction)).removesuffix('.')}\n"
    versions = [f"{package} {identity.version}", f"{identity.device} ({identity.architecture})"]
    yield from _section(
        "Versions", [*versions, f"backend {reduction.backend}, found with xladiff {__version__}"]
    )
    yield from _section("Module", [clip(reduction.module.strip(), _MOST_MODULE_CHARACTERS)], "mlir")
    yield from _section("Inputs", _listed(reduction.testcase.inputs) or ["none"])
    yield from _section("Expected", _listed(reduction.expected) if reduction.has_golden else ["a result"])
    yield from _section("Actual", _listed(reduction.actual) or reduction.diagnosis.evidence[:1])
    if explanation is not None:
        found = list(explanations.findings(explanation, "model.mlir"))
        found += [("passes", "none found")] * (not explanation.passes)
    else:
        found = [
            ("cause", reduction.diagnosis.cause),
            *(("evidence", line) for line in reduction.diagnosis.evidence),
        ]
        found += [("passes", "not looked for"), ("workaround", "not looked for")]
    yield from _section(
        "Cause, pass and workaround", text.table([(name and f"{name}:", line) for name, line in found])
    )
    yield "## To reproduce\n\nRun `python repro.py`. It exits 1, or dies, where the fault shows.\n"


def _listed(arrays: Sequence[Array]) -> list[str]:
    return [inline_spec(array) if array.size <= _MOST_LISTED else preview(array) for array in arrays]


def _section(heading: str, lines: Sequence[str], language: str = "") -> Iterator[str]:
    body = text.printable("\n".join(lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    yield f"## {heading}\n\n{fence}{language}\n{body}\n{fence}\n"
