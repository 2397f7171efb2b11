"""A model as cases: one module and its inputs, and a folder with a golden for each way to run it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import jax
import numpy as np

from benchmarks.models.model import GRADED_BUGS, NO_BUG, Bug, Model, Tree
from xladiff.cases import write_values

HEALTHY_RUNS = ("float64", "eager", "jitted")


def write_case(model: Model, folder: Path, golden: Tree = None, bug: Bug = NO_BUG) -> Path:
    """One folder that holds everything. The bug goes into the module; the golden defaults to float64's."""
    inputs = _write_program(model, folder, bug)
    golden = healthy_golden(model, "float64") if golden is None else golden
    return _write_table(folder, inputs=inputs, expected=_write_values(golden, folder, "want"))


def write_cases(
    model: Model, folder: Path, runs: Iterable[str] = HEALTHY_RUNS, bugs: Iterable[Bug] = ()
) -> Iterator[Path]:
    """The module is healthy. The goldens are tagged `healthy`, or `planted` if they come from a bug."""
    inputs = [spec.replace("@", "@../") for spec in _write_program(model, folder, NO_BUG)]

    def write(name: str, golden: Tree, tag: str) -> Path:
        expected = _write_values(golden, folder / name, "want")
        return _write_table(
            folder / name, module="../model.mlir", inputs=inputs, expected=expected, tags=[tag]
        )

    yield from (write(run, healthy_golden(model, run), "healthy") for run in runs)
    yield from (write(str(bug), model.jitted(bug), "planted") for bug in bugs)


def every_bug(model: Model, sizes: Iterable[float]) -> list[Bug]:
    graded = [Bug(kind, size) for size in sizes for kind in GRADED_BUGS]
    return graded + [Bug(kind) for kind in model.bugs if kind not in GRADED_BUGS]


def healthy_golden(model: Model, run: str) -> Tree:
    if run != "float64":
        return {"eager": model.eager, "jitted": model.jitted}[run]()
    types = jax.eval_shape(model, model.inputs)
    return jax.tree.map(lambda value, type: value.astype(type.dtype), model.in_float64(), types)


def _write_program(model: Model, folder: Path, bug: Bug) -> list[str]:
    inputs = _write_values(model.inputs, folder, "in")
    (folder / "model.mlir").write_text(model.module(bug))
    return inputs


def _write_values(tree: Tree, folder: Path, stem: str) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    return write_values([np.asarray(leaf) for leaf in jax.tree.leaves(tree)], folder, stem)


def _write_table(folder: Path, **table: object) -> Path:
    (folder / "case.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    )
    return folder
