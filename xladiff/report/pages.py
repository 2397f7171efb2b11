"""Results as one self-contained HTML page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from xladiff.base import Picture, write_file
from xladiff.model import Diff, Status, Verdict
from xladiff.report import rendering, text, timings
from xladiff.report.triage import explanations
from xladiff.timing import Comparison, Figures, Measurement
from xladiff.triage import Excerpt

_SHADES = (1, 25, 50, 100)  # the least percent of failing elements for each


@dataclass(frozen=True)
class _ResultCell:
    verdict: Verdict
    label: str
    excerpt: Excerpt | None = None
    figure: str = ""  # stands beside the label
    facts: Sequence[tuple[str, str]] = ()

    @property
    def tone(self) -> str:
        if self.verdict.fails_sweep:
            return "bad" if self.verdict.status.wrong_bits or self.verdict.xfail else "broken"
        return "good" if self.verdict.passed else "quiet"

    @property
    def has_details(self) -> bool:
        return self.verdict.status is not Status.EXACT or bool(self.facts or self.verdict.xfail)

    @property
    def findings(self) -> list[tuple[str, str]]:
        if self.excerpt is None or self.excerpt.explanation is None:
            return []
        return list(explanations.findings(self.excerpt.explanation, self.excerpt.module))


def write_sweep(path: Path, verdicts: Sequence[Verdict], excerpts: Mapping[int, Excerpt]) -> None:
    write_file(path, render("sweep", text.tally(verdicts), verdicts, excerpts))


def write_diff(path: Path, outcome: Diff, excerpts: Mapping[int, Excerpt]) -> None:
    write_file(path, render("diff", text.conclude_diff(outcome), outcome.results, excerpts, outcome.command))


def write_explanation(path: Path, verdict: Verdict, excerpt: Excerpt) -> None:
    write_file(path, render("explain", [], [verdict], {0: excerpt}))


def write_bench(
    path: Path, results: Sequence[tuple[Measurement, Comparison | None]], excerpts: Mapping[int, Excerpt]
) -> None:
    cells = []
    for index, (measurement, comparison) in enumerate(results):
        verdict, figures = measurement.verdict, measurement.figures
        speed = [timings.duration(figures.latency.median)] if figures else []
        speed += [timings.describe_change(comparison)] if comparison else []
        facts = list(_figures(figures)) if figures else []
        cells.append(
            _ResultCell(
                verdict, timings.numerics_label(verdict), excerpts.get(index), ", ".join(speed), facts
            )
        )
    write_file(path, _page("bench", [], cells))


def _figures(figures: Figures) -> Iterator[tuple[str, str]]:
    yield "device", f"{figures.identity.device}, {figures.identity.family} {figures.identity.version}"
    yield "compile", timings.duration(1e6 * figures.compile_seconds)
    spread = (
        f"{name} {timings.duration(getattr(figures.latency, name))}"
        for name in ("min", "median", "p90", "p99", "max")
    )
    yield "latency", f"{', '.join(spread)} over {figures.latency.samples:,} runs"
    for name, rate in (("TFLOP/s", figures.tflops), ("GB/s", figures.bandwidth_gb_s)):
        if rate:
            yield name, f"{rate:.3g}"


def render(
    verb: str,
    summary: Iterable[str],
    verdicts: Sequence[Verdict],
    excerpts: Mapping[int, Excerpt] | None = None,
    command: str = "",
) -> str:
    """Returns the page of the command `verb`. `excerpts` go with the verdicts of their indices."""
    excerpts = excerpts or {}
    cells = [
        _ResultCell(verdict, text.label(verdict), excerpts.get(at)) for at, verdict in enumerate(verdicts)
    ]
    return _page(verb, list(summary), cells, command)


def _page(verb: str, summary: Sequence[str], cells: Sequence[_ResultCell], command: str = "") -> str:
    rows: dict[str, dict[str, _ResultCell]] = {}
    for cell in cells:
        rows.setdefault(text.subject(cell.verdict), {})[cell.verdict.backend] = cell
    failures_first = sorted(
        rows.items(), key=lambda row: not any(c.verdict.fails_sweep for c in row[1].values())
    )
    return rendering.render(
        "page.html.jinja",
        verb=verb,
        summary=summary,
        command=command,
        rows=failures_first,
        backends=list(dict.fromkeys(cell.verdict.backend for cell in cells)),
        labels=Counter(cell.label for cell in cells).most_common(),
        details=text.details,
        outlines=outlines,
    )


def outlines(picture: Picture) -> list[str]:
    """Returns an SVG path for each shade, which covers the tiles that are at least that dark."""

    def strips(least: int) -> Iterator[str]:
        for y, row in enumerate(picture.cells):
            for is_dark, run in groupby(enumerate(row), key=lambda tile: tile[1] >= least):
                xs = [x for x, _ in run]
                if is_dark:
                    yield f"M{xs[0]} {y}h{len(xs)}v1H{xs[0]}z"

    return ["".join(strips(least)) for least in _SHADES]
