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


@pytest.mark.slow
def test_a_command_is_captured_unchanged_and_replays(tmp_path, monkeypatch):
    script, folder = write(tmp_path / "my script.py", EVERYTHING), tmp_path / "run é"
    write(tmp_path / "site" / "sitecustomize.py", "IS_THE_USERS = True")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path / "site"))
        patch.setenv("JAX_PLATFORMS", "cpu")
        with subprocess.Popen([sys.executable, script, tmp_path / "plain"]) as plain:
            outcome = xladiff(
                "capture", "-o", folder, "--", sys.executable, script, tmp_path / "seen", "child"
            )
    assert outcome.status == plain.returncode == 7 and outcome.out == ""
    assert (tmp_path / "seen").read_text() == (tmp_path / "plain").read_text()
    own = "in_thread-0 in_thread-1 in_thread-2 lambda-0 sharded-0 step-0 step-1 step-2 step.2-0"
    assert names(folder) == own.split() and "_threefry_seed-0" in names(folder / "helpers")
    table = table_of(folder / "step-1")
    assert table["input_names"] == ["params.w", "key", "scale"]
    assert table["output_names"] == ["key", "params.w"]
    assert table["inputs"][0] == table_of(folder / "step-0")["expected"][1]
    assert table["provenance"]["trusted"] == "cpu"
    assert "num_partitions = 2" in (folder / "sharded-0" / "model.mlir").read_text()
    assert xladiff("sweep", folder, "--json", "--no-cache").statuses == ["exact"] * len(names(folder))


@pytest.mark.slow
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
        "0.12.2",
    }:
        pytest.skip("needs jax 0.10.2 and 0.12.2")
    assert xladiff("capture", "-o", tmp_path / "run", "--", OTHER_PYTHON, script).status == 0
    outcome = xladiff("capture", "--against", tmp_path / "run", "--json", "--", sys.executable, script)
    results = {result["function"]: result for result in outcome.json["results"]}
    assert outcome.status == 1 and Path(outcome.json["first"]).name == "normal-0"
    assert (results["innocent"]["status"], results.pop("innocent")["equal_inputs"]) == ("skipped", False)
    assert sorted(results) == ["erfc", "exp2", "gelu", "normal", "sinc"]
    for function, result in results.items():
        # XLA's own sine and exponential also changed between the two.
        assert result["changed"] == "lowering" or (
            function in ("sinc", "exp2") and result["changed"] == "both"
        )
        assert result["status"] == "differs" and "the lowering" in result["message"]


@pytest.mark.slow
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


def test_only_flags_that_xla_takes_as_options_go_into_a_case(tmp_path, monkeypatch):
    jax.jit(lambda a: a - 1)(X)  # XLA reads the flags once, and would refuse these
    flags = "--xla_dump_to='a b' --xla_no_such_option=1 --xla_cpu_enable_fast_math --xla_gpu_cuda_data_dir=/x"
    monkeypatch.setenv("XLA_FLAGS", flags)
    with api.capture(tmp_path) as run:
        jax.jit(lambda a: a + 1)(X)
    assert table_of(run.cases[0])["compile_options"] == {"xla_cpu_enable_fast_math": "true"}
    assert str(run).endswith("for a replay: --xla_no_such_option=1 --xla_gpu_cuda_data_dir=/x")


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
    assert xladiff("capture", "-o", run, "--", "true").status == 3
    for words in [
        ("-o", notes.parent, "--force", "--", "true"),
        ("-o", run, "--", "true"),
        ("-o", run, "--force", "--against", run, "--", "true"),
        ("-o", tmp_path / "new", "--", "no-such-program"),
        ("-o", tmp_path / "new", "--step", "9-1", "--", "true"),
        ("-o", tmp_path / "new"),
        ("--against", notes.parent, "--", "true"),
        ("--against", run, "--one-op", "--", "true"),
        ("--", "true"),
    ]:
        assert xladiff("capture", *words).status == 2, words
    assert notes.exists() and not (tmp_path / "new").exists()
    for stored in sorted(ROOT.glob("tests/stored/capture-?")):
        write(run / "capture.json", (stored / "capture.json").read_text())
        *start, last = (stored / "calls.jsonl").read_text().splitlines()
        call = json.loads(last)
        for line in [[], call | {"step": "0"}, call | {"inputs": None}, call | {"case": "../mine"}]:
            write(run / "calls.jsonl", "\n".join([*start, json.dumps(line), ""]))
            assert "damaged" in xladiff("capture", "--against", run, "--", "true").err
    write(run / "capture.json", '{"schema": 3}')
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
        return "cache_miss" in frames

    other = jax.jit(lambda a: a - 1)
    jit, a = jax.jit, count(count(X))  # it is compiled before the block, and on the fast path
    with api.capture(tmp_path, names="co*", steps=[1, 4]) as run:
        ahead = jax.jit(lambda a: a).lower(X).compile()
        ahead(X)
        for _ in range(5):
            a = count(a)
        new = jax.jit(count.__wrapped__)
        assert [through_python(new, a) for _ in range(3)] == [True, True, False]
        assert [through_python(other, a) for _ in range(2)] == [True, False]
    assert [through_python(count, a) for _ in range(2)] == [True, False]
    assert [case.name for case in run.cases] == ["count-1", "count-4"] and jax.jit is jit
    (spec,) = table_of(tmp_path / "count-4")["inputs"]
    assert np.fromfile(tmp_path / "count-4" / spec.partition("@")[2], np.int32).tolist() == [6, 7, 8, 9]


