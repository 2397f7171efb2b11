"""Benchmarks and tunings as text and as JSON. Later releases must keep every JSON key here."""

from collections.abc import Iterator, Sequence

from xladiff.model import BackendSpec, Status, Verdict
from xladiff.report import documents, text
from xladiff.timing import Candidate, Comparison, Figures, Latency, Measurement, Tuning
from xladiff.triage import as_xla_flags

FIGURE_COLUMNS = ("compile", "median", "p90", "p99", "TFLOP/s", "GB/s")


def as_result(measurement: Measurement, comparison: Comparison | None) -> documents.Document:
    figures = measurement.figures
    return documents.result(measurement.verdict) | {
        "dtype": figures and figures.dtype,
        "ops": figures.ops if figures else (),
        "compile_time_ms": figures and round(1e3 * figures.compile_seconds, 3),
        **latency_fields(figures.latency if figures else None),
        "tflops": figures and figures.tflops,
        "bandwidth_gb_s": figures and figures.bandwidth_gb_s,
        "numerics_passed": measurement.numerics_passed,
        **_distances(measurement.verdict),
        "platform_arch": figures and figures.identity.architecture,
        "device": figures and figures.identity.device,
        "version": figures and figures.identity.version,
        "timestamp": measurement.timestamp,
        "earlier_median_latency_us": comparison and comparison.earlier.median,
        "ratio": comparison and comparison.ratio,
        "change": comparison and comparison.change,
    }


def latency_fields(latency: Latency | None) -> documents.Document:
    names = ("median", "p10", "p90", "p99", "min", "max")
    fields = {f"{name}_latency_us": latency and round(getattr(latency, name), 3) for name in names}
    return fields | {"num_iters": latency.samples if latency else 0}


def _distances(verdict: Verdict) -> documents.Document:
    """Each distance at its largest over all outputs."""
    largest = {}
    for name in ("max_ulp", "max_abs_diff", "max_rel_diff"):
        distances = [getattr(output, name) for output in verdict.outputs]
        largest[name] = max((distance for distance in distances if distance is not None), default=None)
    return largest


def duration(microseconds: float) -> str:
    if microseconds < 1e3:
        return f"{microseconds:.1f} us"
    return f"{microseconds / 1e3:.2f} ms" if microseconds < 1e6 else f"{microseconds / 1e6:.2f} s"


def figure_cells(figures: Figures) -> list[str]:
    """The cells under `FIGURE_COLUMNS`."""
    latency = figures.latency
    times = map(duration, (1e6 * figures.compile_seconds, latency.median, latency.p90, latency.p99))
    return [*times, *(f"{rate:.3g}" if rate else "-" for rate in (figures.tflops, figures.bandwidth_gb_s))]


def numerics_label(verdict: Verdict) -> str:
    return "unchecked" if verdict.status is Status.SKIPPED else text.label(verdict)


def describe_change(comparison: Comparison | None) -> str:
    return "new" if comparison is None else f"{comparison.ratio:.2f}x {comparison.change}"


def describe_bench(results: Sequence[tuple[Measurement, Comparison | None]], compared: bool) -> list[str]:
    rows = [["case", "backend", "numerics", *FIGURE_COLUMNS, "to earlier"]]
    for measurement, comparison in results:
        verdict, figures = measurement.verdict, measurement.figures
        row = [text.subject(verdict), verdict.backend, numerics_label(verdict)]
        if figures is not None:
            row += [*figure_cells(figures), describe_change(comparison)]
        rows.append(row + ["-"] * (len(rows[0]) - len(row)))
    return text.table([row if compared else row[:-1] for row in rows]) if results else []


def tuning_document(tuning: Tuning) -> documents.Document:
    best = tuning.best
    return {
        "results": [_candidate(each) for each in (tuning.baseline, *tuning.candidates)],
        "best": best and best.verdict.backend,
        "speedup": best and best.speedup,
        "xla_flags": best and _flags(best),
        "faster_inexact": [each.verdict.backend for each in tuning.faster_inexact],
        "unknown_options": tuning.unknown,
    }


def _candidate(candidate: Candidate) -> documents.Document:
    speed = {"speedup": candidate.speedup, "change": candidate.change}
    verdict = candidate.verdict
    return documents.result(verdict) | latency_fields(candidate.latency) | speed | _distances(verdict)


def _flags(candidate: Candidate) -> str | None:
    return as_xla_flags(BackendSpec.parse(candidate.verdict.backend))


def describe_tuning(tuning: Tuning) -> Iterator[str]:
    baseline, best = tuning.baseline, tuning.best
    ranked = sorted(tuning.candidates, key=lambda each: -(each.speedup or 0))
    rows = [("backend", "median", "speedup", "bits"), _row(baseline, numerics_label(baseline.verdict))]
    yield from text.table(rows + [_row(each, _loss(each)) for each in ranked])
    yield from (f"note: this release does not take {spelling}" for spelling in tuning.unknown)
    if baseline.verdict.fails_sweep:
        yield from text.describe(baseline.verdict)
    if best is None:
        yield "best: none, since no option gives the right bits"
    elif best is baseline:
        yield f"best: -b {best.verdict.backend}, as nothing with the same bits is faster by more than noise"
    else:
        yield f"best: -b {best.verdict.backend}, {best.speedup:.2f} times as fast, and exact on these inputs"
        if flags := _flags(best):
            yield f"  {flags}"
    for each in tuning.faster_inexact:
        yield f"inexact: -b {each.verdict.backend} is {each.speedup:.2f} times as fast, but {_loss(each)}"


def _row(candidate: Candidate, bits: str) -> tuple[str, str, str, str]:
    if candidate.latency is None:
        return candidate.verdict.backend, "-", "-", bits
    speedup = f"{candidate.speedup:.2f}x" + (" (noise)" if candidate.change == "noise" else "")
    return candidate.verdict.backend, duration(candidate.latency.median), speedup, bits


def _loss(candidate: Candidate) -> str:
    """What the candidate does to the bits, in words."""
    verdict, distances = candidate.verdict, _distances(candidate.verdict)
    if candidate.keeps_bits:
        return "same"
    if verdict.status not in (Status.DIFFERS, Status.UNKNOWN):
        return f"{verdict.status}: {verdict.message}"
    if distances["max_ulp"]:
        return f"{verdict.message}, by up to {distances['max_ulp']:,} ULP"
    if distances["max_abs_diff"]:
        return f"{verdict.message}, by up to {distances['max_abs_diff']:.6g}"
    return verdict.message
