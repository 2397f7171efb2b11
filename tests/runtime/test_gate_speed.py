"""What keeps the gate quick, and what it must not cost: the same compile as that of jax.jit."""

import ast
import os
import re

import jax
import numpy as np
import pytest
from jax._src import compiler
from jaxlib.xla_client import CompileOptions

from tests.support import CASES, ROOT, gate_words, identity, python, write

SLOW = re.compile(
    r"(jax|rich|jinja2|tomlkit|safetensors|scipy|mpmath|google|distributed|iree|importlib\.metadata)(\.|$)"
    r"|xladiff\.(oracle|auditing|triage|fuzz|timing|sharding\.unsharding|checking\.(diffs|sweeps|record|rounding))(\.|$)"
    r"|xladiff\.(report\.(pages|junit|triage)|backends\.(eager|plugins|iree|interpreter|command))$"
    r"|jaxlib\.mlir\.dialects\._stablehlo"
)
# The audit hook outlives the fork, so it also sees what the worker loads.
WATCHED_GATE = """
import os, runpy, sys
log = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
sys.addaudithook(lambda event, facts: event == "import" and os.write(log, f"{facts[0]!r},".encode()))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.mark.slow
@pytest.mark.parametrize("case", ["forms/donated-buffers", "forms/hlo-text", "sharded/healthy-psum-ppermute"])
def test_the_gate_imports_nothing_slow(case, tmp_path):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    words = tmp_path / "log", ROOT / "xla_run.py", "cpu", *gate_words(CASES / case)
    assert python("-I", "-c", WATCHED_GATE, *words, env=plain).status == 0
    imported = set(ast.literal_eval((tmp_path / "log").read_text()))
    assert {"click", "jaxlib.xla_client"} <= imported
    assert not [name for name in imported - {"jax.core", "jax._src.sharding_impls"} if SLOW.match(name)]


def test_ml_dtypes_is_imported_once_for_the_command_and_its_worker(tmp_path):
    words = "cpu", write(tmp_path / "m.mlir", identity("2xbf16")), "main", "2xbf16=1", "--", "2xbf16=1"
    assert python("-I", "-c", WATCHED_GATE, tmp_path / "log", ROOT / "xla_run.py", *words).status == 0
    assert ast.literal_eval((tmp_path / "log").read_text()).count("ml_dtypes._finfo") == 1


# It saves the options that the gate made, once the gate is past its compile and sends the first input.
SPYING_GATE = """
import pathlib, runpy, sys
from jaxlib import _jax, xla_client
file, options, put = pathlib.Path(sys.argv.pop(1)), xla_client.CompileOptions(), _jax.batched_device_put
def save_and_put(*arguments, **keywords):
    file.write_bytes(options.SerializeAsString())
    return put(*arguments, **keywords)
xla_client.CompileOptions, _jax.batched_device_put = lambda: options, save_and_put
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


class Caught(Exception):
    pass


def options_of_jit(monkeypatch, overrides):
    def catch(*arguments, **keywords):
        raise Caught(*(each for each in (*arguments, *keywords.values()) if isinstance(each, CompileOptions)))

    monkeypatch.setattr(compiler, "compile_or_get_cached", catch)
    with pytest.raises(Caught) as caught:
        jax.jit(lambda x: -x, compiler_options=overrides or None)(np.ones(3, np.int32))
    return caught.value.args[0]


@pytest.mark.slow
@pytest.mark.parametrize("overrides", [{}, {"xla_cpu_ftz": False, "xla_disable_hlo_passes": "algsimp"}])
def test_the_compile_options_are_those_of_jit(monkeypatch, overrides, add, tmp_path):
    theirs = options_of_jit(monkeypatch, overrides)
    backend = "+".join(["cpu", *(f"{name}={value}" for name, value in overrides.items())])
    words = ROOT / "xla_run.py", backend, add, "main", "4xi32=1", "4xi32=2", "--", "4xi32=3"
    plain = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    assert python("-c", SPYING_GATE, tmp_path / "options", *words, env=plain).status == 0
    ours = CompileOptions.ParseFromString((tmp_path / "options").read_bytes())
    for options in (ours, theirs):
        build = options.executable_build_options
        # What a module does not shard stays whole, and the CPU has no use for the place of CUDA.
        build.allow_spmd_sharding_propagation_to_parameters = [False]
        build.allow_spmd_sharding_propagation_to_output = [False]
        build.debug_options.xla_gpu_cuda_data_dir = ""
    assert ours.SerializeAsString() == theirs.SerializeAsString()


@pytest.mark.slow
def test_a_setting_of_jax_still_reaches_the_compile(tmp_path):
    dump = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1", "XLA_FLAGS": f"--xla_dump_to={tmp_path}"}
    words = gate_words(CASES / "forms/type-i64")
    assert python(ROOT / "xla_run.py", "cpu", *words, env=os.environ | dump).status == 0
    (written,) = tmp_path.glob("*.debug_options")
    assert "xla_llvm_disable_expensive_passes: true" in written.read_text()
