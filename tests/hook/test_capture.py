"""From a running program to cases, and from another run of it to a verdict."""

import functools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xladiff as api
from tests.support import OTHER_PYTHON, ROOT, needs_other_jax, started, table_of, wait_for, write, xladiff
from xladiff.hook.flags import split_flags

X = np.arange(4, dtype=np.int32)
TENTHS = np.arange(64, dtype=np.float32)

EVERYTHING = """
import functools, hashlib, os, subprocess, sys, threading
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
import jax, jax.numpy as jnp, numpy as np, sitecustomize
from jax.sharding import Mesh, NamedSharding, PartitionSpec

if sys.argv[1] == "child":
    jax.jit(lambda x: x + 5)(np.int32(1))
    os._exit(0)
assert sitecustomize.IS_THE_USERS

@functools.partial(jax.jit, donate_argnums=0, static_argnames="times")
def step(params, key, unused, *, times, scale):
    w = params["w"] * scale + jax.random.key_data(key)[1] * times
    return {"params": {"w": w}, "key": key}

@jax.jit
def sharded(x):
    return x * 2, x.sum()

@jax.jit
def in_thread(x):
    return x * 3

state = {"params": {"w": jax.device_put(np.ones(4, "f4"))}, "key": jax.random.key(7)}
for times in [2] * 6 + [3]:
    given = state["params"]
    state = step(given, state["key"], np.ones(3), times=times, scale=0.3)
    assert given["w"].is_deleted()
threads = [threading.Thread(target=in_thread, args=[np.int32(number)]) for number in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
halves = NamedSharding(Mesh(np.array(jax.devices("cpu")), "x"), PartitionSpec("x"))
outputs = [state["params"]["w"], *sharded(jax.device_put(np.arange(8, dtype="f4"), halves))]
with open(sys.argv[1], "w") as file:
    print([np.asarray(output).tobytes() for output in outputs], file=file)
if sys.argv[2:]:
    subprocess.run([sys.executable, __file__, "child"], check=True)
sys.exit(7)
"""

FIVE = """
import jax, jax.numpy as jnp, numpy as np

def normal(key): return jax.random.normal(key, (256,))
def gelu(x): return jax.nn.gelu(x, approximate=False)
def innocent(x): return x + 1

x = np.linspace(-4, 4, 256, dtype="f4")
jax.jit(innocent)(jax.jit(normal)(np.uint32([0, 0])))
for function in (gelu, jax.scipy.special.erfc, jnp.exp2, jnp.sinc):
    jax.jit(function)(x)
"""


def names(folder):
    return sorted(path.parent.name for path in folder.glob("*/case.toml"))


def test_a_command_is_captured_unchanged_and_replays(tmp_path, monkeypatch):
    script, folder = write(tmp_path / "my script.py", EVERYTHING), tmp_path / "run é"
    write(tmp_path / "site" / "sitecustomize.py", "IS_THE_USERS = True")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path / "site"))
        patch.setenv("JAX_PLATFORMS", "cpu")
        assert subprocess.call([sys.executable, script, tmp_path / "plain"]) == 7
        outcome = xladiff("capture", "-o", folder, "--", sys.executable, script, tmp_path / "seen", "child")
    assert outcome.status == 7 and outcome.out == ""
    assert (tmp_path / "seen").read_text() == (tmp_path / "plain").read_text()
    own = "in_thread-0 in_thread-1 in_thread-2 lambda-0 sharded-0 step-0 step-1 step-2 step.2-0"
    assert [name for name in names(folder) if not name.startswith("_")] == own.split()
    table = table_of(folder / "step-1")
    assert table["input_names"] == ["params.w", "key", "scale"]
    assert table["output_names"] == ["key", "params.w"]
    assert table["inputs"][0] == table_of(folder / "step-0")["expected"][1]
    assert table["provenance"]["trusted"] == "cpu"
    assert "num_partitions = 2" in (folder / "sharded-0" / "model.mlir").read_text()
    assert xladiff("sweep", folder, "--json", "--no-cache").statuses == ["exact"] * len(names(folder))


def test_ctrl_c_keeps_what_is_whole(tmp_path):
    script = "import jax, time\nf = jax.jit(lambda x: x + 1)\nwhile True:\n    f(1)\n    time.sleep(0.01)"
    with started(
        "capture", "-o", tmp_path / "run", "--calls", 10**6, "--", sys.executable, "-c", script
    ) as run:
        wait_for(lambda: len(names(tmp_path / "run")) > 2)
        for process in (run, *run.children()):
            process.send_signal(signal.SIGINT)
        assert run.wait(60) == 128 + signal.SIGINT
    assert sorted(set(os.listdir(tmp_path / "run")) - set(names(tmp_path / "run"))) == [
        "arrays",
        "calls.jsonl",
        "capture.json",
    ]
    assert set(xladiff("sweep", tmp_path / "run", "--json").statuses) == {"exact"}


