"""`--allow rounding` on published models: false alarms, and the smallest planted error that it sees."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import jax

from benchmarks.measuring import Figure
from benchmarks.models import PRETRAINED
from benchmarks.models.model import TYPES
from benchmarks.models.writing import write_cases
from benchmarks.rounding import false_alarms
from benchmarks.sensitivity import seen_figure, sensitivity


def measure(folder: Path, backend: str, names: Iterable[str] = PRETRAINED) -> Iterator[Figure]:
    """For a GPU the weights are random, so that its machine needs no network."""
    jax.config.update("jax_platforms", "cpu")
    for name in names:
        for type in ("f32", "bf16"):
            model, label = PRETRAINED[name](TYPES[type], random=backend != "cpu"), f"{name}, {type}"
            list(write_cases(model, folder / name / type, ["float64", "eager"]))
            yield from false_alarms(folder / name / type, label, backend)
            if (type, backend) == ("f32", "cpu"):
                seen = Counter[str]()
                yield from sensitivity(model, label, backend, seen)
                yield seen_figure(label, seen, must_see_all=True)