@pytest.mark.slow
def test_the_fast_path_notes_what_the_slow_one_does(tmp_path):
    weights, traced = np.arange(300, dtype=np.float32), []

    def calls():
        @functools.partial(jax.jit, static_argnames="times", donate_argnums=0)
        def step(state, unused, key, batch, *, times, rate):
            traced.append(times)
            return {"w": state["w"] * rate + jnp.asarray(weights) * times + batch.sum(), "key": key}

        ahead = jax.jit(lambda a, b: a + b).lower(weights, 1.0).compile()
        key, totals = jax.random.key(0), []
        for number in range(12):
            if number == 8:
                step.clear_cache()
            given, batch = jax.device_put(weights + number), np.full([4, 1 << 17][number % 2], number, "i8")
            state = step({"w": given}, X, key, batch, times=number % 2, rate=0.5)
            assert given.is_deleted() and state["key"].dtype == key.dtype
            totals.append(np.asarray(ahead(state["w"], float(number))).sum())
        return totals

    plain = calls()
    with api.capture(tmp_path, calls=99):
        assert calls() == plain
    document = json.loads((tmp_path / "capture.json").read_text())
    document["choice"]["steps"] = [[0, 0]]
    write(tmp_path / "capture.json", json.dumps(document))
    with api.capture(against=tmp_path) as run:
        assert calls() == plain
    assert traced == [0, 1] * 6 and "compared only by checksums" in str(run)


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
    assert names(tmp_path) == ["asking-0", "noisy-0", "tenth-0", "tenth-1"]
    assert table_of(tmp_path / "tenth-0")["compile_options"] == {"xla_disable_hlo_passes": "algsimp"}
    assert "multiply-0" in names(tmp_path / "helpers") and "multiply" not in str(run)
    assert xladiff("sweep", tmp_path, "--json").statuses == ["exact"] * 4


def test_equal_arrays_are_stored_once_and_under_the_limit(tmp_path):
    weights = np.arange(1 << 19, dtype=np.int32)
    given, closed = jax.jit(lambda w, i: w[i]), jax.jit(lambda i: jnp.asarray(weights)[i])
    limit = int(2.5 * weights.nbytes)
    with (
        pytest.warns(RuntimeWarning, match="not whole"),
        api.capture(tmp_path, calls=10, disk_limit=limit) as run,
    ):
        for index in range(10):
            given(weights, index), closed(index)
        jax.jit(lambda w: w[0])(np.tile(weights, 2))
    assert len(run.cases) == 20 and "disk limit" in run.not_kept[0][1]
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 2.2 * weights.nbytes
    assert api.check(run.cases[-1])
    for module in tmp_path.glob("arrays/*.module"):  # where this jax puts the weights into the module
        assert b"StableHLO_v" in module.read_bytes()[:40]  # the form that later jaxlibs read
    outcome = xladiff("sweep", tmp_path, "-k", "step")
    assert outcome.status == 3 and "disk limit" in outcome.out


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


def test_a_nan_is_reported_without_being_asked_for(tmp_path):
    @jax.jit
    def descend(a):
        return jnp.sqrt(a) - 1

    def report(folder, first):
        with api.capture(folder) as run:
            a = jnp.full(1, jnp.nan).at[0].set(first)
            for _ in range(6):
                a = descend(a)
        return str(run)

    assert f"step 2 of descend\n  next: xladiff audit {tmp_path}/a/descend-2 -b cpu" in report(
        tmp_path / "a", 1
    )
    assert "first NaN: step 4 of descend\n  next: keep that call with" in report(tmp_path / "b", 256)