@needs_other_jax
def test_an_upgrade_that_changes_the_lowering_is_caught(tmp_path):
    script = write(tmp_path / "five.py", FIVE)
    version = "from importlib.metadata import version; print(version('jax'))"
    if {jax.__version__, subprocess.check_output([OTHER_PYTHON, "-c", version], text=True).strip()} != {
        "0.10.2",
        "0.12.1",
    }:
        pytest.skip("needs jax 0.10.2 and 0.12.1")
    assert xladiff("capture", "-o", tmp_path / "run", "--", OTHER_PYTHON, script).status == 0
    outcome = xladiff("capture", "--against", tmp_path / "run", "--json", "--", sys.executable, script)
    results = {result["function"]: result for result in outcome.json["results"]}
    assert outcome.status == 1 and Path(outcome.json["first"]).name == "normal-0"
    assert (results["innocent"]["status"], results.pop("innocent")["equal_inputs"]) == ("skipped", False)
    assert sorted(results) == ["erfc", "exp2", "gelu", "normal", "sinc"]
    for function, result in results.items():
        # XLA's own sine also changed between the two, in 4 of these elements.
        assert result["changed"] == "lowering" or (function, result["changed"]) == ("sinc", "both")
        assert result["status"] == "differs" and "the lowering" in result["message"]


def test_other_flags_are_blamed_on_the_compiler(tmp_path):
    script = "import jax, numpy as np\njax.jit(lambda x: {'y': x / 10})(np.arange(64, dtype='f4'))"
    run, flagged = tmp_path / "run", tmp_path / "flagged"
    with api.capture(run):
        jax.jit(lambda x: {"y": x / 10})(TENTHS)
    flags = "XLA_FLAGS=--xla_disable_hlo_passes=algsimp --xla_cpu_max_isa=AVX2"
    outcome = xladiff(
        "capture", "--against", run, "-o", flagged, "--", "env", flags, sys.executable, "-c", script
    )
    assert outcome.status == 1 and "XLA_FLAGS: none -> --xla_disable" in outcome.out
    assert "output 0 (y) differs" in outcome.out and "the compiler changed" in outcome.out
    assert "rounding: within" in outcome.out
    explain = f"xladiff explain {run}/lambda-0 -b cpu+xla_disable_hlo_passes=algsimp"
    assert f"next: XLA_FLAGS=--xla_cpu_max_isa=AVX2 {explain}" in outcome.out
    # A case holds the flags that it can, and so replays without them.
    assert "set them again for a replay: --xla_cpu_max_isa=AVX2" in outcome.err
    assert table_of(flagged / "lambda-0")["compile_options"] == {"xla_disable_hlo_passes": "algsimp"}
    assert api.check(flagged / "lambda-0")


def test_only_flags_that_xla_takes_as_options_go_into_a_case():
    flags = "--xla_dump_to='a b' --xla_no_such_option=1 --xla_cpu_enable_fast_math --xla_gpu_cuda_data_dir=/x"
    assert split_flags(flags, jax.devices()[0]) == (
        {"xla_cpu_enable_fast_math": "true"},
        "--xla_no_such_option=1 --xla_gpu_cuda_data_dir=/x",
    )


def test_a_case_that_rounds_otherwise_without_its_print_accuses_nobody(tmp_path):
    def printing(a, by=1):
        product = a * a[::-1]
        jax.debug.callback(lambda _: None, product)
        return product + a * by

    def quiet(a):
        jax.debug.callback(lambda _: None, a)
        return a * 2

    x = np.random.default_rng(0).standard_normal(256, np.float32)
    with api.capture(tmp_path) as run:
        jax.jit(printing)(x), jax.jit(quiet)(x)
    fused, plain = map(api.check, run.cases)
    assert fused and plain.status == "exact" and "tolerance" not in table_of(run.cases[1])
    assert ("the cases of printing give other bits" in str(run)) == (fused.status == "within-tolerance")
    with pytest.raises(AssertionError, match="differs"), api.capture(against=tmp_path):
        jax.jit(functools.wraps(printing)(lambda a: printing(a, 1 + 2**-23)))(x)


def test_a_large_module_is_the_same_wherever_its_script_lies(tmp_path):
    script = "import jax\ndef f(i): return jax.numpy.asarray(weights)[i]\njax.jit(f)(1)"
    with api.capture(tmp_path):
        for name in ("here.py", "there.py"):
            exec(compile(script, name, "exec"), {"weights": np.arange(1 << 19, dtype=np.int32)})
    assert names(tmp_path) == ["f-0", "f-1"]


