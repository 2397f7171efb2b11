"""Whatever was edited between sweeps, the cache, `--resume` and `--baseline` hide nothing."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.support import write, xladiff

# XLA multiplies by a rounded tenth, which is 1 ULP off for 9, unless its simplifier is off.
MODULE = """func.func @main(%a: tensor<2xf32>) -> tensor<2xf32> {
  %c = stablehlo.constant dense<DIVISOR> : tensor<2xf32>
  %0 = stablehlo.divide %a, %c : tensor<2xf32>
  return %0 : tensor<2xf32>
}"""
NO_SIMPLIFIER = "xla_disable_hlo_passes=algsimp"
NAMES = st.sampled_from("ab")


@dataclass(frozen=True)
class Stored:
    divisor: str = "10.0"
    inputs: tuple = (5, 9)
    golden: tuple = (0.5, 0.9)
    tolerance: str = ""
    compile_options: str = ""
    xfail: str = ""
    output_names: str = "[]"
    is_there: bool = True

    def write(self, folder):
        if not self.is_there:
            return shutil.rmtree(folder, ignore_errors=True)
        write(folder / "model.mlir", MODULE.replace("DIVISOR", self.divisor))
        np.float32(self.inputs).tofile(folder / "in.bin")
        np.float32(self.golden).tofile(folder / "want.bin")
        tables = [f"[{key}]\n{getattr(self, key)}" for key in ("tolerance", "compile_options", "xfail")]
        keys = [
            'inputs = ["2xf32=@in.bin"]',
            'expected = ["2xf32=@want.bin"]',
            f"output_names = {self.output_names}",
        ]
        return write(folder / "case.toml", "\n".join(keys + tables))


EDITS = {
    "divisor": ["10.0", "8.0", "nonsense"],
    "inputs": [(5, 9), (5, 10), (9, 9)],
    "golden": [(0.5, 0.9), (0.5, 1), (0.625, 1.125), (np.nan, 0.9), (0.5, 1e6)],
    "tolerance": ["", "ulp = 1", "atol = 1", 'allow = ["rounding"]'],
    "compile_options": ["", 'xla_disable_hlo_passes = "algsimp"'],
    "xfail": ["", 'cpu = "why"'],
    "output_names": ["[]", '["tenth"]'],
    "is_there": [True, False],
}
EDIT = st.sampled_from([{key: value} for key, values in EDITS.items() for value in values])
OPTIONS = st.sampled_from(
    [(), (), ("--exact",), ("--ulp", 1), ("--repeat", 2), ("-b", f"cpu+{NO_SIMPLIFIER}")]
)
ORDER = ["exact", "within-tolerance", "differs"]


def verdicts(outcome):
    keys = (
        "case",
        "backend",
        "status",
        "xfail",
        "message",
        "outputs",
        "command",
        "rounding",
        "rounding_detail",
    )
    return [{key: result[key] for key in keys} for result in outcome.json["results"]]


def is_plainly_worse(before, now):
    """Less than the product demands, and said another way."""
    if now["xfail"] == "expected":
        return False
    if before is None or before["xfail"] != now["xfail"] or {before["status"], now["status"]} - set(ORDER):
        fails = now["xfail"] or now["status"] not in ORDER[:2]
        return bool(fails) and (
            before is None or (before["status"], before["xfail"]) != (now["status"], now["xfail"])
        )
    wrong = [{tuple(m["index"]) for m in each["outputs"][0]["first"]} for each in (before, now)]
    return ORDER.index(now["status"]) > ORDER.index(before["status"]) or not wrong[1] <= wrong[0]


class Sweeps(RuleBasedStateMachine):
    resumed = cached = 0

    def __init__(self):
        super().__init__()
        self.root, self.flags = Path(tempfile.mkdtemp()), os.environ.get("XLA_FLAGS")
        self.cases = {
            "a": Stored(),
            "b": Stored(divisor="8.0", golden=(0.625, 1.125)),
            "c": Stored(golden=(0.5, 0.90000004)),
        }
        self.baseline = []
        for name, case in self.cases.items():
            case.write(self.root / "corpus" / name)
        write(self.root / "baseline.json", '{"schema": 1, "results": []}')

    def teardown(self):
        self.set_flags(self.flags)
        shutil.rmtree(self.root)

    def set_flags(self, flags):
        os.environ.pop("XLA_FLAGS", None)
        os.environ.update({} if flags is None else {"XLA_FLAGS": flags})

    @initialize()
    def start(self):
        self.sweep((), True)

    @rule(
        edits=st.lists(st.tuples(NAMES, EDIT), max_size=2),
        options=OPTIONS,
        save=st.booleans(),
        luck=st.integers(0, 11),
    )
    def edit_and_sweep(self, edits, options, save, luck):
        for name, edit in edits:
            self.cases[name] = replace(self.cases[name], **edit)
            self.cases[name].write(self.root / "corpus" / name)
        if luck == 7:  # seldom, since it takes new workers
            self.set_flags(self.flags if os.environ.get("XLA_FLAGS") != self.flags else f"--{NO_SIMPLIFIER}")
        self.sweep(options, save)

    def sweep(self, options, save):
        words = ("sweep", self.root / "corpus", *options, "-j1", "--json")
        state = ("--cache-dir", self.root / "cache", "--resume", "--journal", self.root / "journal")
        kept = xladiff(*words, *state, "--baseline", self.root / "baseline.json")
        fresh = xladiff(*words, "--no-cache", "--journal", self.root / "fresh")
        assert verdicts(kept) == verdicts(fresh)
        Sweeps.resumed += sum(result["resumed"] for result in kept.json["results"])
        Sweeps.cached += sum(result["cached"] for result in kept.json["results"])
        earlier = {(result["case"], result["backend"]): result for result in self.baseline}
        now = {(result["case"], result["backend"]): result for result in fresh.json["results"]}
        worse = {key for key, result in now.items() if is_plainly_worse(earlier.get(key), result)}
        flagged = {(each["case"], each["backend"]) for each in kept.json["regressions"]}
        told = {(each["case"], each["backend"]) for each in kept.json["not_compared"]}
        assert worse <= flagged and earlier.keys() - now.keys() <= flagged | told
        assert (kept.status != 0) == bool(flagged)
        if json.dumps(verdicts(fresh)) == getattr(self, "saved", None):
            assert kept.status == 0
        if save:
            self.baseline, self.saved = fresh.json["results"], json.dumps(verdicts(fresh))
            write(self.root / "baseline.json", fresh.out)


@pytest.mark.slow
def test_any_history_gives_the_verdicts_of_a_fresh_sweep():
    steps = int(os.environ.get("XLADIFF_TEST_HISTORIES", 5))
    run_state_machine_as_test(Sweeps, settings=settings(max_examples=steps, stateful_step_count=12))
    assert Sweeps.resumed and Sweeps.cached
