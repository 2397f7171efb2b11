"""`--allow rounding` on families of small models: false alarms, and the smallest planted error seen."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import jax

from benchmarks.measuring import Figure, python
from benchmarks.models import FAMILIES
from benchmarks.models.model import TYPES
from benchmarks.models.writing import write_cases
from benchmarks.sensitivity import seen_figure, sensitivity

_BACKENDS = {"cpu": ("cpu", "cpu+eager"), "cuda": ("cuda", "cuda+precision=highest")}
_GOLDENS = ("float64", "eager", "jitted")


def measure(folder: Path, backend: str, types: tuple[str, ...] = ("f32", "bf16", "f16")) -> Iterator[Figure]:
    jax.config.update("jax_platforms", "cpu")  # goldens are the CPU's, whatever is then tested
    for type in types:
        seen = Counter[str]()
        for name, family in FAMILIES.items():
            model = family(TYPES[type])
            list(write_cases(model, folder / type / name, _GOLDENS))
            yield from sensitivity(model, f"{name}, {type}", backend, seen)
        yield seen_figure(type, seen, must_see_all=(type, backend) == ("f32", "cpu"))
        yield from false_alarms(folder / type, type, backend)


def false_alarms(corpus: Path, label: str, backend: str) -> Iterator[Figure]:
    """Every case of the corpus is healthy."""
    chosen = [word for each in _BACKENDS[backend] for word in ("-b", each)]
    words = "-m", "xladiff", "sweep", corpus, *chosen, "--allow", "rounding", "--json"
    results = python(*words, statuses=(0, 1, 3)).json["results"]
    failing = [each for each in results if each["status"] not in ("exact", "within-tolerance")]
    for each in failing:
        print(f"{each['case']} on {each['backend']}: {each['message']}", file=sys.stderr)
    details = [each["rounding_detail"] for each in results if each.get("rounding_detail")]
    largest = max(
        (float(detail[key] or 0) for detail in details for key in ("ratio", "other_ratio")), default=0
    )
    notes = (
        f"of {len(results)}; {sum(bool(detail['needs']) for detail in details)} needed TF32, "
        f"largest error {largest:.2g} of its limit"
    )
    unknown = sum(each["status"] == "unknown" for each in failing)
    yield Figure(f"{label}: healthy runs that fail", len(failing) - unknown, notes, at_most=0)
    # A golden that no backend gives is a question about values, and a narrow envelope may be too blunt.
    yield Figure(f"{label}: healthy runs that are unknown", unknown, at_most=0 if "f32" in label else None)