def test_a_command_that_fails_or_makes_no_call_does_not_pass(tmp_path):
    folder = tmp_path / "run"
    with api.capture(folder):
        jax.jit(lambda a: a + 1)(X)
    for command, status in [("true", 0), ("false", 1)]:
        outcome = xladiff("capture", "--against", folder, "--json", "--", command)
        assert (outcome.status, outcome.json["command_status"], outcome.statuses) == (3, status, ["skipped"])
    outcome = xladiff("capture", "-o", tmp_path / "none", "--", "sh", "-c", "kill -TERM $$")
    assert outcome.status == 128 + signal.SIGTERM and "no compiled call" in outcome.err


def test_bad_input_loses_nothing(tmp_path):
    notes, run = write(tmp_path / "mine" / "notes.txt", "mine"), tmp_path / "run"
    assert xladiff("capture", "-o", run, "--", "true").status == 0
    for words in [
        ("-o", notes.parent, "--force", "--", "true"),
        ("-o", run, "--", "true"),
        ("-o", run, "--force", "--against", run, "--", "true"),
        ("-o", tmp_path / "new", "--", "no-such-program"),
        ("-o", tmp_path / "new", "--step", "9-1", "--", "true"),
        ("-o", tmp_path / "new"),
        ("--against", notes.parent, "--", "true"),
        ("--against", run, "--calls", 9, "--", "true"),
        ("--", "true"),
    ]:
        assert xladiff("capture", *words).status == 2, words
    assert notes.exists() and not (tmp_path / "new").exists()
    assert xladiff("capture", "-o", run, "--force", "--", "true").status == 0
    stored = json.loads((ROOT / "tests/stored/capture-1/calls.jsonl").read_text().splitlines()[0])
    for line in [[], stored | {"step": "0"}, stored | {"inputs": None}, stored | {"case": "../mine"}]:
        write(run / "calls.jsonl", json.dumps(line) + "\n")
        assert "damaged" in xladiff("capture", "--against", run, "--", "true").err
    write(run / "capture.json", '{"schema": 2}')
    assert "upgrade xladiff" in xladiff("capture", "--against", run, "--", "true").err


def test_calls_are_chosen_by_name_and_step_and_then_take_the_fast_path(tmp_path):
    @jax.jit
    def count(a):
        return a + 1

    def through_python(function, argument):
        frames = []
        sys.setprofile(lambda frame, *_: frames.append(frame.f_code.co_name))
        function(argument)
        sys.setprofile(None)
        return "execute_sharded" in frames or "cache_miss" in frames

    jit, a = jax.jit, count(count(X))  # it is compiled before the block, and on the fast path
    with api.capture(tmp_path, names="co*", steps=[1, 4]) as run:
        ahead = jax.jit(lambda a: a).lower(X).compile()
        ahead(X)
        for _ in range(4):
            a = count(a)
        assert [through_python(count, a) for _ in range(3)] == [True, False, False]
    assert [case.name for case in run.cases] == ["count-1", "count-4"] and jax.jit is jit
    (spec,) = table_of(tmp_path / "count-4")["inputs"]
    assert np.fromfile(tmp_path / "count-4" / spec.partition("@")[2], np.int32).tolist() == [6, 7, 8, 9]


def test_options_prints_callbacks_and_one_op_programs(tmp_path):
    def tenth(a):
        return a / 10

    @jax.jit
    def noisy(a):
        jax.debug.print("{}", a, ordered=True)
        return a + 1

    @jax.jit
    def asking(a):
        return jax.pure_callback(np.negative, a, a)

    options = {"xla_disable_hlo_passes": "algsimp", "xla_dump_max_hlo_modules": 1}
    with api.capture(tmp_path, calls=2) as run:
        compiled = jax.jit(tenth, compiler_options=options).lower(TENTHS).compile()
        for number in range(4):
            compiled(TENTHS + number)
        noisy(asking(jnp.asarray(X) * 2))
    assert names(tmp_path) == ["noisy-0", "tenth-0", "tenth-1"]
    assert table_of(tmp_path / "tenth-0")["compile_options"] == {"xla_disable_hlo_passes": "algsimp"}
    assert "not kept: 1 call of asking: it takes a value from a Python callback" in str(run)
    assert xladiff("sweep", tmp_path, "--json").statuses == ["exact"] * 3


def test_equal_arrays_are_stored_once_and_under_the_limit(tmp_path):
    weights = np.arange(1 << 19, dtype=np.int32)
    given, closed = jax.jit(lambda w, i: w[i]), jax.jit(lambda i: jnp.asarray(weights)[i])
    with api.capture(tmp_path, calls=10, disk_limit=int(2.5 * weights.nbytes)) as run:
        for index in range(10):
            given(weights, index), closed(index)
        jax.jit(lambda w: w[0])(np.tile(weights, 2))
    assert len(run.cases) == 20 and "disk limit" in run.not_kept[0][1]
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 2.2 * weights.nbytes
    assert api.check(run.cases[-1])


