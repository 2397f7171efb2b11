"""A failure as a case: the reference as its module, the trial's inputs, and the right outputs."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

from xladiff.base.errors import Unsupported
from xladiff.base.files import write_file, writing_folder
from xladiff.cases.case_writer import format_table, write_values
from xladiff.ir.printing import to_text
from xladiff.kernels.results import KernelFailure, KernelRun
from xladiff.kernels.trials.calls import FailedCall, call_kernel
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import OutcomeKind
from xladiff.oracle.evaluation.evaluator import evaluate
from xladiff.oracle.kernels.sampled_graph import picked, sampled


def with_kept_cases(run: KernelRun, runner: TrialRunner, folder: Path) -> KernelRun:
    configs = (
        replace(each, failures=tuple(_kept(run, failure, runner, folder) for failure in each.failures))
        for each in run.configs
    )
    return replace(run, configs=tuple(configs))


def _kept(run: KernelRun, failure: KernelFailure, runner: TrialRunner, folder: Path) -> KernelFailure:
    """A large trial is kept as the rows that were judged."""
    prepared, judge = runner.prepared(failure.trial)
    graph, inputs = prepared.lowered.graph, prepared.reference_inputs
    if any(map(any, judge.sample)):
        part = sampled(graph, judge.sample)
        graph, inputs = part.graph, part.inputs(inputs)
    try:
        expected = evaluate(graph, inputs, keep_values=False, track_freedoms=False).outputs
    except Unsupported:
        expected = ()
    given, key = [], f"keeping {failure.trial}"
    if failure.outcome.kind is OutcomeKind.WRONG and runner.watcher.recall(key) is None:
        try:
            with runner.watcher.calling(key):
                given = call_kernel(runner.spec, runner.library, failure.trial, prepared).arrays
        except FailedCall:
            given = []
    stem = re.sub(
        r"[^\w.-]+", "", "-".join([run.kernel, *map(str, run.types.values()), failure.outcome.kind])
    )
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    path = next(folder / name for name in names if not (folder / name).exists())
    with writing_folder(path) as draft:
        write_file(draft / "model.mlir", to_text(graph))
        kernel = write_values(list(map(picked, given, judge.sample)), draft, "kernel")
        table = {
            "description": f"The reference of {run.kernel}, on inputs where {failure.message}.",
            "tags": ["kernel"],
            "inputs": write_values(inputs, draft, "in"),
            "expected": write_values(expected, draft, "want"),
            "tolerance": {"allow": ["rounding"]},
            "provenance": {"kernel": run.kernel, "trial": str(failure.trial), "kernel_outputs": kernel},
        }
        write_file(draft / "case.toml", format_table(table))
    return replace(failure, case=str(path))
