"""What `verify` found, as JSON and for JUnit. Later releases must keep every JSON key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xladiff.kernels import ConfigRun, KernelFailure, KernelRun
from xladiff.model import Verdict
from xladiff.report import documents, timings
from xladiff.report.documents import Document
from xladiff.report.junit import JunitResult
from xladiff.report.kernels import text
from xladiff.timing import Measurement


def results(runs: Sequence[KernelRun], repeat: text.Repeat, bench: bool) -> Document:
    """One result for each kernel, type and shape; with timings, for each config too."""
    if not bench:
        return {"results": [_result(run, repeat) for run in runs]}
    return {"results": [_timed(run, config, repeat) for run in runs for config in run.configs or [None]]}


def _verdict(run: KernelRun, repeat: text.Repeat) -> Verdict:
    hint, command = run.obstacle.hint if run.obstacle else "", ""
    if run.failures:
        hint, command = text.hint(run.failures[0]), repeat(run, run.failures[0].trial)
    verdict = Verdict(run.kernel, run.platform, run.status, text.summary(run), hint)
    return replace(verdict, seconds=run.seconds, command=command, shape_params=run.shape or None)


def _result(run: KernelRun, repeat: text.Repeat) -> Document:
    sharpness = [found for each in run.configs if (found := text.sharpness(each)) is not None]
    return documents.result(_verdict(run, repeat)) | {
        "kernel": run.kernel,
        "op": run.op or None,
        "types": {name: element.name for name, element in run.types.items()},
        "dtype": next((element.name for element in run.types.values()), None),
        "device": run.device or None,
        "passed": run.status.passed,
        "trials": run.trials,
        "trials_left_out": run.left_out,
        "needs": list(dict.fromkeys(str(freedom) for each in run.configs for freedom in each.freedoms_taken)),
        "sharpness": max(sharpness, default=None),
        "sampled": any(outcome.sampled for each in run.configs for _, outcome in each.outcomes),
        "failures": [_failure(run, failure, repeat) for failure in run.failures],
        "configs": [
            {"config": each.config, "status": str(each.status), "trials": each.trials} for each in run.configs
        ],
        "same_bits": [[each.config for each in group] for group in run.same_bits],
    }


def _failure(run: KernelRun, failure: KernelFailure, repeat: text.Repeat) -> Document:
    wrong = failure.outcome.wrong
    return {
        "kind": str(failure.outcome.kind),
        "message": failure.message,
        "freedom": failure.freedom and str(failure.freedom),
        "config": failure.config,
        "sizes": failure.trial.sizes,
        "values": failure.trial.values,
        "layout": failure.trial.layout,
        "when": failure.conditions,
        "output": wrong and wrong.output,
        "where": (wrong and wrong.place) or None,
        "trial": str(failure.trial),
        "first_trial": str(failure.first_trial),
        "command": repeat(run, failure.trial),
        "case": failure.case or None,
    }


def _timed(run: KernelRun, config: ConfigRun | None, repeat: text.Repeat) -> Document:
    """The keys of `bench`'s record, beside those of `verify`."""
    alone = run if config is None else replace(run, configs=(config,))
    timing = config.timing if config else None
    figures, timestamp = (timing.figures, timing.timestamp) if timing else (None, "")
    record = timings.as_result(Measurement(_verdict(alone, repeat), figures, timestamp), None)
    record |= _result(alone, repeat) | {
        "config": config and config.config,
        "numerics_passed": False if alone.failures else alone.status.passed or None,
        "fastest": config is not None and config is run.fastest,
        "fastest_config": run.fastest and run.fastest.config,
        "same_bits": _result(run, repeat)["same_bits"],
    }
    if timing:
        record |= zip(("max_ulp", "max_abs_diff", "max_rel_diff"), timing.largest_errors, strict=False)
        record |= {"shape_params": timing.sizes or None, "dtype": timing.figures.dtype}
    return record


def junit_results(runs: Sequence[KernelRun], repeat: text.Repeat) -> Iterator[JunitResult]:
    for run in runs:
        name, body = text.subject(run), "\n".join(text.describe_run(run, repeat))
        yield JunitResult(name, run.seconds, run.exit_status, str(run.status), text.summary(run), body)
