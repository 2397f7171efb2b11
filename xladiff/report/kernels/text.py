"""What `verify` found, as text."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from xladiff.base import counted, one_line
from xladiff.kernels import (
    CONTIGUOUS,
    CONTIGUOUS_ONLY,
    FAMILIES,
    IN_PLACE,
    ConfigRun,
    KernelFailure,
    KernelRun,
    KernelTrial,
    OutcomeKind,
    TrialOutcome,
)
from xladiff.model import Status
from xladiff.report import text
from xladiff.report.timings import FIGURE_COLUMNS, figure_cells

Facts = Iterable[tuple[str, str]]  # each a label and its text
Repeat = Callable[[KernelRun, KernelTrial], str]  # the line that repeats a trial

_LABEL_WIDTH = 10
_UNCOUNTED = {
    OutcomeKind.UNPROVEN: "proved nothing",
    OutcomeKind.REFUSED: "with strides refused by the kernel",
    OutcomeKind.NOT_TRIED: "left out",
}


def pairs(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())


def subject(run: KernelRun, config: ConfigRun | None = None) -> str:
    settings = pairs({**run.types, **run.shape, **(config.config if config else {})})
    return one_line(run.kernel + (f" [{settings}]" if settings else ""))


def summary(run: KernelRun, config: ConfigRun | None = None) -> str:
    """The result in a few words: for this config, or else for the first that does not pass."""
    if run.obstacle is not None:
        return run.obstacle.message
    configs = [config] if config else run.configs
    if failures := [failure for each in configs for failure in each.failures]:
        return failures[0].message
    doubts = [each.doubt for each in configs if each.doubt]
    return doubts[0] if doubts else f"right in {counted(sum(each.trials for each in configs), 'trial')}"


def describe_run(run: KernelRun, repeat: Repeat, verbose: bool = False) -> Iterator[str]:
    if run.obstacle is not None:
        yield one_line(f"{run.status}: {subject(run)}: {run.obstacle.message}")
        if run.obstacle.hint:
            yield f"  {one_line(run.obstacle.hint)}"
    previous: list[tuple[str, str]] = []
    for config in run.configs:
        headline = f"{subject(run, config)} on {run.platform}"
        for failure in config.failures:
            yield one_line(f"{failure.status}: {headline}: {failure.message}")
            yield from _labelled(failure_facts(run, failure, repeat))
        if not config.failures:
            yield one_line(f"{config.status}: {headline}: {summary(run, config)}")
            facts = list(coverage_facts(run, config))
            if facts != previous:
                yield from _labelled(facts)
            previous = facts
        if verbose:
            yield from (f"    {trial_line(*pair)}" for pair in config.outcomes)
    yield from describe_configs(run)


def _labelled(facts: Facts) -> Iterator[str]:
    for label, words in facts:
        # A line to copy must stay one line.
        lines = [words] if label in ("repeat", "case") else text.wrapped(words, " " * (_LABEL_WIDTH + 2))
        yield f"  {label + ':':<{_LABEL_WIDTH}}{one_line(lines[0].lstrip())}"
        yield from lines[1:]


def trial_line(trial: KernelTrial, outcome: TrialOutcome) -> str:
    return one_line(f"{outcome.kind:<10} {trial}" + (f": {outcome.message}" if outcome.message else ""))


def setting(trial: KernelTrial) -> str:
    """The trial in words, as in "M=1 N=33, all ones"."""
    values = FAMILIES[trial.values].description + (f" in {trial.only}" if trial.only else "")
    layout = "" if trial.layout == CONTIGUOUS else trial.layout
    return ", ".join(filter(None, [pairs(trial.sizes), values, layout]))


def _where(outcome: TrialOutcome) -> str:
    if (wrong := outcome.wrong) is None:
        return ""
    if wrong.judged == 1:
        return wrong.output
    count = f"{wrong.count:,} of {counted(wrong.judged, 'sampled element' if outcome.sampled else 'element')}"
    return f"{wrong.place} of {wrong.output} ({count})" if wrong.place else f"{count} of {wrong.output}"


def failure_facts(run: KernelRun, failure: KernelFailure, repeat: Repeat) -> Facts:
    if failure.conditions:
        yield "when", "; ".join(failure.conditions)
    yield "smallest", setting(failure.trial)
    if failure.outcome.wrong is not None:
        yield "where", f"{_where(failure.outcome)}; {failure.outcome.wrong.example}"
    if failure.freedom is not None and "biased" in failure.outcome.message:
        yield "bias", failure.outcome.message
    if failure.first_trial.data != failure.trial.data:
        yield "first", ": ".join(filter(None, [setting(failure.first_trial), _where(failure.first_outcome)]))
    if advice := hint(failure):
        yield "hint", advice
    yield "repeat", repeat(run, failure.trial)
    if failure.case:
        yield "case", failure.case


def hint(failure: KernelFailure) -> str:
    if failure.freedom is not None:
        return f'if that is meant, say allow="{failure.freedom}"'
    if failure.outcome.kind is OutcomeKind.WRITES_INPUT:
        return f'if that is meant, say allow="{IN_PLACE}"'
    if failure.trial.layout != CONTIGUOUS:
        return f'use the strides, or refuse such inputs; if no caller has them, say allow="{CONTIGUOUS_ONLY}"'
    if failure.outcome.kind is OutcomeKind.RAISES and failure.trial.sizes:
        return "if it is not meant for these sizes, list those that it supports in sizes"
    return ""


def sharpness(config: ConfigRun) -> float | None:
    """The relative error that would have shown in a typical element and trial, with ordinary values."""
    found = [each.sharpness or 0.0 for trial, each in config.passes if FAMILIES[trial.values].is_generic]
    return statistics.median_low([each for each in found if each] or [0.0]) if found else None


def coverage_facts(run: KernelRun, config: ConfigRun) -> Facts:
    """What was tried, what the kernel needed, and what was not looked at."""
    trials = [trial for trial, _ in config.passes]
    if trials:
        yield "tried", _tried(trials)
    if config.status is Status.WITHIN_TOLERANCE:
        needs = [f"{each.meaning} ({each})" for each in config.freedoms_taken]
        yield "needs", "; ".join(["rounding, and any order of summing", *needs])
    if (least := sharpness(config)) is not None and not config.doubt:
        error = f"a relative error of {least:.2g} in a typical element" if least else "any wrong bit"
        yield "sharp", f"{error} would have shown"
    if samples := [each.sampled for _, each in config.passes if each.sampled]:
        where = f"such as {samples[-1]}, with the edges among them"
        yield "sampled", f"{counted(len(samples), 'large trial')} judged sampled rows, {where}"
    if any(len(each.digests) > 1 for _, each in config.passes):
        yield "note", "its bits change from call to call, within rounding"
    uncounted = Counter((each.kind, each.message) for _, each in config.outcomes if each.kind in _UNCOUNTED)
    for (kind, reason), count in uncounted.most_common(4):
        yield "note", f"{counted(count, 'trial')} {_UNCOUNTED[kind]}: {reason}"
    if run.left_out:
        yield "note", f"the time ran out before {counted(run.left_out, 'further trial')}; give more seconds"


def _tried(trials: Sequence[KernelTrial]) -> str:
    ranges = []
    for name in trials[0].sizes:
        sizes = sorted({trial.sizes[name] for trial in trials})
        listed = ", ".join(map(str, sizes)) if len(sizes) < 4 else f"{sizes[0]} to {sizes[-1]}"
        ranges.append(f"{name} {listed}")
    shapes = counted(len({str(trial.sizes) for trial in trials}), "shape")
    if ranges:
        shapes += f" ({'; '.join(ranges)})"
    values = ", ".join(dict.fromkeys(trial.values for trial in trials))
    layouts = ", ".join(dict.fromkeys(trial.layout for trial in trials))
    repeats = "; repeated calls" if any(trial.repeats > 1 for trial in trials) else ""
    return f"{shapes}; values: {values}; layouts: {layouts}{repeats}"


def _config_name(config: ConfigRun) -> str:
    return pairs(config.config) or "the default"


def describe_configs(run: KernelRun) -> Iterator[str]:
    """The table of timings, the fastest config, and the configs that give the same bits."""
    if timed := [(each, each.timing) for each in run.configs if each.timing]:
        rows = [["config", "sizes", "numerics", *FIGURE_COLUMNS]]
        for config, timing in timed:
            sizes = pairs(timing.sizes) or "-"
            rows.append([_config_name(config), sizes, str(config.status), *figure_cells(timing.figures)])
        yield from text.table(rows, "  ")
        if len(run.configs) > 1:
            yield one_line(f"  fastest: {_config_name(run.fastest) if run.fastest else 'none passes'}")
    if sum(map(len, run.same_bits)) > 1:
        groups = [" and ".join(map(_config_name, group)) for group in run.same_bits if len(group) > 1]
        yield one_line(f"  same bits: {'; '.join(groups) or 'no two configs'}")


def tally(runs: Sequence[KernelRun]) -> list[str]:
    if len(runs) < 2:
        return []
    counts = Counter(run.status for run in runs).most_common()
    return [f"{counted(len(runs), 'result')}: {', '.join(f'{count} {status}' for status, count in counts)}"]


def describe_registry(registry: Sequence[Mapping[str, Any]]) -> list[str]:
    rows = [["kernel", "op", "inputs", "types", "sizes", "configs"]]
    for entry in registry:
        types = pairs({name: ",".join(listed) for name, listed in entry["types"].items()})
        sizes = {name: _spelled_sizes(values) for name, values in entry["sizes"].items()}
        stated = pairs({name: spelled for name, spelled in sizes.items() if spelled != "1:"}) or "any"
        row = [entry["name"], entry["op"], pairs(entry["inputs"]), types, stated, str(len(entry["configs"]))]
        rows.append([cell or "-" for cell in row])
    return text.table(rows)


def _spelled_sizes(values: Any) -> str:
    """A list with commas, and a range as a slice."""
    if isinstance(values, list):
        return ",".join(map(str, values))
    bounds = f"{values['start']}:{values['stop'] or ''}"
    return f"{bounds}:{values['step']}" if values["step"] > 1 else bounds