ROUTES = """
import importlib.util, os, pickle, subprocess, sys
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
import jax, jax.numpy as jnp, numpy as np
from jax.experimental import serialize_executable

jax.config.update("jax_memory_fitting_level", "O3")
if "jax_cpu_flush_subnormals" in jax.config.values:
    jax.config.update("jax_cpu_flush_subnormals", False)
x = np.float32([[1e-39, 2], [3, 4]])
def halve(a): return a * 0.5
def mapped(a): return jax.lax.psum(a, "d")
def restored(a): return a + 1

halved = pickle.loads(pickle.dumps(jax.jit))(halve)
halved(x)
if importlib.util.find_spec("cloudpickle"):
    assert b"xladiff" not in importlib.import_module("cloudpickle").dumps(halved)
with jax.no_tracing(True):
    halved(x)
jax.pmap(mapped, axis_name="d")(x)
jax.lax.fori_loop(0, 3, lambda _, a: a * a, x)
jax.export.export(halved)(x).call(x)
jnp.linalg.inv(x)
serialized = serialize_executable.serialize(jax.jit(restored).lower(x).compile())
serialize_executable.deserialize_and_load(*serialized, execution_devices=jax.devices()[:1])(x)

P, mesh = jax.sharding.PartitionSpec, jax.sharding.Mesh(np.array(jax.devices()), "d")
def copies(a): return a.sum(0) + jax.lax.axis_index("d") * int(sys.argv[1])
jax.jit(jax.shard_map(copies, mesh=mesh, in_specs=P(), out_specs=P(), check_vma=False))(x)
subprocess.run([sys.executable, "-I", "-c", "pass"])
os.system(f"true && PYTHONPATH=src {sys.executable} -c pass; {sys.executable} -c pass")
"""


@pytest.mark.slow
def test_no_way_of_running_a_program_escapes_in_silence(tmp_path):
    script, run = write(tmp_path / "routes.py", ROUTES), tmp_path / "run"
    outcome = xladiff("capture", "-o", run, "--json", "--", sys.executable, script, 0)
    assert (outcome.status, outcome.json["command_status"]) == (3, 0)
    assert names(run) == ["call_exported-0", "copies-0", "halve-0", "halve-1", "inv-0", "mapped-0", "scan-0"]
    assert table_of(run / "halve-0")["compile_options"]["memory_fitting_level"] == "O3"
    assert "not kept: 1 call of restored (routes.py:26): its executable was deserialized" in outcome.err
    assert "not seen: the command started a Python with -I" in outcome.err
    swept = xladiff("sweep", run, "--json")
    assert swept.status == 3 and sorted(swept.statuses) == ["exact"] * 7 + ["unsupported"] * 3
    outcome = xladiff("capture", "--against", run, "--json", "--", sys.executable, script, 1)
    assert outcome.status == 1 and Path(outcome.json["first"]).name == "copies-0"


def test_a_sweep_cannot_pass_without_the_function_that_was_captured(tmp_path):
    with api.capture(tmp_path):
        jax.jit(lambda a: a + 1)(X)
        jax.jit(lambda a: jax.scipy.linalg.schur(a))(TENTHS.reshape(8, 8))
    outcome = xladiff("sweep", tmp_path, "-b", "interpreter", "--json")
    assert (outcome.status, outcome.statuses) == (3, ["exact", "unsupported"])


def test_a_command_with_only_eager_code_is_swept_by_its_helpers(tmp_path):
    with api.capture(tmp_path) as run:
        jnp.cumsum(X)
    assert [case.parent.name for case in run.cases] == ["helpers"]
    assert xladiff("sweep", tmp_path, "--json").statuses == ["exact"]
    with api.capture(tmp_path, steps=1, force=True):
        jnp.cumsum(jnp.cumsum(jax.jit(lambda a: a + 1)(X)))
    assert names(tmp_path / "helpers") and xladiff("sweep", tmp_path).status != 0


def test_force_replaces_a_capture_only_with_a_whole_one_and_keeps_other_files(tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    run, first, second = tmp_path / "run", jax.jit(lambda a: a + 1), jax.jit(jnp.negative)
    with api.capture(run):
        first(X)
    before = contents()
    for command, status in [("false", 1), ("true", 3)]:
        outcome = xladiff("capture", "-o", run, "--force", "--", command)
        assert outcome.status == status and "stays as it was" in outcome.err and contents() == before
    with pytest.raises(KeyError), api.capture(run, force=True):
        {}[int(second(X)[0])]
    assert contents() == before
    for name in ("lambda-0/notes.txt", "arrays/mine.bin", "lambda-0/deep/er.txt"):
        assert (
            write(run / name, "mine") and name in xladiff("capture", "-o", run, "--force", "--", "true").err
        )
        (run / name).unlink()
    with api.capture(run, force=True):
        second(X)
        write(run / "logs" / "train.log", "mine")
    assert names(run) == ["negative-0"] and (run / "logs" / "train.log").read_text() == "mine"
    assert os.listdir(tmp_path) == ["run"]