def test_the_first_nan_stops_the_run_and_is_kept(tmp_path):
    def descend(a):
        return jnp.sqrt(a) - 1

    step, a = jax.jit(descend, donate_argnums=0), jnp.float32([256])
    with (
        pytest.raises(FloatingPointError, match="step 4 of descend"),
        api.capture(tmp_path, stop_at_nan=True),
    ):
        jnp.full(3, jnp.nan)
        for _ in range(9):
            a = step(a)
    assert names(tmp_path) == ["descend-4"] and api.check(tmp_path / "descend-4")


class TestAgainst:
    @staticmethod
    def run(folder, calls, **options):
        """The report of a run that must not pass."""
        with pytest.raises(AssertionError) as failure, api.capture(against=folder, **options):
            calls()
        return str(failure.value)

    def test_static_arguments_find_their_partners_in_any_order(self, tmp_path):
        scale = jax.jit(lambda a, by: a * by, static_argnums=1)
        with api.capture(tmp_path):
            scale(X, 2), scale(X, 3), scale(X, 4)
        with api.capture(against=tmp_path) as run:
            scale(X, 3), scale(X, 2)
        assert [result.status for result in run.results] == ["exact", "exact", "skipped"]
        assert "no partner" in str(run)

    def test_only_what_differs_on_equal_inputs_is_blamed(self, tmp_path):
        def calls(first, last):
            def produce(a):
                return a + first

            def innocent(a):
                return a * 2

            def finish(a):
                return a - last

            jax.jit(finish)(jax.jit(innocent)(jax.jit(produce)(X)))

        with api.capture(tmp_path):
            calls(1, 1)
        report = self.run(tmp_path, lambda: calls(2, 2))
        assert "differs on equal inputs is step 0 of produce" in report and "the lowering changed" in report
        assert "innocent-0 on cpu: it got other inputs in this run (a); on the recorded ones it is" in report
        assert f"differs: {tmp_path / 'finish-0'}" in report

    def test_a_real_change_is_not_taken_for_rounding(self, tmp_path):
        with api.capture(tmp_path):
            jax.jit(lambda a: a / 10)(TENTHS)
        with api.capture(against=tmp_path, allow="rounding") as run:
            jax.jit(lambda a: a / 5 / 2)(TENTHS)
        assert run.results[0].passed
        report = self.run(tmp_path, lambda: jax.jit(lambda a: a / 10.001)(TENTHS), allow="rounding")
        assert "beyond rounding" in report
        report = self.run(tmp_path, lambda: jax.jit(lambda a: jnp.abs(a) / 11)(TENTHS))
        assert "ops: abs 0 -> 1" in report

    def test_a_run_that_does_not_repeat_has_no_verdict(self, tmp_path):
        double = jax.jit(lambda a: a * 2)
        with api.capture(tmp_path):
            double(X), double(X + 1)
        assert "no verdict" in self.run(tmp_path, lambda: (double(X), double(X + 2)))

    def test_rounding_does_not_excuse_other_inputs_that_came_before_it(self, tmp_path):
        def steps(divide, first):
            step = jax.jit(lambda a: divide(a) + 1)
            step(step(first))

        def otherwise(a):
            return jax.lax.optimization_barrier(a / 3) * 0.3

        with api.capture(tmp_path):
            steps(lambda a: a / 10, TENTHS)
        with api.capture(against=tmp_path, allow="rounding") as run:
            steps(otherwise, TENTHS)
        assert [result.status for result in run.results] == ["within-tolerance"] * 2
        assert "1 call got other inputs" in str(run)
        report = self.run(tmp_path, lambda: steps(otherwise, TENTHS + 1), allow="rounding")
        assert "no earlier difference explains that" in report

    def test_a_function_whose_types_changed_does_not_pass(self, tmp_path):
        def model(a):
            return a * 2

        with api.capture(tmp_path):
            jax.jit(lambda a: a + 1)(X), jax.jit(model)(X)
        report = self.run(tmp_path, lambda: (jax.jit(lambda a: a + 1)(X), jax.jit(model)(TENTHS)))
        assert "no verdict: model takes arrays of other types" in report

    def test_a_change_in_a_one_op_program_is_seen(self, tmp_path):
        def calls():
            jax.jit(lambda a: a * 2)(X), jnp.negative(X)

        with api.capture(tmp_path):
            calls()
        lines = [json.loads(line) for line in (tmp_path / "calls.jsonl").read_text().splitlines()]
        lines[-1]["outputs"][0][1] = "0" * 64
        write(tmp_path / "calls.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        assert "differs: negative (step 0)" in self.run(tmp_path, calls)
