"""A failure as a case: the reference as its module, the trial's inputs, and the right outputs."""

import contextlib
import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xladiff.base import Array, Unsupported, write_file, writing_folder
from xladiff.cases import format_table, write_values
from xladiff.ir import to_text
from xladiff.kernels.results import KernelFailure, KernelRun
from xladiff.kernels.trials.calls import call_kernel
from xladiff.kernels.trials.runner import TrialRunner
from xladiff.kernels.trials.trial import EarlyOutcome, OutcomeKind
from xladiff.oracle import outputs_of, picked, sampled_program


def with_kept_cases(run: KernelRun, runner: TrialRunner, folder: Path) -> KernelRun:
    """Write each failure into the folder as a case. Returns the run with the paths of the cases."""
    configs = (
        replace(each, failures=tuple(_kept(run, failure, runner, folder) for failure in each.failures))
        for each in run.configs
    )
    return replace(run, configs=tuple(configs))


def _kept(run: KernelRun, failure: KernelFailure, runner: TrialRunner, folder: Path) -> KernelFailure:
    """Of a large trial, only the rows that were judged are kept."""
    judge = runner.judge_for(failure.trial)
    graph, inputs = sampled_program(
        judge.prepared.lowered.graph, judge.prepared.reference_inputs, judge.sample
    )
    expected: Sequence[Array] = ()
    with contextlib.suppress(Unsupported):
        expected = outputs_of(graph, inputs)
    wrong: Sequence[Array] = ()
    key = f"keeping {failure.trial}"
    if failure.outcome.kind is OutcomeKind.WRONG and key not in runner.log.outcomes:
        with contextlib.suppress(EarlyOutcome), runner.log.calling(key):
            wrong = call_kernel(runner.spec, runner.library, failure.trial, judge.prepared).arrays
    words = [run.kernel, *map(str, run.types.values()), failure.outcome.kind]
    stem = re.sub(r"[^\w.-]+", "", "-".join(words))
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    path = next(folder / name for name in names if not (folder / name).exists())
    with writing_folder(path) as draft:
        write_file(draft / "model.mlir", to_text(graph))
        kernel = write_values(list(map(picked, wrong, judge.sample)), draft, "kernel")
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
